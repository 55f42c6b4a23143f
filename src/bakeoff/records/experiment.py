"""An A/B test: its terms, where it stands, and what has happened on its board."""

from datetime import datetime
from typing import Any, Literal, TypeAlias

import msgspec

from bakeoff.records.result import Shown
from bakeoff.records.settings import TestSettings

Decision: TypeAlias = Literal["collecting", "promote", "keep"]
Ending: TypeAlias = Literal["promoted", "stopped", "replaced", "rolled back"]


class Terms(TestSettings, frozen=True, kw_only=True):
    """Everything that was fixed when an experiment began."""

    control: str
    challengers: list[str]


class Arm(msgspec.Struct, kw_only=True):
    """One variant's part in an experiment. A unit is a key, or an assignment without one.

    Each of the `units` is one of the `observations` (of which `missing` got no outcome in time), or
    is `pending` an outcome, or has one and is `queued` behind an earlier unit or its own window.
    The fields from `verdict` on compare a challenger with the control.
    """

    variant: str
    share: float
    units: int
    observations: int
    missing: int
    pending: int
    queued: int
    mean: float | None
    verdict: Decision | None = None
    lift: float | None = None
    evidence: float | None = None
    evidence_against: float | None = None
    p_value: float | None = None
    proven_better: bool = False
    blocked: str | None = None
    traffic_needed: int | None = None


class ExperimentStatus(Shown, kw_only=True):
    """Where an experiment stands. `challenger` and the figures after it are the leading one's."""

    board: str
    verdict: Decision
    text: str
    ended: Ending | None
    champion: str
    control: str
    challenger: str
    lift: float | None
    evidence: float
    evidence_needed: float
    evidence_against_needed: float
    p_value: float
    proven_better: bool
    blocked: str | None
    traffic_needed: int | None
    fraction: float
    arms: list[Arm]
    terms: Terms
    notes: list[str] = []


class Event(msgspec.Struct):
    """Something that changed a board's traffic, with the experiment's status at that moment."""

    at: datetime
    kind: Literal["start", "fraction", "verdict", "stop", "promote", "rollback", "reset", "restore"]
    text: str
    variant: str | None = None
    previous: str | None = None
    evidence: dict[str, Any] | None = None
