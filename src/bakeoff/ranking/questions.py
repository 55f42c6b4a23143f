"""The questions that can be asked of any source: show, compare, gate and race."""

import time
from contextlib import ExitStack
from typing import Any

from bakeoff.ranking.comparisons import compare_in
from bakeoff.ranking.races import as_a_race
from bakeoff.ranking.sources import Live, Source, as_sheet, opened
from bakeoff.ranking.standings import rank_sheet
from bakeoff.ranking.views import RankBy, View, cut, reranked
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.gate import GateReport, Rules
from bakeoff.records.run import DEFAULT_EPSILON, Racing
from bakeoff.records.settings import BoardSettings
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import Comparison, Standings
from bakeoff.records.times import start_of
from bakeoff.records.validation import validated
from bakeoff.store.boards import StoredBoard, roles_of
from bakeoff.store.database import Location


def show(
    *sources: Source,
    store: Location = None,
    rank_by: RankBy | None = None,
    since: Any = None,
    top_k: int | None = None,
    by: str | None = None,
    **choices: str | None,
) -> Standings:
    """The standings of `BOARD`, `BOARD@RUN`, `BOARD@previous`, files, folders or a data frame; by
    default, of the board last written to. `choices` say how to read files: see docs/results.md."""
    view = validated({"rank_by": rank_by, "since": since, "top_k": top_k, "by": by}, View)
    with opened(sources, store, validated(choices, Choices)) as found:
        return standings_in(found, view, None, time.time())


def compare(
    a: str,
    b: str,
    *sources: Source,
    store: Location = None,
    since: Any = None,
    **choices: str | None,
) -> Comparison:
    """Variant `a` against variant `b`."""
    with opened(sources, store, validated(choices, Choices)) as found:
        return comparison_in(found, a, b, since, None, time.time())


def gate(
    source: Source, baseline: Source = None, *, store: Location = None, **options: Any
) -> GateReport:
    """Check a source against a baseline, and against limits such as `min_score`."""
    from bakeoff.ranking.gates import gate_sheets

    how = {name: options.pop(name, None) for name in Choices.__struct_fields__}
    rules = validated({k: v for k, v in options.items() if v is not None}, Rules)

    def sheet(each: Source) -> Sheet:
        found = stack.enter_context(opened([each], store, validated(how, Choices), strict=False))
        return as_sheet(found, "A gate")

    with ExitStack() as stack:
        return gate_sheets(sheet(source), None if baseline is None else sheet(baseline), rules)


def race(
    *sources: Source,
    epsilon: float = DEFAULT_EPSILON,
    seed: int = 0,
    store: Location = None,
    **choices: str | None,
) -> Standings:
    """Replay a race on full results, to see what it would have named and saved."""
    rules = validated({"epsilon": epsilon}, Racing)
    with opened(sources, store, validated(choices, Choices), whole=True) as found:
        return rank_sheet(as_a_race(as_sheet(found, "A race"), rules.epsilon, seed))


def standings_in(
    found: Live | Sheet, view: View, settings: BoardSettings | None, now: float
) -> Standings:
    since = _start(found, view.since, now)
    if isinstance(found, Sheet):
        return cut(reranked(rank_sheet(found, view.by), view.rank_by), view.top_k)
    if view.by:
        raise InputError("--by is for evals, whose cases have fields.")
    from bakeoff.ranking.live import live_standings

    db, board = found

    def ranked(each: StoredBoard) -> Standings:
        return live_standings(db, each, _settings(each, settings), now, view.rank_by, since)

    standings = ranked(board)
    standings.roles = {role: ranked(each) for role, each in roles_of(db, board.name).items()}
    return cut(standings, view.top_k)


def comparison_in(
    found: Live | Sheet, a: str, b: str, since: Any, settings: BoardSettings | None, now: float
) -> Comparison:
    start = _start(found, since, now)
    if isinstance(found, Sheet):
        return compare_in(found, a, b)
    from bakeoff.ranking.live_comparison import compare_live
    from bakeoff.store.variants import current_variants

    db, board = found
    holders = (
        each
        for each in (board, *roles_of(db, board.name).values())
        if {a, b} <= current_variants(db, each.id).keys()
    )
    board = next(holders, board)
    return compare_live(db, board, _settings(board, settings), a, b, start)


def _settings(board: StoredBoard, given: BoardSettings | None) -> BoardSettings:
    from bakeoff.readers.settings import read_settings

    return given or read_settings(board.name)


def _start(found: Live | Sheet, since: Any, now: float) -> float | None:
    if since is not None and isinstance(found, Sheet):
        raise InputError("--since is for live boards. Pick an eval's run with BOARD@RUN.")
    return None if since is None else start_of(since, now)
