"""The one way to read a table, whatever its format."""

from collections.abc import Iterator
from pathlib import Path

from bakeoff.readers.delimited import read_csv, read_tsv
from bakeoff.readers.json_file import read_json_rows, read_jsonl
from bakeoff.readers.parquet import read_parquet
from bakeoff.readers.workbook import read_xlsx
from bakeoff.readers.yaml_file import read_yaml_rows
from bakeoff.records.errors import unknown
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


def read_rows(path: Path) -> Iterator[tuple[str, Fields]]:
    """Each row of a file, after its place there: "line 12", "row 12" or "item 3"."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in READERS:
        raise unknown("file type", suffix, READERS, str(path))
    return READERS[suffix](path)
