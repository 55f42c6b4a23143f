"""A live board as it grows: 8 variants, an outcome a second, on SQLite"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import bakeoff
from bakeoff.records.report import outcome_from
from bakeoff.store.boards import find_board
from bakeoff.store.database import Database
from bakeoff.store.outcomes import add_outcomes
from benchmarks.measuring import BAKEOFF, head, process, row, taking_turns

_SIZES = (100_000, 1_000_000, 10_000_000)
_BATCH, _START = 100_000, 1_700_000_000
_USAGE = {"latency_ms": 840, "input_tokens": 1200, "output_tokens": 300, "cost_usd": 0.002}


def _traffic() -> Iterator[bakeoff.Outcome]:
    chance = random.Random(0)
    for second in range(_SIZES[-1]):
        fields = _USAGE | {"success": chance.random() < 0.7}
        yield outcome_from(f"v{chance.randrange(8)}", fields, _START + second)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store, traffic, columns = Path(folder, "store.db"), _traffic(), []
        bakeoff.Board("big", store).start_experiment("v0", "v1", fraction=0.5, threshold=1e-6)
        for before, size in zip((0, *_SIZES), _SIZES, strict=False):
            with Database(store) as db:
                for _ in range((size - before) // _BATCH):
                    add_outcomes(db, find_board(db, "big").id, islice(traffic, _BATCH))
            columns.append(_figures(store, size))
    head("Measure", *(f"{size:,} outcomes" for size in _SIZES))
    for title in columns[0]:
        row(title, *(column[title] for column in columns))


def _figures(store: Path, size: int) -> dict[str, str]:
    now = _START + size
    board = bakeoff.Board("big", store, clock=lambda: now)
    writes: dict[str, Callable[[], object]] = {
        "`record`": lambda: board.record("v2", success=True, **_USAGE),
        "`route` + `record`": lambda: board.record(board.route(), success=True, **_USAGE),
    }
    reads: dict[str, Callable[[], object]] = {
        "`standings`": board.standings,
        "`standings(since='1d')`": lambda: board.standings(since="1d"),
    }
    figures = {"File": f"{store.stat().st_size / 1e6:,.0f} MB"}
    figures |= {name: f"{s * 1e6:.0f} µs" for name, s in taking_turns(writes, times=500).items()}
    figures |= {name: f"{s * 1e3:.1f} ms" for name, s in taking_turns(reads).items()}
    start = time.perf_counter()
    board.standings(since=_START)
    figures["`since`, over all of them"] = f"{time.perf_counter() - start:.1f} s"
    exported = process([BAKEOFF, "export", "big", "--store", store, "--output", "all.jsonl"])
    return figures | {"`export`": f"{exported.seconds:.1f} s, {exported.megabytes:.0f} MB"}
