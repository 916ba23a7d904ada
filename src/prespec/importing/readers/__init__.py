"""One reader for each kind of file. `import` and `collect` both come through `read_table`."""

from collections.abc import Collection
from pathlib import Path

from prespec.errors import BadInput
from prespec.importing.readers import documents, grids, logs
from prespec.importing.readers.shapes import widened
from prespec.importing.readers.table import Sought, Table

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
UNREAD = (".numbers", ".parquet", ".pkl", ".pt", ".db", ".zip", ".gz")


def read_table(path: Path, sought: Sought) -> Table:
    """The rows of a file, or of the logs of one run in a folder."""
    if path.is_dir():
        return read_logs(sorted(filter(logs.is_log, path.rglob("*"))), str(path))
    if logs.is_log(path):
        return read_logs([path], str(path))
    try:
        table = _read_file(path, sought)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from None
    except BadInput as error:
        raise type(error)(f"{path}: {error}") from None
    if not table.rows:
        raise BadInput(f"{path} has no rows. Expected a header, and a row for each run or step.")
    table.name = str(path)
    return widened(table, sought)


def read_logs(files: Collection[Path], name: str) -> Table:
    try:
        table = logs.read(files)
    except BadInput as error:
        raise type(error)(f"{name}: {error}") from None
    table.name = name
    return table


def _read_file(path: Path, sought: Sought) -> Table:
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise BadInput(f"{suffix} files are not read. Save it as CSV (UTF-8).")
    if suffix in WORKBOOKS:
        return grids.workbook(path, sought)
    text = sought.text_of(path)
    if suffix in (".md", ".markdown"):
        return grids.markdown(text, sought)
    if suffix in (".json", ".jsonl", ".ndjson") or documents.looks_like_json(text):
        return documents.read(path, text, sought)
    return grids.delimited(text, sought)
