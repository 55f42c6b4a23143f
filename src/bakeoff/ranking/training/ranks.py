"""Ranks among groups that can be compared, and the order of rows."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from bakeoff.readers.training.reading import Reading
from bakeoff.records.errors import unknown
from bakeoff.records.splitting import split
from bakeoff.records.training import CRITERIA, MEASURES, Measure, TrainingGroup, TrainingRun
from bakeoff.stats.order import shared_ranks

Row = TypeVar("Row", TrainingGroup, TrainingRun)

_UNSORTABLE = {"seeds", "members", "curve", "normalized_curve", "reference"}


def direction(measure: Measure, lower_is_better: bool) -> int:
    """1 if more is better. A normalised score always rises from random to human."""
    return -1 if lower_is_better and measure == "return" else 1


def criterion_named(rank_by: str) -> tuple[str, Measure | None]:
    """`latest-normalized` as its two parts."""
    for measure in MEASURES:
        if (name := rank_by.removesuffix(f"-{measure}")) != rank_by and name in CRITERIA:
            return name, measure
    if rank_by not in CRITERIA:
        raise unknown("ranking", rank_by, CRITERIA, "--rank-by (each may end in -normalized)")
    return rank_by, None


def set_ranks(
    groups: Iterable[TrainingGroup], into: str, by: str, measure: Measure, reading: Reading
) -> None:
    criterion = CRITERIA[by]
    field = criterion.field.format(measure)
    sign = 1 if criterion.is_spread else -direction(measure, reading.options.lower_is_better)
    known = [group for group in groups if getattr(group, field) is not None]
    if measure == "return" and reading.are_envs_unclear:
        known = [group for group in known if group.env]
    for pool in split(known, lambda group: group.pool(measure)).values():
        # Rounded, so that the order in which seeds were added up breaks no tie.
        keys = sorted((float(f"{sign * getattr(g, field):.12g}"), at) for at, g in enumerate(pool))
        for (_, at), rank in zip(keys, shared_ranks([key for key, _ in keys]), strict=True):
            setattr(pool[at], into, rank)


def sort_fields(key: str) -> tuple[str | None, str | None]:
    """The field of a group and the field of a run that `--sort-by` means."""
    of_groups, of_runs = (
        [name for name in kind.__struct_fields__ if name not in _UNSORTABLE]
        for kind in (TrainingGroup, TrainingRun)
    )
    name = key.replace("-", "_")
    endings = ["", "_max", "_gap"] if name.startswith("best") else ["", "_mean"]
    group = next((name + end for end in endings if name + end in of_groups), None)
    run = next((each for each in (name, name.rpartition("_")[0]) if each in of_runs), None)
    if not group and name not in of_runs:
        raise unknown("sort key", key, dict.fromkeys(of_groups + of_runs), "--sort-by")
    return group, run


def ordered(rows: Sequence[Row], field: str | None, descending: bool) -> list[Row]:
    """Nulls come last, and ties keep their order, in either direction."""
    if field is None:
        return list(rows)

    def key(row: Row) -> tuple[bool, Any]:
        return isinstance(getattr(row, field), str), getattr(row, field)

    parts = split(rows, lambda row: getattr(row, field) is None)
    return sorted(parts.get(False, []), key=key, reverse=descending) + parts.get(True, [])
