"""Has a candidate really got worse than its baseline, or broken a limit?"""

from statistics import NormalDist
from typing import get_args

import numpy as np
from msgspec.structs import asdict, replace

from bakeoff.ranking.grid import Grid, lines_of, stacked
from bakeoff.ranking.sheets import label_of, side_by_side
from bakeoff.ranking.standings import rows_of
from bakeoff.records.errors import InputError
from bakeoff.records.gate import Change, Check, Finding, GateReport, Rules
from bakeoff.records.numbers import Scale, counted, dollars, duration
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import Row
from bakeoff.stats.intervals import differences, known
from bakeoff.stats.levels import ALPHA

_GRAVEST_FIRST: tuple[Finding, ...] = get_args(Finding)
_SLACK = 1e-12


def gate_sheets(source: Sheet, baseline: Sheet | None, rules: Rules) -> GateReport:
    if baseline and source.metric and baseline.metric and source.metric != baseline.metric:
        raise InputError(
            f"The source measures {source.metric} and the baseline {baseline.metric}. Use --metric."
        )
    if baseline and _is_nameless(source) and _is_nameless(baseline):
        baseline = replace(baseline, entries=[replace(baseline.entries[0], name=source.board)])
    both = side_by_side([source, baseline], rename=False) if baseline else source
    _check_rules(rules, both.bounded, has_baseline=baseline is not None)
    lines, scale = lines_of(both), Scale(both.bounded)
    rows = rows_of(both, lines)
    new = {entry.name: place for place, entry in enumerate(source.entries)}
    old = {row.variant: place for place, row in enumerate(rows) if place >= len(new)}
    z = NormalDist().inv_cdf(1 - ALPHA / (2 * max(len(new.keys() & old.keys()), 1)))
    sides = {"source": source, "baseline": baseline}
    races = [side for side, sheet in sides.items() if sheet and sheet.epsilon is not None]
    checks = []
    for name in new | old:
        check = Check(variant=name, finding="new" if baseline and name not in old else "passed")
        checks.append(check)
        if name not in new:
            check.baseline = rows[old[name]].score
            _find(check, "incomplete", "it is in the baseline, but not in the source")
            continue
        check.score = rows[new[name]].score
        for places, where in ((new, ""), (old, " in the baseline")):
            if name in places and (unmeasured := rows[places[name]].unmeasured):
                _find(check, "incomplete", f"{counted(unmeasured, 'cell')} unmeasured{where}")
        if races:
            cause = f"the {races[0]} is a race, which stops early; resume it without --race"
            _find(check, "incomplete", cause)
            continue
        if name in old:
            _compare(check, stacked([lines[new[name]], lines[old[name]]]), both, z, rules.margin)
        elif baseline:
            check.reasons.append("it is not in the baseline")
        _apply_limits(check, rows[new[name]], rules, scale)
    verdict = min((check.finding for check in checks), key=_GRAVEST_FIRST.index)
    codes = {"regressed": 1, "incomplete": 3, "inconclusive": int(rules.strict), "passed": 0}
    return GateReport(
        source=label_of(source),
        baseline=label_of(baseline) if baseline else None,
        verdict=verdict,
        text=_sentence(verdict, checks, scale.size(rules.margin) if baseline else None),
        exit_code=codes[verdict],
        rules=rules,
        bounded=both.bounded,
        rows=sorted(checks, key=lambda check: _GRAVEST_FIRST.index(check.finding)),
        notes=source.notes + (_baseline_notes(source, baseline) if baseline else []),
    )


def _is_nameless(sheet: Sheet) -> bool:
    """A table with no column of variants has one, named after its file."""
    return [entry.name for entry in sheet.entries] == [sheet.board] and sheet.run is None


def _check_rules(rules: Rules, bounded: bool, has_baseline: bool) -> None:
    """Refuse a gate that could never fail, or never pass."""
    given = {name: value for name, value in asdict(rules).items() if value is not None}
    if not has_baseline and not any(name.startswith(("min_", "max_")) for name in given):
        raise InputError("A gate needs a --baseline, or a limit such as --min-score.")
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')} {value:g}"
        if name.startswith("min_") and value > given.get(f"max{name[3:]}", value):
            raise InputError(f"{flag} is above its maximum, so nothing could pass.")
        if name.endswith(("_usd", "_ms")) and value < 0:
            raise InputError(f"{flag} cannot be negative.")
        is_off_scale = (name == "margin" and value >= 1) or (
            name.endswith("_score") and not 0 <= value <= 1
        )
        if bounded and is_off_scale:
            raise InputError(f"{flag} does not fit scores from 0 to 1. Write 2% as 0.02.")


def _baseline_notes(source: Sheet, baseline: Sheet) -> list[str]:
    notes = [f"Baseline: {note}" for note in baseline.notes if note not in source.notes]
    if source.run and source.run.number and source.run == baseline.run:
        notes.append(f"Both are the same run. The one before it is {source.board}@previous.")
    if source.bounded != baseline.bounded:
        within = "source" if source.bounded else "baseline"
        notes.append(f"Only the {within} is scored from 0 to 1. Check that both use one scale.")
    return notes


def _find(check: Check, finding: Finding, reason: str) -> None:
    check.finding = min(check.finding, finding, key=_GRAVEST_FIRST.index)
    check.reasons.append(reason)


def _compare(check: Check, pair: Grid, sheet: Sheet, z: float, margin: float) -> None:
    """`pair` holds the candidate, then the baseline."""
    scores, scale = pair.scores, Scale(sheet.bounded)
    is_missing = (pair.planned[1] > 0) & (pair.planned[0] == 0)
    if missing := int(is_missing.sum()):
        _find(check, "incomplete", f"{counted(missing, 'case')} of the baseline missing")
    shared = np.flatnonzero(~np.isnan(scores).any(0))
    if not shared.size:
        _find(check, "incomplete", "no case was measured in both")
        return
    gaps = differences(scores[:1], scores[1:], sheet.bounded)
    check.pairs, check.difference = shared.size, known(gaps.mean)
    check.score, check.baseline = scores[:, shared].mean(1).tolist()
    check.difference_low, check.difference_high = map(known, gaps.interval(z))
    drops = scores[0, shared] - scores[1, shared]
    check.worse = [
        Change(sheet.cases[place], *scores[::-1, place].tolist())
        for place in shared[np.argsort(drops, kind="stable")[: (drops < -_SLACK).sum()]]
    ]
    if check.finding == "incomplete":
        if not sheet.bounded:
            return
        # It has regressed only if that holds with every gap filled in its favour.
        gaps = differences(np.where(is_missing, 1, pair.best[:1]), pair.worst[1:])
    low, high = (bound.item() for bound in gaps.interval(z))
    if high < 0 and gaps.mean.item() < -margin - _SLACK:
        _find(check, "regressed", f"{scale.size(-(check.difference or 0))} worse")
    elif not low > -margin and check.finding == "passed":
        _find(check, "inconclusive", f"a drop of more than {scale.size(margin)} is not ruled out")


def _apply_limits(check: Check, row: Row, rules: Rules, scale: Scale) -> None:
    for name, what, value, shown in (
        ("score", "score", row.score, scale.score),
        ("cost_usd", "cost", row.cost_usd, dollars),
        ("latency_ms", "p90 latency", row.latency_ms_p90, duration),
    ):
        floor, ceiling = getattr(rules, f"min_{name}"), getattr(rules, f"max_{name}")
        if floor is None and ceiling is None:
            continue
        # What is missing could move a mean or a percentile either way, but only adds to a total.
        may_rise = row.unmeasured or (what == "cost" and row.cost_is_lower_bound)
        may_fall = row.unmeasured and what != "cost"
        if value is None:
            _find(check, "incomplete", f"its {what} is unknown")
        elif floor is not None and value < floor - _SLACK and not may_rise:
            _find(check, "regressed", f"{what} {shown(value)} is under the floor of {shown(floor)}")
        elif ceiling is not None and value > ceiling + _SLACK and not may_fall:
            _find(
                check, "regressed", f"{what} {shown(value)} is over the ceiling of {shown(ceiling)}"
            )
        elif what == "cost" and row.cost_is_lower_bound:
            _find(check, "incomplete", "some of its cost is unknown")


def _sentence(verdict: Finding, checks: list[Check], margin: str | None) -> str:
    if verdict == "passed":
        return (
            f"Passed: no variant is more than {margin} worse."
            if margin
            else "Passed: within limits."
        )
    found = [check for check in checks if check.finding == verdict]
    more = f", and {counted(len(found) - 1, 'other')}" if len(found) > 1 else ""
    return f"{verdict.capitalize()}: {found[0].variant} ({'; '.join(found[0].reasons)}){more}."
