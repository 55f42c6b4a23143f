"""One execution of an eval, as it is stored."""

from typing import Annotated, Any

import msgspec

from bakeoff.records.encoding import digest
from bakeoff.records.model import Message

Epsilon = Annotated[float, msgspec.Meta(ge=0, lt=1)]
DEFAULT_EPSILON = 0.01


def place_in_race(seed: int, case_id: str) -> str:
    """Sorting by this shuffles the cases, the same way in every release."""
    return digest((seed, case_id))


class Racing(msgspec.Struct, frozen=True):
    """A race names a variant within `epsilon` of the best."""

    epsilon: Epsilon = DEFAULT_EPSILON


class RaceState(msgspec.Struct):
    """Where a race stands. Variants go by their place, and each has `taken` that many cases.
    Whether its result `holds_on_new_cases` is None until it has a winner."""

    leader: int
    out: list[int]
    taken: list[int]
    holds_on_new_cases: bool | None


class RunVariant(msgspec.Struct, omit_defaults=True):
    """A variant of a run. `identity` holds a digest of each thing that decides its outputs."""

    name: str
    identity: dict[str, str]
    prompt: str | None = None
    model: dict[str, Any] | None = None
    templates: list[Message] | None = None


class RunCase(msgspec.Struct, gc=False):
    """A case of a run, as JSON. `digest` is of its content when its outputs were generated."""

    id: str
    digest: str
    fields: str
    prompts: str


class Run(msgspec.Struct):
    """What was asked of a run. `settings` are the options that a resume inherits."""

    board: str
    started_at: str
    seed: int
    reps: int
    shots: int
    pass_score: float
    cases: int
    variants: list[RunVariant]
    scorer: str
    settings: dict[str, Any]
    git_commit: str | None = None
    continues: int | None = None
    number: int = 0
    # The margin of a race, whose cases are stored in their shuffled order.
    epsilon: float | None = None
    # A run that was imported has a digest of each import in it, and only the cells that they held.
    imported: list[str] | None = None
    bounded: bool = True
    metric: str | None = None
    notes: list[str] = []

    @property
    def cells(self) -> int:
        return len(self.variants) * self.cases * self.reps
