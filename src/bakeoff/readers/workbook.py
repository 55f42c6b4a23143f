"""Excel workbooks."""

import datetime
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from bakeoff.readers.columns import Table
from bakeoff.readers.files import MAX_BYTES, read_bytes, too_large
from bakeoff.readers.grid import MAX_TITLE_ROWS, Record, log, table_of
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

MAX_CELLS = 10_000_000

_CELL = rb"<(?:\w+:)?c\s[^<>]*?\br=[\"']([A-Za-z]+)(\d+)[\"'][^<>]*(?<!/)>"
_NO_VALUE = rb"""\st="e"|</f>(?:<v ?/>|<v></v>)?</c>"""


def read_xlsx(path: Path) -> Iterator[tuple[str, Fields]]:
    return xlsx_table(path).rows()


def xlsx_table(path: Path) -> Table:
    sheets = _sheets(path)
    tables = [name for name, records in sheets.items() if not _is_cover(records)] or list(sheets)
    if len(tables) > 1:
        raise InputError(
            f"{path}: several sheets could be the table ({', '.join(tables)}). "
            "Hide the others, or save the one to read in a file of its own."
        )
    if len(sheets) > 1:
        log.warning("%s: read sheet %r and skipped the others as notes.", path, tables[0])
    return table_of(sheets[tables[0]] if tables else [], str(path), "row")


def _is_cover(records: list[Record]) -> bool:
    return len(records) <= MAX_TITLE_ROWS and sum(len(each.filled()) > 1 for each in records) < 2


def _sheets(path: Path) -> dict[str, list[Record]]:
    """The rows that hold anything, for each visible sheet that has some."""
    from zipfile import BadZipFile

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data = read_bytes(path)
    sheets = {}
    try:
        _inspect(data, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = cells.to_python(skip_empty_area=False)
                records = (Record(n, list(map(_text, row))) for n, row in enumerate(rows, 1))
                sheets[sheet.name] = [each for each in records if not each.is_blank()]
    except (BadZipFile, CalamineError, EOFError, RuntimeError, zlib.error) as error:
        raise InputError(
            f"{path}: is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from None
    return {name: records for name, records in sheets.items() if records}


def _inspect(data: bytes, path: Path) -> None:
    """Calamine allocates a sheet's whole rectangle, and aborts the process if it cannot."""
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise too_large(path)
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as part:
                xml = part.read(member.file_size + 1)
            height = width = 0
            for letters, digits in re.findall(_CELL, xml):
                height = max(height, int(digits[:10]))
                width = max(width, _column_number(letters[:4].upper()))
            cells += height * width
            if cells > MAX_CELLS:
                raise InputError(
                    f"{path}: spans more than {MAX_CELLS:,} cells. "
                    "Delete stray cells far from the table, or save it as CSV."
                )
            if height and re.search(_NO_VALUE, xml):
                log.warning("%s: formulas that failed or never ran are read as empty.", path)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        # Excel keeps 15 digits, so 0.1 + 0.2 is exported as 0.3.
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
