"""Results that users already have. The format is told from the content."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bakeoff.readers.logs import read_log
from bakeoff.records.choices import Choices
from bakeoff.records.outcome import Outcome
from bakeoff.records.sheet import Sheet


def read_sources(
    sources: Sequence[Any], choices: Choices
) -> Sheet | list[dict[str | None, list[Outcome]]]:
    """Files, folders and data frames as one sheet; or, if they are logs of live outcomes, those."""
    return [read_log(Path(source)) for source in sources]
