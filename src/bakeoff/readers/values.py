"""Numbers in cells, however a spreadsheet spelled them."""

import re
from collections.abc import Sequence
from typing import Any

from bakeoff.records.errors import InputError

_EMPTY = {"", "-", "–", "—", "na", "n/a", "#n/a", "none", "null"}
_WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "correct"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed", "incorrect"), 0.0),
    **{word: float(word) for word in ("nan", "inf", "-inf", "infinity", "-infinity")},
}
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_SIGNS = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " "})


def is_empty(cell: Any) -> bool:
    """Whether the cell is blank, or holds a word for blank such as N/A. NaN is a number."""
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _EMPTY)


def number(cell: Any, mark: str = ".") -> float | None:
    """The cell's number, given its decimal mark; None if empty. Raises ValueError for all else.

    True, yes and pass are 1, their opposites 0, and 85% is 0.85.
    """
    if is_empty(cell):
        return None
    text = _text(cell)
    if text in _WORDS:
        return _WORDS[text]
    digits = _digits(text)
    if not isinstance(cell, str):
        mark = "."
    if not _SPELLINGS[mark].fullmatch(digits):
        raise ValueError(cell)
    value = float(re.sub(rf"[^-+\de{mark}]", "", digits).replace(mark, "."))
    return value / 100 if text.endswith("%") else value


def numbers(
    cells: Sequence[Any], places: Sequence[str], source: str, column: str, whole: bool = False
) -> list[float | None]:
    """A column's numbers, with one decimal mark for all. `places` are as `read_rows` gives them.

    In a column of `whole` numbers, 10,000 can only be ten thousand.
    """

    def refusal(cell: Any, problem: str) -> InputError:
        place = places[cells.index(cell)]
        return InputError(f"{source}, {place}: {column} is {cell!r:.60}, which {problem}.")

    texts = {cell: _digits(_text(cell)) for cell in cells if isinstance(cell, str)}
    mark, doubtful = _decimal_mark(texts, whole)
    if doubtful:
        problem = "may have decimals or thousands. Write the column with no thousands separators"
        raise refusal(doubtful, f"{problem}, and with a decimal point")
    values = []
    for cell in cells:
        try:
            values.append(number(cell, mark))
        except ValueError:
            like = " with a decimal comma, like others in its column" if mark == "," else ""
            raise refusal(cell, f"is not a number{like}. Correct it, or leave it empty") from None
        if whole and (values[-1] or 0) % 1:
            raise refusal(cell, "is not a whole number")
    return values


def _decimal_mark(texts: dict[str, str], whole: bool) -> tuple[str, str | None]:
    """The mark, and the cell to ask about if nothing in the column settles it."""
    either: dict[str, str] = {}
    for cell, text in texts.items():
        if "." in text or "," in text:
            fitting = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text)]
            if len(fitting) == 1:
                return fitting[0], None
            if fitting:
                either.setdefault("," if "," in text else ".", cell)
    if "," in either and not whole:
        return ".", either[","]
    # 1.234 is nearly always what it seems, but not as a count, nor beside a bare 987.
    is_odd = whole or any(re.fullmatch(r"-?\d{3}", text) for text in texts.values())
    return ".", either.get(".") if is_odd else None


def _text(cell: Any) -> str:
    return str(cell).translate(_SIGNS).strip().lower()


def _digits(text: str) -> str:
    return text.removesuffix("%").rstrip()
