"""Each group's latest mean against a baseline's."""

from collections.abc import Sequence

from bakeoff.ranking.training.ranks import direction
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.splitting import split
from bakeoff.records.training import MEASURES, Baseline, Measure, Move, TrainingGroup

_TOP = 3


def against_baseline(
    groups: Sequence[TrainingGroup], name: str, measure: Measure, lower_is_better: bool
) -> Baseline:
    """Set each group's delta and ratio, and list the largest moves in each ranking."""
    baselines = _baselines(groups, name)
    for group in groups:
        for each in MEASURES:
            baseline = baselines.get(group.pool("return"))
            if not baseline and each == "normalized" and len(baselines) == 1:
                # Normalised scores can be compared across environments; returns cannot.
                baseline = next(
                    (b for b in baselines.values() if b.pool(each) == group.pool(each)), None
                )
            ours, theirs = (getattr(g, f"latest_{each}_mean", None) for g in (group, baseline))
            if ours is not None and theirs is not None:
                setattr(group, f"delta_vs_baseline_{each}", ours - theirs)
                # The plain quotient if the baseline is positive; if not, more still reads as more.
                ratio = 1 + (ours - theirs) / abs(theirs) if theirs else None
                setattr(group, f"ratio_vs_baseline_{each}", ratio)
    sign, field = direction(measure, lower_is_better), f"delta_vs_baseline_{measure}"
    result = Baseline(name, measure, [], [])
    for pool in split(groups, lambda group: group.pool(measure)).values():
        moves = [Move(g.group, g.env, getattr(g, field)) for g in pool if getattr(g, field)]
        moves.sort(key=lambda move: -abs(move.delta))
        result.top_movers.extend([move for move in moves if sign * move.delta > 0][:_TOP])
        result.top_regressions.extend([move for move in moves if sign * move.delta < 0][:_TOP])
    return result


def _baselines(groups: Sequence[TrainingGroup], name: str) -> dict[object, TrainingGroup]:
    """The group that the name means in each environment."""
    for field in ("group", "label", "preset", "algo"):
        if named := [group for group in groups if getattr(group, field) == name]:
            break
    else:
        raise unknown("baseline", name, dict.fromkeys(group.label for group in groups))
    pools = split(named, lambda group: group.pool("return"))
    for first, *others in pools.values():
        if others:
            raise InputError(
                f"--baseline {name} could be {first.group!r} or {others[0].group!r}. Name one."
            )
    return {pool: group for pool, [group] in pools.items()}
