"""Plain tables of results, long or wide, from files and data frames."""

from typing import Any

from bakeoff.readers.rows import read_rows
from bakeoff.records.choices import Choices
from bakeoff.records.outcome import Outcome
from bakeoff.records.sheet import Sheet


def read_table(source: Any, choices: Choices) -> Sheet:
    """`source` is the path of a file, or a pandas or Polars frame."""
    outcomes = (
        Outcome(str(row["variant"]), str(row["case"]), "ok", float(row["score"]))
        for _, row in read_rows(source)
    )
    return Sheet.of(source.name, outcomes)
