"""CSV and TSV: which separator a file uses, and whether its quotes are text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bakeoff.readers.files import MAX_BYTES, read_text
from bakeoff.readers.grid import Record, header_index, table_rows
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

_DECLARATION = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_SAMPLE_RECORDS = 50


def read_csv(path: Path) -> Iterator[tuple[str, Fields]]:
    return _read(path, ",;\t|")


def read_tsv(path: Path) -> Iterator[tuple[str, Fields]]:
    return _read(path, "\t,;|")


def _read(path: Path, separators: str) -> Iterator[tuple[str, Fields]]:
    text = read_text(path)
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    declared = _DECLARATION.match(text)
    lines = io.StringIO(text[declared.end() if declared else 0 :], newline="").readlines()
    separator = declared[1] if declared else _separator(lines, separators, path)
    records = _tab_records(lines, path) if separator == "\t" else _records(lines, separator, path)
    return table_rows(list(records), str(path), "line")


def _records(lines: list[str], separator: str, path: Path) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, strict=True)
    number = 1
    try:
        for cells in reader:
            yield Record(number, cells)
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {number}: a quote opens a cell but does not close at its end. "
            'Put the whole cell in quotes, and double ("") each quote inside it.'
        ) from None


def _separator(lines: list[str], separators: str, path: Path) -> str:
    """The separator that splits the header. The first is the one that the suffix promises."""
    samples = {each: _sample(lines, each, path) for each in separators}
    tables = {each: rows[header_index(rows) :] for each, rows in samples.items() if rows}
    splitting = [each for each, rows in tables.items() if len(rows[0].cells) > 1]
    fitting = [each for each in splitting if _is_even(tables[each])]
    fitting = [each for each in fitting if tables[each] == samples[each]] or fitting
    if len(fitting) > 1:
        raise InputError(
            f"{path}, line {tables[fitting[0]][0].number}: both {fitting[0]!r} and {fitting[1]!r} "
            f"could separate the columns. Say which in a first line such as sep={fitting[0]}"
        )
    if splitting:
        return max(fitting or splitting, key=lambda each: len(tables[each][0].cells))
    for each in separators[1:]:
        below = samples[each][1:]
        is_prose = any(cell.startswith(" ") for record in below for cell in record.cells)
        if len(below) > 1 and len(below[0].cells) > 1 and _is_even(below) and not is_prose:
            raise InputError(
                f"{path}, line {samples[each][0].number}: is either a title above columns split "
                f"by {each!r}, or the header of one column. Delete the title, or quote the cells."
            )
    return separators[0]


def _sample(lines: list[str], separator: str, path: Path) -> list[Record]:
    sample: list[Record] = []
    records = (each for each in _records(lines, separator, path) if not each.is_blank())
    # Quotes that break under this separator only end the sample; the full read reports them.
    with suppress(InputError):
        sample.extend(islice(records, _SAMPLE_RECORDS))
    return sample


def _is_even(records: list[Record]) -> bool:
    return len({len(record.cells) for record in records}) == 1


def _tab_records(lines: list[str], path: Path) -> list[Record]:
    """Spreadsheets quote tab-separated cells as in CSV; most scripts write quotes as plain text."""
    bare = [Record(n, line.rstrip("\r\n").split("\t")) for n, line in enumerate(lines, 1)]
    opened = [(n, cell) for n, cells in bare for cell in cells if cell.startswith('"')]
    if not opened:
        return bare
    has_quoted_header = opened[0][0] == next(each.number for each in bare if not each.is_blank())
    has_doubled_quotes = any('""' in cell[1:-1] and cell.endswith('"') for _, cell in opened)
    is_quoted = has_quoted_header or has_doubled_quotes
    try:
        quoted = list(_records(lines, "\t", path))
    except InputError:
        if is_quoted:
            raise
        return bare
    # Excel quotes every cell that holds a comma, and no other without need.
    with_commas = [(n, cell) for n, cells in bare for cell in cells if "," in cell]
    if is_quoted or with_commas == opened or _needs_quotes(quoted, bare):
        return quoted
    raise InputError(
        f"{path}, line {opened[0][0]}: the quotes in {opened[0][1]!r:.60} may be text or may wrap "
        "the cell. If they wrap it, quote a header name too; if not, save the file as CSV or JSONL."
    )


def _needs_quotes(quoted: list[Record], bare: list[Record]) -> bool:
    """Whether some record falls apart when its quotes are taken for text."""
    ends = [record.number for record in quoted[1:]] + [len(bare) + 1]
    return any(
        not _is_even([record, *bare[record.number - 1 : end - 1]])
        for record, end in zip(quoted, ends, strict=True)
        if record.cells
    )
