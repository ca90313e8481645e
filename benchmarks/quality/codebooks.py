"""How well `evtcefr codebook` labels the rest of a scale's items from a definition and a few of them.

    python -m benchmarks.quality.codebooks FOLDER

FOLDER has other_codebooks.csv (codebook, label, definition, text), and published_items.csv and more_items.csv
(instrument, subscale, label, text). Each figure is a mean over codebooks and draws of their examples.

κ is given with `no_other`, with the default, and for the nearest prototype of the same encoder's sentence
embeddings. "Lost" is the share of a codebook's items that get OTHER, and "caught" that of the other
codebooks' items, some of which are on the same constructs. Accuracy and confidence are the default's.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line
from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.inference.embeddings import embed
from evtcefr.model_store.hub import MPNET
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tasks import EVT
from evtcefr.tasks.codebook.book import OTHER, Codebook, Entry
from evtcefr.tasks.codebook.network import CodebookNetwork
from evtcefr.texts.codebook.book_file import read_entries
from evtcefr.training.codebook.check import check_tables
from evtcefr.training.codebook.fitting import Features, fitted_head, read_features, texts_of

_DRAWS, _FEWEST_ITEMS, _FACETS_IN_A_CODEBOOK, _ITEMS_OF_A_FACET = 10, 3, 5, 7
_ROOT = Path(__file__).parents[2]
Scales = list[tuple[Entry, ...]]
"""For each codebook, its labels with all their items as examples."""


@dataclass(frozen=True)
class Trial:
    book: Codebook
    items: list[str]
    labels: list[int]
    foreign: list[str]


def scales_of(items: pd.DataFrame, codebook: str, label: str) -> Scales:
    found = []
    for _, rows in items.groupby(codebook, sort=False):
        entries = tuple(
            Entry(str(name).replace(";", ","), own["definition"].iloc[0], tuple(own["text"]))
            for name, own in rows.groupby(label, sort=False)
            if len(own) >= _FEWEST_ITEMS
        )
        if len(entries) > 1:
            found.append(entries)
    return found


def trials(scales: Scales, examples: int, *, draws: int = 0) -> Iterator[Trial]:
    """The examples are each label's first items or, with `draws`, random ones."""
    rng = np.random.default_rng(0)
    for entries in scales:
        foreign = [text for each in scales if each is not entries for one in each for text in one.examples]
        for _ in range(draws or 1):
            items = [rng.permutation(each.examples).tolist() if draws else each.examples for each in entries]
            own = (
                replace(each, examples=tuple(texts[:examples]))
                for each, texts in zip(entries, items, strict=True)
            )
            yield Trial(
                Codebook("trial", tuple(own)),
                [text for texts in items for text in texts[examples:]],
                [label for label, texts in enumerate(items) for _ in texts[examples:]],
                foreign,
            )


def across_instruments(items: pd.DataFrame, examples: int) -> Iterator[Trial]:
    """EVT's five constructs as a codebook, tested on the instruments that gave it no example."""
    is_other = items["label"] == EVT.other_label
    for seed in range(_DRAWS):
        drawn = items[~is_other].sample(frac=1, random_state=seed).groupby("label").head(examples)
        rest = items[~is_other & ~items["instrument"].isin(drawn["instrument"])]
        entries = (
            Entry(*EVT.meanings[label], tuple(drawn["text"][drawn["label"] == label]))
            for label in EVT.constructs
        )
        labels = list(map(EVT.constructs.index, rest["label"]))
        yield Trial(
            Codebook("trial", tuple(entries)), list(rest["text"]), labels, list(items["text"][is_other])
        )


@torch.no_grad()
def figures(trial: Trial, features: Features, sentences: Mapping[str, np.ndarray]) -> dict[str, float]:
    book, labels = trial.book, np.array(trial.labels)
    own, foreign = (torch.stack([features[text] for text in each]) for each in (trial.items, trial.foreign))
    default = fitted_head(replace(book, entries=(*book.entries, Entry(OTHER)), has_other=True), features)
    confidence, given = (each.numpy() for each in default(own).exp().max(dim=1))
    is_right = given == labels

    prototypes = np.array(
        [
            np.mean([sentences[text] for text in (_described(each), *each.examples)], axis=0)
            for each in book.entries
        ]
    )
    cosines = np.array([sentences[text] for text in trial.items]) @ prototypes.T
    nearest = (cosines / np.linalg.norm(prototypes, axis=1)).argmax(axis=1)
    return {
        "κ, prototype": cohen_kappa_score(labels, nearest),
        "κ, no OTHER": cohen_kappa_score(labels, fitted_head(book, features)(own).argmax(dim=1)),
        "κ": cohen_kappa_score(labels, given),
        "Lost": np.mean(given == len(book.entries)),
        "Caught": np.mean(default(foreign).argmax(dim=1).numpy() == len(book.entries)),
        "Accuracy": is_right.mean(),
        "Confidence": confidence.mean(),
        "AUROC": roc_auc_score(is_right, confidence) if 0 < is_right.mean() < 1 else np.nan,
    }


@torch.no_grad()
def pairs_mixed_up(trial: Trial, features: Features) -> Iterator[tuple[bool, float]]:
    """For each pair of labels: whether the report calls it hard, and the share of its items mixed up."""
    labels = np.array(trial.book.labels)
    own = torch.stack([features[text] for text in trial.items])
    true, given = labels[trial.labels], labels[fitted_head(trial.book, features)(own).argmax(dim=1).numpy()]
    for pair in check_tables(trial.book, features)["pairs"].to_pylist():
        both = [pair["first"], pair["second"]]
        yield pair["hard"], np.mean((np.isin(given, both) & (given != true))[np.isin(true, both)])


@torch.no_grad()
def given_a_facet_of_cost(book: Codebook, items: pd.DataFrame, features: Features) -> list[str]:
    """The shares of the cost items, and of all others, that get a label other than OTHER."""
    given = fitted_head(book, features)(torch.stack([features[text] for text in items["text"]])).argmax(dim=1)
    has_facet, is_cost = given.numpy() < len(book.constructs), items["label"] == "COST"
    return [f"{has_facet[rows].mean():.2f}" for rows in (is_cost, ~is_cost)]


def _described(entry: Entry) -> str:
    name = entry.label.replace("_", " ")
    return f"{name}: {entry.definition}" if entry.definition else name


def _read(file: Path, **options: object) -> pd.DataFrame:
    rows = pd.read_csv(file, keep_default_na=False, **options)
    texts = map(EVT.wording, rows["text"], rows.get("stem", [""] * len(rows)))
    return rows.assign(text=list(texts), definition=rows.get("definition", ""))


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    published = pd.concat(
        [_read(folder / f"{name}_items.csv") for name in ("published", "more")], ignore_index=True
    )
    written = _read(_ROOT / "ready" / "items" / "neighbours.tsv", sep="\t", quoting=3)
    written = written.groupby("facet").head(_ITEMS_OF_A_FACET)
    written["codebook"] = pd.factorize(written["facet"])[0] // _FACETS_IN_A_CODEBOOK
    others = scales_of(_read(folder / "other_codebooks.csv"), "codebook", "label")
    subscales = scales_of(published, "instrument", "subscale")
    facets = scales_of(written, "codebook", "facet")
    tests = {
        "Other codebooks, first two": list(trials(others, 2)),
        "Other codebooks, any two": list(trials(others, 2, draws=_DRAWS)),
        "Other codebooks, any one": list(trials(others, 1, draws=_DRAWS)),
        "Other codebooks, no example": list(trials(others, 0)),
        "Subscales, any two": list(trials(subscales, 2, draws=_DRAWS)),
        "Model-written facets, any two": list(trials(facets, 2, draws=_DRAWS)),
        **{f"Across instruments, {n}": list(across_instruments(published, n)) for n in (2, 5)},
    }

    every = [trial for each in tests.values() for trial in each]
    cost = Codebook("cost", tuple(read_entries(Input(locate(_ROOT / "examples/cost_facets.csv")))[0]), True)
    in_trials = (text for each in every for text in (*texts_of(each.book), *each.items, *each.foreign))
    texts = sorted({*in_trials, *texts_of(cost), *published["text"]})
    encoder = str(MPNET.fetch())
    network = CodebookNetwork.from_encoder(encoder)
    features = read_features(network, read_tokenizer(encoder, network.encoder.config), texts)
    sentences = dict(zip(texts, embed(texts, encoder), strict=True))

    means = {
        name: pd.DataFrame(figures(trial, features, sentences) for trial in each).mean()
        for name, each in tests.items()
    }
    print_table(
        ["Examples", *next(iter(means.values())).index],
        [[name, *(f"{value:.3f}" for value in row)] for name, row in means.items()],
    )
    books = {"with": cost, "without": replace(cost, entries=(*cost.constructs, Entry(OTHER)))}
    print_table(
        ["examples/cost_facets.csv", "Cost items with a facet", "Other items with a facet"],
        [
            [f"{name} its examples of OTHER", *given_a_facet_of_cost(book, published, features)]
            for name, book in books.items()
        ],
    )
    drawn = [*tests["Other codebooks, any two"], *tests["Subscales, any two"]]
    pairs = pd.DataFrame(each for trial in drawn for each in pairs_mixed_up(trial, features))
    for is_hard, shares in pairs.groupby(0)[1]:
        print(
            f"{len(shares):,} pairs {'called' if is_hard else 'not called'} hard: {shares.mean():.1%} mixed "
            "up"
        )


if __name__ == "__main__":
    main()
