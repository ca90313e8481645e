"""What a paper takes from a result: its main table in APA style, and a paragraph for the methods section.

The paragraph states what was done and found. Advice to the user goes beside it, never into it.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evtcefr.metrics.bootstrap import Estimate
from evtcefr.model_store.ready import models
from evtcefr.storage.manifests import ModelSummary
from evtcefr.tasks.task import Task
from evtcefr.terminal import printable
from evtcefr.texts.texts import Texts
from evtcefr.versions import __version__

PAPER_FILE = "table.docx"
SOFTWARE = f"evtcefr {__version__} (The evtcefr contributors, 2026)"
_REFERENCES = {
    "The evtcefr contributors, 2026": f"The evtcefr contributors. (2026). *evtcefr* (Version {__version__}) "
    "[Computer software].",
    "Angelopoulos et al., 2023": "Angelopoulos, A. N., Duchi, J. C., & Zrnic, T. (2023). *PPI++: Efficient "
    "prediction-powered inference*. arXiv. https://doi.org/10.48550/arXiv.2311.01453",
    "Council of Europe, 2020": "Council of Europe. (2020). *Common European Framework of Reference for "
    "Languages: Learning, teaching, assessment. Companion volume*. Council of Europe Publishing.",
    "Devlin et al., 2019": "Devlin, J., Chang, M.-W., Lee, K., & Toutanova, K. (2019). BERT: Pre-training of "
    "deep bidirectional transformers for language understanding. In *Proceedings of NAACL-HLT 2019* (pp. "
    "4171–4186).",
    "Eccles & Wigfield, 2020": (
        "Eccles, J. S., & Wigfield, A. (2020). From expectancy-value theory to situated expectancy-value "
        "theory: A developmental, social cognitive, and sociocultural perspective on motivation. "
        "*Contemporary Educational Psychology, 61*, Article 101859."
    ),
    "Hesterberg, 2015": (
        "Hesterberg, T. C. (2015). What teachers should know about the bootstrap: Resampling in the "
        "undergraduate statistics curriculum. *The American Statistician, 69*(4), 371–386."
    ),
    "Landis and Koch (1977)": (
        "Landis, J. R., & Koch, G. G. (1977). The measurement of observer agreement for categorical data. "
        "*Biometrics, 33*(1), 159–174."
    ),
    "Liu et al., 2019": (
        "Liu, Y., Ott, M., Goyal, N., Du, J., Joshi, M., Chen, D., Levy, O., Lewis, M., Zettlemoyer, L., & "
        "Stoyanov, V. (2019). *RoBERTa: A robustly optimized BERT pretraining approach*. arXiv. "
        "https://doi.org/10.48550/arXiv.1907.11692"
    ),
    "Newcombe (1998)": (
        "Newcombe, R. G. (1998). Interval estimation for the difference between independent proportions: "
        "Comparison of eleven methods. *Statistics in Medicine, 17*(8), 873–890."
    ),
    "Song et al., 2020": (
        "Song, K., Tan, X., Qin, T., Lu, J., & Liu, T.-Y. (2020). MPNet: Masked and permuted pre-training "
        "for language understanding. *Advances in Neural Information Processing Systems, 33*, 16857–16867."
    ),
}
_ENCODERS = {"mpnet": "MPNet encoder (Song et al., 2020)", "roberta": "RoBERTa encoder (Liu et al., 2019)"}
_ENCODERS |= {"bert": "BERT encoder (Devlin et al., 2019)"}


@dataclass(frozen=True)
class Paper:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str
    methods: str
    words: int = 1
    """How many of the first columns hold words, and are aligned left."""
    advice: str = ""
    """What the user should add or check. It is shown beside the paragraph."""

    @property
    def references(self) -> list[str]:
        """What stands between asterisks is in italics."""
        return sorted(entry for cited, entry in _REFERENCES.items() if cited in self.methods)

    def as_word_file(self) -> bytes:
        from docx import Document
        from docx.shared import Inches, Pt

        document = Document()
        document.core_properties.author = document.core_properties.comments = ""
        style: Any = document.styles["Normal"]
        style.font.name, style.font.size = "Times New Roman", Pt(12)
        for section in document.sections:
            section.left_margin = section.right_margin = Inches(1)
        document.add_paragraph().add_run("Table 1").bold = True
        document.add_paragraph().add_run(_fit(self.title)).italic = True
        self._fill(document.add_table(0, len(self.header)))
        note = document.add_paragraph()
        note.add_run("Note. ").italic = True
        note.add_run(_fit(self.note))
        note.paragraph_format.space_before = Pt(6)
        for heading, paragraphs in (("Method", [self.methods]), ("References", self.references)):
            title = document.add_paragraph()
            title.add_run(heading).bold, title.alignment = True, 1  # type: ignore[assignment]
            title.paragraph_format.keep_with_next = True
            for text in paragraphs:
                paragraph, is_entry = document.add_paragraph(), heading == "References"
                paragraph.paragraph_format.left_indent = Inches(0.5 * is_entry)
                paragraph.paragraph_format.first_line_indent = Inches(-0.5 if is_entry else 0.5)
                for place, piece in enumerate(text.split("*") if is_entry else [text]):
                    paragraph.add_run(_fit(piece)).italic = place % 2 == 1
        document.save(content := io.BytesIO())
        return _undated(content)

    def _fill(self, table: Any) -> None:
        """APA's rules: one above and one below the header, one below the body, and none between columns."""
        from docx.oxml import OxmlElement, parse_xml
        from docx.oxml.ns import nsdecls
        from docx.shared import Inches, Pt

        sizes = [
            max(len(max(str(cell).split() or [""], key=len)) + 2, min(len(str(cell)), 26))
            for cell in self.header
        ]
        for row in self.rows:
            sizes = [max(size, min(len(str(cell)) + 1, 26)) for size, cell in zip(sizes, row, strict=True)]
        table.autofit = False
        for column, size in zip(table.columns, sizes, strict=True):
            column.width = Inches(6.5 * size / sum(sizes))
        for number, cells in enumerate([self.header, *self.rows]):
            row = table.add_row()
            sides = ["top", "bottom"] if number == 0 else ["bottom"] * (number == len(self.rows))
            if number == 0:
                row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
            for index, (cell, value) in enumerate(zip(row.cells, cells, strict=True)):
                (paragraph,) = cell.paragraphs
                run = paragraph.add_run(_fit(str(value)))
                run.font.size, run.italic = Pt(10), number == 0 and value in ("n", "N")
                paragraph.alignment = int(index >= self.words)
                paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(3)
                rules = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
                cell._tc.get_or_add_tcPr().append(
                    parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>")
                )


def is_for_papers(model: ModelSummary | None, texts: Texts) -> bool:
    """Figures on the starter data, or from a model that knows nothing else, are only for trying things."""
    return not ((model and model.starter_data_only) or texts.are_starter_data)


def model_sentences(task: Task, model: ModelSummary | None, threshold: float | None = None) -> str:
    """What labelled the texts, and by which scheme."""
    subject = f"Each {task.unit} was assigned {task.scheme} by"
    if model is None:
        return f"{subject} a text classifier, using {SOFTWARE}."
    kind, layers = (model.encoder or {}).get("type"), (model.encoder or {}).get("layers")
    encoder = _ENCODERS.get(str(kind), f"{kind} encoder")
    built = (
        "a classification head on a transformer encoder"
        if kind is None
        else f"a classification head on the {layers} layers of a pretrained {encoder}"
    )
    ready = next((each for each in models() if model.name in (each.name, each.location)), None)
    training = (model.encoder or {}).get("training")
    built += f", {training}" if training else ""
    trained = f" It was trained on {ready.data}." if ready else ""
    if ratings := (model.encoder or {}).get("adapted_to"):
        trained += f" Its scale was then adapted to {ratings:,} of our own ratings."
    if model.calibration:
        trained += (
            f" Its probabilities were calibrated on {model.calibration['texts']:,} labelled {task.unit}s."
        )
    trained += f" It is available from {ready.cite}." if ready and not ready.is_packaged else ""
    rule = (
        ""
        if threshold is None
        else (
            f" An {task.unit} was coded as other if no {task.label_noun}'s score reached {apa(threshold, 2)}."
        )
    )
    return (
        f"{subject} the classifier {model.name} (fingerprint {model.fingerprint}) in {SOFTWARE}. "
        f"The classifier is {built}.{trained}{rule}"
    )


def apa(value: float | None, digits: int = 2, *, within_one: bool = True) -> str:
    """A number that cannot pass 1 has no zero in front."""
    if value is None:
        return "—"
    text = f"{value:z.{digits}f}".replace("-", "−")
    return text.replace("0.", ".", 1) if within_one and abs(value) < 1 else text


def apa_interval(estimate: Estimate, *, within_one: bool = True) -> str:
    """Such as "[.80, .90]"."""
    low, high = (apa(each, within_one=within_one) for each in (estimate.low, estimate.high))
    return "—" if estimate.low is None else f"[{low}, {high}]"


def stated(estimate: Estimate, *, within_one: bool = True) -> str:
    """Such as ".85 (95% CI [.80, .90])"."""
    if estimate.value is None:
        return "undefined"
    value, interval = (
        apa(estimate.value, within_one=within_one),
        apa_interval(estimate, within_one=within_one),
    )
    return value if estimate.low is None else f"{value} (95% CI {interval})"


def _undated(archive: io.BytesIO) -> bytes:
    """Without the time of saving, so that the same result gives the same file and the same digest."""
    with zipfile.ZipFile(archive) as dated, zipfile.ZipFile(content := io.BytesIO(), "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _fit(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub("[\ufffe\uffff]", "", printable(text))
