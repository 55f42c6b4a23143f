"""Picking the cells behind some standings: all, the failures, or the disagreements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from bakeoff.records.errors import InputError
from bakeoff.records.listing import CellListing
from bakeoff.records.outcome import CellDetail, Outcome
from bakeoff.records.validation import selected
from bakeoff.store.runs import StoredRun


def list_cells(
    stored: StoredRun,
    *,
    variants: Iterable[str] | None = None,
    cases: Iterable[str] | None = None,
    failures: bool = False,
    disagree: Sequence[str] | None = None,
    limit: int | None = None,
) -> CellListing:
    """`failures` are the cells that did not pass, for any reason. Two variants `disagree` on a
    case that was measured for both, with different mean scores."""
    run = stored.run
    prompts = {variant.name: variant.prompt for variant in run.variants}
    names = selected("variant", disagree or variants, prompts)
    if disagree and len(names) != 2:
        raise InputError("--disagree takes two different variants.")
    order = {name: place for place, name in enumerate(names)}
    by_case: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in stored.outcomes():
        if outcome.variant in order:
            by_case[outcome.case].append(outcome)
    matched = []
    for case in selected("case", cases, stored.case_ids()):
        outcomes = sorted(by_case[case], key=lambda o: (order[o.variant], o.rep))
        if disagree and not _differ(outcomes):
            continue
        if failures:
            outcomes = [o for o in outcomes if (o.score or 0) < run.pass_score]
        if outcomes:
            matched.append(outcomes)

    def details() -> Iterator[list[CellDetail]]:
        for outcomes in matched[:limit]:
            case = stored.case(outcomes[0].case)
            fields, messages = msgspec.json.decode(case.fields), msgspec.json.decode(case.prompts)
            yield [
                CellDetail(o, fields, messages.get(prompts[o.variant]), stored.calls(o))
                for o in outcomes
            ]

    title = f"{run.board} · run {run.number}"
    return CellListing(title, details(), len(matched[:limit]), len(matched), run.pass_score)


def _differ(outcomes: Iterable[Outcome]) -> bool:
    scores: dict[str, list[float]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.score is not None:
            scores[outcome.variant].append(outcome.score)
    return len({round(sum(each) / len(each), 12) for each in scores.values()}) > 1
