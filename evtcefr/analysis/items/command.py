"""``evtcefr items``: questionnaires in any format to one table of items."""

from typing import Any

import pyarrow as pa

from evtcefr.analysis.findings import Findings, publish
from evtcefr.analysis.items.page import extraction_page
from evtcefr.analysis.items.result import Extraction
from evtcefr.analysis.one_file import writing_one_file
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.notes import taking_notes, warn
from evtcefr.reading import options_for
from evtcefr.storage.locations import Location, PathLike
from evtcefr.storage.manifests import Manifest, Settings, manifest_beside, now
from evtcefr.tables.frames import Readable
from evtcefr.tables.listing import list_files
from evtcefr.tables.readers import find_items
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from evtcefr.terminal import ProgressBar
from evtcefr.texts.texts import Texts


@taking_notes()
def items(
    source: Readable,
    *,
    out: PathLike | Location,
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Find the items in a folder of questionnaires, and write them to one table to check by eye.

    >>> evtcefr.items("questionnaires", out="items.xlsx").tables["items"]

    Args:
        source: A file, a folder or a glob: PDF, Word, SPSS, Stata, workbooks, tables and surveys' exports.
        out: A .csv, .tsv, .xlsx, .jsonl or .parquet file.
        overwrite: Replace `out` even if you have changed it since this function wrote it.
        **reading: `text_column`, `sheet`, `header_row`, `encoding` and `input_format`, as for `label`. By
            default every sheet is read.

    Returns:
        Findings with the tables "items" and "files". A file that gives no item is named there, with the
        cause.

    Raises:
        UserError: If no file gives an item.
    """
    given = Texts(source, options_for("items", reading)[0], EVT).given
    with writing_one_file(out, "items", given, overwrite=overwrite) as outputs:
        files, tables, failed = list_files(given, as_questionnaires=True), {}, {}
        with ProgressBar("Reading", unit="files", total=len(files)) as bar:
            for file in files:
                try:
                    tables[file.name] = find_items(file)
                except UserError as error:
                    failed[file.name] = str(error)
                bar.advance(1)
        if not tables:
            raise UserError("\n".join(failed.values()))
        found = pa.concat_tables(tables.values(), promote_options="default")
        write_table(found, outputs.table, outputs.output)
        record = Manifest(
            finished=now(),
            model=None,
            settings=Settings(prefix=EVT.name),
            extracted=True,
            sha256=outputs.output.digest(outputs.table),
        )
        outputs.output.write(manifest_beside(outputs.table), record.encoded(manifest_beside(outputs.table)))

        counts = [
            {"file": name, "items": 0, "doubtful": 0, "problem": cause} for name, cause in failed.items()
        ]
        counts += [
            {"file": name, "items": len(table), "doubtful": len(table["doubt"].drop_null()), "problem": None}
            for name, table in tables.items()
        ]
        for cause in failed.values():
            warn(cause)
        basis = Basis(EVT.name, given.name, len(found), None)
        result = Extraction(basis, len(files), failed, len(found["doubt"].drop_null()))
        shown = {"items": found, "files": pa.Table.from_pylist(counts)}
        return publish(
            extraction_page(result, shown), result, shown, outputs.report, [outputs.table], outputs.output
        )
