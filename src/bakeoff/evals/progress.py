"""Telling the user how a run is going, on stderr: a bar on a terminal, plain lines elsewhere."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from bakeoff.records.numbers import dollars, duration, some
from bakeoff.records.outcome import Outcome
from bakeoff.render.text import printable

if TYPE_CHECKING:
    import rich.live
    import rich.table

_LINE_EVERY_S = 10


class Progress:
    """If the run `is_scoring_alone`, its outputs were paid for earlier, and only judges count."""

    def __init__(self, quiet: bool = False, is_scoring_alone: bool = False) -> None:
        self._quiet, self._is_scoring_alone = quiet, is_scoring_alone
        self._bar: rich.live.Live | None = None
        self._total = self._done = self._reused = self._failed = self._unmeasured = 0
        self.still_in: Callable[[], list[str]] | None = None
        self._spent: float | None = None
        self._started = self._shown = time.monotonic()

    def say(self, text: str) -> None:
        if not self._quiet:
            print(printable(text), file=sys.stderr, flush=True)

    def start(self, total: int, reused: Iterable[Outcome] = ()) -> None:
        self._total = total
        self._count(reused)
        self._reused = self._done
        self._started = self._shown = time.monotonic()
        if not self._quiet and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            import rich.console
            import rich.live

            # Drawn on a clock, so that it is right even while no cell finishes.
            self._bar = rich.live.Live(
                get_renderable=self._drawn,
                console=rich.console.Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._bar.start(refresh=True)

    def advance(self, outcomes: Iterable[Outcome]) -> None:
        if self._quiet:
            return
        self._count(outcomes)
        if not self._bar and (now := time.monotonic()) - self._shown >= _LINE_EVERY_S:
            self._shown = now
            self.say(self._line())

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
        self.say(self._line(ended=True))

    def _drawn(self) -> "rich.table.Table":
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(self._total, self._done, width=16), Text(self._line()))
        return row

    def _count(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self._done += 1
            if outcome.status != "ok":
                self._failed += outcome.status == "failed"
                self._unmeasured += outcome.status == "unmeasured"
            cost = None if self._is_scoring_alone else outcome.cost_usd
            if cost is not None or outcome.judge_cost_usd is not None:
                self._spent = (self._spent or 0) + (cost or 0) + (outcome.judge_cost_usd or 0)

    def _line(self, ended: bool = False) -> str:
        elapsed_ms, made = (time.monotonic() - self._started) * 1000, self._done - self._reused
        parts = [f"{self._done:,}/{self._total:,} cells"]
        if self._failed:
            parts.append(f"{self._failed:,} failed")
        if self._unmeasured:
            parts.append(f"{self._unmeasured:,} unmeasured")
        if self._spent is not None:
            parts.append(dollars(self._spent))
        if ended:
            parts.append(duration(elapsed_ms))
        elif self.still_in:
            parts.append(f"still in: {printable(some(self.still_in(), 3))}")
        elif made:
            left_s = round(elapsed_ms / made * (self._total - self._done) / 1000)
            parts.append(f"{left_s // 60}:{left_s % 60:02} left")
        return " · ".join(parts)
