"""An experiment's status, with its lift and evidence over time."""

from typing import NamedTuple, TypeAlias

from bakeoff.ranking.experiments import status_of
from bakeoff.ranking.observing import advance
from bakeoff.records.experiment import ExperimentStatus
from bakeoff.store.database import Database
from bakeoff.store.experiments import current_experiment


class Moment(NamedTuple):
    observations: int
    lift: float
    evidence: float
    against: float


Trails: TypeAlias = dict[str, list[Moment]]


def status_with_trails(
    db: Database, board_id: int, now: float
) -> tuple[ExperimentStatus, Trails] | None:
    """Each challenger's trail ends on the figures in the status. It writes nothing."""
    experiment = current_experiment(db, board_id)
    if experiment is None:
        return None
    advance(db, experiment, now)
    status, trails = status_of(experiment), {}
    for arm, pair in zip(status.arms[1:], experiment.progress.pairs, strict=True):
        count = pair.evidence.n
        last = Moment(count, arm.lift or 0, arm.evidence or 0, arm.evidence_against or 0)
        earlier = [Moment(*point) for point in pair.trail if point[0] < count]
        trails[arm.variant] = [] if arm.lift is None else [*earlier, last]
    return status, trails
