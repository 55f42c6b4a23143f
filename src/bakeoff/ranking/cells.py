"""Picking the cells behind some standings: all, the failures, or the disagreements."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec

from bakeoff.records.errors import InputError
from bakeoff.records.listing import CellListing, Listing
from bakeoff.records.outcome import CellDetail, Outcome
from bakeoff.records.score import PASS_SCORE
from bakeoff.records.validation import selected
from bakeoff.store.boards import StoredBoard, roles_of
from bakeoff.store.database import Database
from bakeoff.store.outcomes import outcomes_of
from bakeoff.store.runs import StoredRun
from bakeoff.store.variants import current_variants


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


def list_outcomes(
    db: Database,
    board: StoredBoard,
    *,
    variants: Iterable[str] | None = None,
    failures: bool = False,
    limit: int | None = None,
    **for_evals: object,
) -> Listing:
    """A live board's outcomes, with its roles', the latest first."""
    if any(for_evals.values()):
        raise InputError(f"{board.name!r} is a live board, whose outcomes share no cases.")
    ids = [board.id, *(role.id for role in roles_of(db, board.name).values())]
    known = [name for each in ids for name in current_variants(db, each)]
    names = set(selected("variant", variants, known))
    every = heapq.merge(
        *(outcomes_of(db, each, newest_first=True) for each in ids), key=lambda o: -(o.at or 0)
    )
    wanted = (
        o for o in every if o.variant in names and not (failures and (o.score or 0) >= PASS_SCORE)
    )
    columns = ["at", "variant", "score", "latency_ms", "rating", "error"]
    return Listing("Outcomes", list(islice(wanted, limit)), columns, "No such outcomes.")


def _differ(outcomes: Iterable[Outcome]) -> bool:
    scores: dict[str, list[float]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.score is not None:
            scores[outcome.variant].append(outcome.score)
    return len({round(sum(each) / len(each), 12) for each in scores.values()}) > 1
