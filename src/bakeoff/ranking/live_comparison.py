"""Two variants of a live board, head to head as independent samples."""

from msgspec.structs import astuple

from bakeoff.ranking.live import live_rows
from bakeoff.ranking.records import records_of
from bakeoff.records.numbers import counted, roughly
from bakeoff.records.settings import BoardSettings
from bakeoff.records.standings import PROVISIONAL_UNDER, Comparison, Verdict
from bakeoff.records.validation import checked_pair
from bakeoff.stats.independent import Moments, means_differ, score_gap_interval
from bakeoff.stats.intervals import cases_to_detect
from bakeoff.store.boards import StoredBoard
from bakeoff.store.database import Database
from bakeoff.store.tallies import Sums


def compare_live(
    db: Database, board: StoredBoard, settings: BoardSettings, a: str, b: str, since: float | None
) -> Comparison:
    records = {s.variant.id: (s.variant, tally) for s, tally in records_of(db, board.id, since)}
    checked_pair(a, b, records, board.name)
    first, second = records[a][1], records[b][1]

    def lower(ours: Sums, theirs: Sums) -> str | None:
        x, y = Moments(*astuple(ours)), Moments(*astuple(theirs))
        if min(x.n, y.n) < PROVISIONAL_UNDER or not means_differ(x, y):
            return None
        return a if x.mean < y.mean else b

    x, y = Moments(*astuple(first.score)), Moments(*astuple(second.score))
    gap = low = high = None
    verdict = Verdict("incomplete", None, f"{b if x.n else a} has no outcomes yet.")
    if x.n and y.n:
        gap, (low, high) = x.mean - y.mean, score_gap_interval(x, y)
        verdict = _verdict(*((a, b) if gap >= 0 else (b, a)), abs(gap), low > 0 or high < 0, x, y)
    return Comparison(
        board=board.name,
        a=a,
        b=b,
        pairs=None,
        live=True,
        difference=gap,
        difference_low=low,
        difference_high=high,
        verdict=verdict,
        winners={
            "success": verdict.variant,
            "speed": lower(first.latency_ms, second.latency_ms),
            "cost": lower(first.cost_usd, second.cost_usd),
        },
        rows=live_rows([records[a], records[b]], settings),
        notes=["The two may have served different requests; only an experiment rules that out."],
    )


def _verdict(
    ahead: str, behind: str, gap: float, is_clear: bool, x: Moments, y: Moments
) -> Verdict:
    lead, fewest = f"leads {behind} by {gap * 100:.1f} points", min(x.n, y.n)
    if is_clear and fewest >= PROVISIONAL_UNDER:
        return Verdict("winner", ahead, f"{ahead} {lead} on success, more than chance explains.")
    if gap < 1e-9:
        return Verdict("tie", None, f"Too close to call: {ahead} and {behind} are level.")
    variance = sum(sample.squares / sample.n - sample.mean**2 for sample in (x, y))
    more = roughly(max(cases_to_detect(gap, variance) - fewest, PROVISIONAL_UNDER - fewest, 1))
    text = f"Too close to call: {ahead} {lead}; confirming that would take about"
    return Verdict("tie", None, f"{text} {counted(more, 'more outcome')} each.", more)
