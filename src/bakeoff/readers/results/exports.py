"""bakeoff's own exports."""

from pathlib import Path

from bakeoff.records.errors import InputError
from bakeoff.records.outcome import Outcome
from bakeoff.records.sheet import Sheet


def is_export(path: Path) -> bool:
    return False


def read_export(path: Path) -> Sheet | dict[str | None, list[Outcome]]:
    """An eval's sheet, or a live board's outcomes by role."""
    raise InputError(f"{path}: is not an export.")
