"""CSV and TSV: which separator a file uses, and whether its quotes are text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice
from pathlib import Path

from bakeoff.readers.columns import Table
from bakeoff.readers.files import MAX_BYTES, read_text
from bakeoff.readers.grid import Block, Record, blocks_of, find_table, header_index
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

COMMA_FIRST, TAB_FIRST = ",;\t|", "\t,;|"

_DECLARATION = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_SAMPLE_RECORDS = 50
# Small enough to stay in the processor's cache, and to be gone before the collector looks.
_PIECE_CHARACTERS, _BATCH_RECORDS = 2**16, 500


def read_csv(path: Path) -> Iterator[tuple[str, Fields]]:
    return delimited_table(read_text(path), COMMA_FIRST, path).rows()


def read_tsv(path: Path) -> Iterator[tuple[str, Fields]]:
    return delimited_table(read_text(path), TAB_FIRST, path).rows()


def delimited_table(text: str, separators: str, path: Path) -> Table:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES, len(text)))
    if declared := _DECLARATION.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text, separators, path)
    is_quoted = '"' in text and (separator != "\t" or _tabs_are_quoted(text, path))
    blocks = _quoted_blocks(text, separator, path) if is_quoted else _bare_blocks(text, separator)
    return find_table(blocks, str(path), "line")


def _pieces(text: str) -> Iterator[str]:
    """Runs of whole lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in _pieces(text))


def _bare_blocks(text: str, separator: str) -> Iterator[Block]:
    """Where no quote wraps a cell, a line is a record."""
    number = 1
    for piece in _pieces(text):
        piece = _with_line_feeds(piece).removesuffix("\n")
        numbers = range(number, number := number + piece.count("\n") + 1)
        # With each line's end as a cell of its own, even rows put them all in one last column.
        cells = piece.replace("\n", f"{separator}\n{separator}").split(separator)
        step = (len(cells) + 1) // len(numbers)
        if (
            step * len(numbers) == len(cells) + 1
            and cells[step - 1 :: step].count("\n") == len(numbers) - 1
            and all(map(str.strip, cells[::step]))
        ):
            yield Block(numbers, [cells[index::step] for index in range(step - 1)])
        else:
            yield from blocks_of(numbers, [line.split(separator) for line in piece.split("\n")])


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _quoted_blocks(text: str, separator: str, path: Path) -> Iterator[Block]:
    for numbers, rows in _batches(text, separator, path, _BATCH_RECORDS):
        yield from blocks_of(numbers, rows)


def _records(text: str, separator: str, path: Path) -> Iterator[Record]:
    return (Record(numbers[0], row) for numbers, [row] in _batches(text, separator, path, 1))


def _batches(
    text: str, separator: str, path: Path, size: int
) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """Rows, after the number of the line where each starts."""

    def starts(rows: list[list[str]]) -> list[int]:
        heights = (_with_line_feeds(" ".join(row)).count("\n") + 1 for row in rows)
        return list(accumulate(heights, initial=first))

    reader = csv.reader(_lines(text), delimiter=separator, strict=True)
    while True:
        first = reader.line_num + 1
        rows: list[list[str]] = []
        try:
            rows += islice(reader, size)
        except csv.Error:
            raise InputError(
                f"{path}, line {starts(rows)[-1]}: a quote opens a cell but does not close at its "
                'end. Put the whole cell in quotes, and double ("") each quote inside it.'
            ) from None
        if not rows:
            return
        lines = range(first, reader.line_num + 1)
        yield lines if len(lines) == len(rows) else starts(rows)[:-1], rows


def _separator(text: str, separators: str, path: Path) -> str:
    """The separator that splits the header. The first is the one that the suffix promises."""
    samples = {each: _sample(text, each, path) for each in separators}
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


def _sample(text: str, separator: str, path: Path) -> list[Record]:
    sample: list[Record] = []
    records = (each for each in _records(text, separator, path) if not each.is_blank())
    # Quotes that break under this separator only end the sample; the full read reports them.
    with suppress(InputError):
        sample.extend(islice(records, _SAMPLE_RECORDS))
    return sample


def _is_even(records: list[Record]) -> bool:
    return len({len(record.cells) for record in records}) == 1


def _tabs_are_quoted(text: str, path: Path) -> bool:
    """Spreadsheets quote tab-separated cells as in CSV; most scripts write quotes as plain text."""
    bare = [Record(n, line.rstrip("\r\n").split("\t")) for n, line in enumerate(_lines(text), 1)]
    opened = [(n, cell) for n, cells in bare for cell in cells if cell.startswith('"')]
    if not opened:
        return False
    has_quoted_header = opened[0][0] == next(each.number for each in bare if not each.is_blank())
    has_doubled_quotes = any('""' in cell[1:-1] and cell.endswith('"') for _, cell in opened)
    if has_quoted_header or has_doubled_quotes:
        return True
    try:
        quoted = list(_records(text, "\t", path))
    except InputError:
        return False
    # Excel quotes every cell that holds a comma, and no other without need.
    with_commas = [(n, cell) for n, cells in bare for cell in cells if "," in cell]
    if with_commas == opened or _needs_quotes(quoted, bare):
        return True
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
