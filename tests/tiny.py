"""Tiny encoders of the real architectures, with real tokenizers, made without a network."""

import json
import shutil
import string

import pytest
import safetensors.torch
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.model_store.model_folder import save_model
from evtcefr.model_store.settings import Provenance
from evtcefr.storage.locations import locate
from evtcefr.tasks import TASKS
from evtcefr.tasks.cefr.pooled import PooledNetwork
from evtcefr.tasks.codebook import CodebookTask
from evtcefr.tasks.codebook.book import Codebook, Entry

WORDS = (  # noqa: SIM905
    "i my me the a this it is to in of and for at can do well not very enjoy like love fun expect good able "
    "useful job future helps important matters who am effort time stress costs sit window teacher maths "
    "biology history class course school learn study read write essay friend family holiday because although"
).split()

LICENCE = "a licence for tests"

needs_int8 = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 needs AVX2")


def sentences(count, *, seed=0, longest=12):
    """Distinct strings of known words."""
    generator = torch.Generator().manual_seed(seed)
    found = {}
    while len(found) < count:
        length = int(torch.randint(3, longest + 1, (), generator=generator))
        found[" ".join(WORDS[i] for i in torch.randint(len(WORDS), (length,), generator=generator))] = None
    return list(found)


def tokenizer(architecture):
    if architecture == "roberta":
        trained = ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        corpus = [*WORDS, *(f" {word}" for word in WORDS)]
        trained.train_from_iterator(corpus, 800, min_frequency=1, special_tokens=special, show_progress=False)
        model = json.loads(trained.to_str())["model"]
        return transformers.RobertaTokenizer(vocab=model["vocab"], merges=[tuple(m) for m in model["merges"]])
    characters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = [*WORDS, *characters, *(f"##{character}" for character in characters)]
    if architecture == "mpnet":
        kind, special = transformers.MPNetTokenizer, ["<s>", "<pad>", "</s>", "[UNK]", "<mask>"]
    else:
        kind, special = transformers.BertTokenizer, ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return kind(vocab={piece: index for index, piece in enumerate(dict.fromkeys([*special, *pieces]))})


def encoder(folder, architecture, *, seed=0, width=32, layers=2):
    """Save a random encoder in `folder`. Its weights are large enough for outputs to depend on the text."""
    words = tokenizer(architecture)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(words),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=2 * width,
        max_position_embeddings=514,
        initializer_range=0.15,
        layer_norm_eps=1e-5,
        pad_token_id=words.pad_token_id,
    )
    torch.manual_seed(seed)
    model = transformers.AutoModel.from_config(config)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.ndim == 1:  # a bias of zero, or a scale of one, would hide its being left out
                parameter.add_(0.1 * torch.randn_like(parameter), alpha=1 if "bias" in name else 0.5)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def put_in_hub_cache(folder, hub_id, cache):
    """Make `hub_id` mean `folder` to a client that is offline."""
    repository, commit = cache / f"models--{hub_id.replace('/', '--')}", "0" * 40
    shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)


def codebook(*labels, name="mine", has_other=False, ordered=False):
    """The task of a user's codebook."""
    entries = tuple(Entry(label, f"What {label} means.", (f"I like {label}.",)) for label in labels)
    return CodebookTask(Codebook(name, entries, has_other, ordered))


def model(
    folder, task_name, *, architecture=None, seed=0, starter_data_only=False, calibration=None, **sizes
):
    """Save an untrained model folder in `folder`. `task_name` may be what `codebook` gives."""
    task = TASKS.get(task_name, task_name)
    architecture = architecture or ("roberta" if task_name == "cefr" else "mpnet")
    source = encoder(folder.with_name(f"{folder.name}-encoder"), architecture, seed=seed, **sizes)
    network = task.new_network(str(source))
    save_model(
        locate(folder),
        task=task,
        network=network,
        tokenizer=read_tokenizer(source, network.encoder.config),
        max_tokens=task.max_tokens,
        provenance=Provenance({}, "untrained", starter_data_only),
        calibration=calibration,
    )
    return folder


def pooled_model(folder, *, by_sentence=False, layers=range(2, 4)):
    """Save an untrained CEFR model like the ready ones: some layers of an encoder, and a linear head."""
    source = encoder(folder.with_name(f"{folder.name}-encoder"), "roberta", layers=layers[-1] + 1)
    network = PooledNetwork.on_layers(str(source), layers, by_sentence=by_sentence)
    save_model(
        locate(folder),
        task=TASKS["cefr"],
        network=network,
        tokenizer=read_tokenizer(source, network.encoder.config),
        max_tokens=512,
        provenance=Provenance({}, "untrained", licence=LICENCE),
    )
    return folder


def harmed_by_int8(evt_model, folder):
    """A published-layout copy in which giant weights on idle channels round all other weights away."""
    weights = safetensors.torch.load_file(evt_model / "model.safetensors")
    up, down = (f"base_model.encoder.layer.0.{name}.dense" for name in ("intermediate", "output"))
    for name in ("weight", "bias"):
        weights[f"{up}.{name}"][:2] = 0
    weights[f"{down}.weight"][:, :2] = 1e12
    shutil.copytree(evt_model, folder, ignore=shutil.ignore_patterns("model.safetensors", "evtcefr.json"))
    torch.save(weights, folder / "pytorch_model.bin")
    return folder
