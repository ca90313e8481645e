"""How well `similar` finds adapted items and paraphrases, and how many false pairs it lists.

    python -m benchmarks.quality.similar FOLDER

FOLDER holds published_items.csv, more_items.csv and other_codebooks.csv (see docs/quality.md). The real items
that name a subject are given other subjects, none of whose words the method lists. The baseline is the cosine
of the encoder's own vectors, from 0.75. The paraphrases are model-written.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.quality.shared import command_line
from evtcefr.analysis.similar.command import encoder_folder
from evtcefr.analysis.similar.subjects import ALIKE_FROM, item_vectors, listed
from evtcefr.inference.embeddings import embed

SUBJECTS = (
    "welding", "Korean", "neuroscience", "chess", "pottery", "bookkeeping", "judo", "optics", "archaeology",
    "badminton", "hairdressing", "meditation", "SQL", "thermodynamics", "Swahili", "beekeeping", "first aid",
    "creative storytelling", "marine zoology", "graphic illustration", "wine tasting", "game theory",
    "conflict mediation", "horse riding",
)  # fmt: skip
ITEMS_FOR_A_SUBJECT = 40
_SUBJECT = re.compile(
    r"\b(?:math(?:s|ematics)?|statistics|(?:broad |school )?science|pharmacy|generative AI|GameFi|STEM|PE)\b",
    re.IGNORECASE,
)
_COURSE = re.compile(r"\b(this) (class|course)\b", re.IGNORECASE)
Vectors = Callable[[Sequence[str]], NDArray[np.float32]]


def adapted(item: str, subject: str) -> str:
    if _SUBJECT.search(item):
        return _SUBJECT.sub(subject, item)
    return _COURSE.sub(rf"\1 {subject} \2", item)


def adaptations(items: pd.DataFrame) -> pd.DataFrame:
    """For each subject, a random draft of items that are adapted to it. `source` is the original's row."""
    rng = np.random.default_rng(0)
    adaptable = [row for row, text in enumerate(items["text"]) if adapted(text, "x") != text]
    drafts = [
        (subject, row, adapted(items["text"][row], subject), items["label"][row])
        for subject in SUBJECTS
        for row in rng.choice(adaptable, ITEMS_FOR_A_SUBJECT, replace=False)
    ]
    return pd.DataFrame(drafts, columns=["subject", "source", "text", "label"])


def differ(values: pd.Series) -> NDArray[np.bool_]:
    codes = pd.factorize(values)[0]
    return codes[:, None] != codes


def measure(vectors_of: Vectors, least: float, items: pd.DataFrame, others: pd.DataFrame) -> dict[str, str]:
    drafts = adaptations(items)
    paraphrases = pd.read_csv(Path(__file__).with_name("paraphrases.tsv"), sep="\t")
    parts = [items["text"], drafts["text"], others["text"], paraphrases["text"], paraphrases["paraphrase"]]
    vectors = vectors_of(pd.concat(parts).tolist())
    real, draft, other, first, second = np.split(vectors, np.cumsum(list(map(len, parts)))[:-1])

    to_source = (draft * real[drafts["source"]]).sum(axis=1)
    in_draft = draft @ draft.T
    is_rival = differ(drafts["label"]) & ~differ(drafts["subject"])
    real_rivals = np.where(
        drafts["label"].to_numpy()[:, None] != items["label"].to_numpy(), draft @ real.T, -1
    )
    best_rival = np.maximum(np.where(is_rival, in_draft, -1).max(axis=1), real_rivals.max(axis=1))
    real_alike = real @ real.T >= least
    other_alike = other @ other.T >= least
    is_same_scale = ~differ(others["label"])
    other_differs = differ(others["label"]) & ~differ(others["codebook"])
    is_paraphrase = (first * second).sum(axis=1) >= least
    shares = {
        f"Adapted items that are paired with their source, of {len(drafts)}": to_source >= least,
        "… whose source ranks above every item of another construct": to_source > best_rival,
        f"Paraphrases that are paired, of {len(first)}": is_paraphrase,
    }
    counts = {
        "Pairs of different constructs on the same new subject": is_rival & (in_draft >= least),
        f"Pairs of one construct, among {len(items)} real items": real_alike & ~differ(items["label"]),
        "… of different constructs": real_alike & differ(items["label"]),
        f"Pairs of one subscale, among {len(others)} items of other theories": other_alike & is_same_scale,
        "… of different subscales of one instrument": other_alike & other_differs,
    }
    figures = {name: f"{marks.mean():.0%}" for name, marks in shares.items()}
    return figures | {name: f"{np.triu(marks, k=1).sum():,}" for name, marks in counts.items()}


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    assert not {word for subject in SUBJECTS for word in subject.lower().split()} & set(
        listed("subject_words")
    )
    items = pd.concat(pd.read_csv(folder / name) for name in ("published_items.csv", "more_items.csv"))
    items["text"] = (items["stem"].fillna("") + " " + items["text"]).str.strip()
    items = items.drop_duplicates("text", ignore_index=True)
    others = pd.read_csv(folder / "other_codebooks.csv")
    encoder = encoder_folder(None)
    baseline = measure(partial(embed, encoder=encoder), 0.75, items, others)
    ours = measure(partial(item_vectors, encoder=encoder), ALIKE_FROM, items, others)
    print("| | The encoder alone | `similar` |\n|---|--:|--:|")
    for name in ours:
        print(f"| {name} | {baseline[name]} | {ours[name]} |")


if __name__ == "__main__":
    main()
