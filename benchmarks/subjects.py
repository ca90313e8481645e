"""Models and texts to time. Nothing here needs more than torch, transformers, numpy and pyarrow."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pyarrow import parquet
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.model_store.model_folder import save_model
from evtcefr.model_store.settings import Provenance
from evtcefr.storage.locations import locate
from evtcefr.tasks import TASKS
from evtcefr.tasks.cefr.pooled import PooledNetwork
from evtcefr.tasks.network import Network
from evtcefr.tasks.task import Task

ENCODERS = {"evt": "sentence-transformers/all-mpnet-base-v2", "cefr": "FacebookAI/roberta-large"}
_SIZES = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


@dataclass(frozen=True)
class Shape:
    task: str
    architecture: str
    sizes: tuple[int, int, int, int, int]
    """In the order of `_SIZES`."""
    pooled_layers: int | None = None


SHAPES = {
    "evt": Shape("evt", "mpnet", (30527, 768, 3072, 12, 12)),  # the model card's, and evt@1's
    "cefr": Shape("cefr", "roberta", (50265, 1024, 4096, 24, 16)),  # the model card's
    "evt-fast@1": Shape("evt", "bert", (30522, 384, 1536, 4, 12)),
    "cefr@1": Shape("cefr", "roberta", (50265, 768, 3072, 8, 12), pooled_layers=3),
    "cefr-reading@1": Shape("cefr", "roberta", (50265, 768, 3072, 6, 12), pooled_layers=4),
}


def random_model(folder: Path, shape_name: str, **sizes: int) -> Path:
    """Save a model of this shape with random weights. A pooled one reads each text as one passage."""
    shape = SHAPES[shape_name]
    encoder = random_encoder(folder.with_name(f"{folder.name}-encoder"), shape_name, **sizes)
    if shape.pooled_layers is None:
        return untrained_model(folder, shape.task, encoder)
    layers = range(1, AutoConfig.from_pretrained(encoder).num_hidden_layers + 1)[-shape.pooled_layers :]
    return _save(
        folder, TASKS[shape.task], PooledNetwork.on_layers(encoder, layers, by_sentence=False), encoder
    )


def untrained_model(folder: Path, task_name: str, encoder: str | None = None) -> Path:
    """Save `encoder`, by default the card's, under a random head, which takes as long as a trained one."""
    task, encoder = TASKS[task_name], encoder or ENCODERS[task_name]
    torch.manual_seed(0)
    return _save(folder, task, task.network_type().from_encoder(encoder), encoder)


def _save(folder: Path, task: Task, network: Network, encoder: str) -> Path:
    save_model(
        locate(folder),
        task=task,
        network=network,
        tokenizer=read_tokenizer(encoder, network.encoder.config),
        max_tokens=task.max_tokens,
        provenance=Provenance({}, "untrained"),
    )
    return folder


def random_encoder(folder: Path, shape_name: str, **sizes: int) -> str:
    """Save a random encoder of this shape, with a tokenizer learnt from the starter texts."""
    shape = SHAPES[shape_name]
    settings: dict[str, Any] = dict(zip(_SIZES, shape.sizes, strict=True)) | sizes
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        shape.architecture, max_position_embeddings=514, layer_norm_eps=1e-5, **settings
    )
    AutoModel.from_config(config).save_pretrained(folder)

    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    trainer = trainers.BpeTrainer(
        vocab_size=config.vocab_size, special_tokens=[*special.values()], show_progress=False
    )
    tokenizer.train_from_iterator(_starter_texts(shape.task), trainer)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    return str(folder)


def distinct_texts(task_name: str, file: Path | None, count: int | None = None) -> list[str]:
    """A seeded sample of the lines of a .txt file, of a Parquet file's texts, or of the starter texts.

    If there are too few, they come again with a number in front, since a repeated text is computed only once.
    """
    if file is None:
        texts = _starter_texts(task_name)
    elif file.suffix == ".parquet":
        table = parquet.read_table(file)
        texts = table["text" if "text" in table.column_names else "full_text"].to_pylist()
    else:
        texts = file.read_text(encoding="utf-8").splitlines()
    texts = sorted({text for text in texts if text and text.strip()})
    random.Random(0).shuffle(texts)
    return texts[:count] + [f"{row}. {texts[row % len(texts)]}" for row in range(len(texts), count or 0)]


def _starter_texts(task_name: str) -> list[str]:
    texts = []
    for file in sorted((TASKS[task_name].folder / "starter" / "core").iterdir()):
        lines = file.read_text(encoding="utf-8").splitlines()
        if file.suffix == ".jsonl":
            texts += [json.loads(line)["text"] for line in lines]
        else:
            texts += [line.partition("\t")[0] for line in lines[1:]]
    return texts
