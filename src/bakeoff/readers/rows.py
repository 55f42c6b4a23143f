"""The one way to read a table, whatever its format."""

import re
from collections.abc import Iterator
from pathlib import Path

from bakeoff.readers.columns import Table
from bakeoff.readers.delimited import COMMA_FIRST, TAB_FIRST, delimited_table, read_csv, read_tsv
from bakeoff.readers.files import MAX_RESULT_BYTES, opened, read_text, suffix_of, unmarked
from bakeoff.readers.json_file import read_json_rows, read_jsonl
from bakeoff.readers.parquet import parquet_table, read_parquet
from bakeoff.readers.workbook import read_xlsx, xlsx_table
from bakeoff.readers.yaml_file import read_yaml_rows
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.fields import Fields

READERS = {
    ".csv": read_csv,
    ".tsv": read_tsv,
    ".json": read_json_rows,
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".yaml": read_yaml_rows,
    ".yml": read_yaml_rows,
    ".parquet": read_parquet,
    ".xlsx": read_xlsx,
}

_HEAD_BYTES = 2**16
_JSON = re.compile(rb'(\[\s*)?\{\s*"')
_JSON_LINES = re.compile(rb"\{.*\}\s*\n\{")


def read_rows(path: Path) -> Iterator[tuple[str, Fields]]:
    """Each row of a file, after its place there: "line 12", "row 12" or "item 3"."""
    suffix = suffix_of(path)
    if suffix not in READERS:
        raise unknown("file type", suffix, READERS, str(path))
    return READERS[suffix](path)


def read_columns(path: Path) -> Table:
    """A table of results, by column. Its content says what format it has, where it can."""
    suffix = suffix_of(path)
    with opened(path) as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1") or suffix == ".parquet":
        return parquet_table(path, MAX_RESULT_BYTES)
    if head.startswith(b"PK\3\4") or suffix == ".xlsx":
        return xlsx_table(path)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: is an old or locked workbook. Save it as .xlsx or CSV.")
    head = unmarked(head)
    is_json = bool(_JSON.match(head))
    is_named_lines = READERS.get(suffix) is read_jsonl and not head.startswith(b"[")
    if is_named_lines or _JSON_LINES.match(head):
        return Table.of(str(path), read_jsonl(path, MAX_RESULT_BYTES))
    if suffix in (".yaml", ".yml"):
        return Table.of(str(path), read_yaml_rows(path))
    if is_json or suffix in (".json", ".jsonl", ".ndjson"):
        return Table.of(str(path), read_json_rows(path))
    separators = TAB_FIRST if suffix == ".tsv" else COMMA_FIRST
    return delimited_table(read_text(path, MAX_RESULT_BYTES), separators, path)
