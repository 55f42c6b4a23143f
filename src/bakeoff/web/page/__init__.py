"""The web page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any


def page_routes(store: Path, training: Sequence[Path]) -> list[Any]:
    return []
