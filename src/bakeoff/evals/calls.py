"""One call to a variant, in this process, and what its ending means."""

import asyncio
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

from bakeoff.backends.raised import outage_in, summary
from bakeoff.evals.callbacks import Context
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Cell, call_from
from bakeoff.evals.outputs import keep_output
from bakeoff.evals.threads import Threads
from bakeoff.records.model import Reply
from bakeoff.records.outcome import Call
from bakeoff.records.secrets import redact

# What users' code may raise without ending the run.
USER_ERRORS = (Exception, SystemExit, asyncio.CancelledError)
_LONG_STALL_S = 0.5


class Unmeasured(Exception):
    """A cell cannot be measured now, and why."""


class _Loop(threading.local):
    def __init__(self) -> None:
        self.long_stalls = 0
        self.deadlines: set[asyncio.Timeout] = set()


_loop = _Loop()


@contextmanager
def off_the_clock() -> Iterator[None]:
    """For a wait that blocks the event loop, as for the store, which no variant must pay for."""
    start = perf_counter()
    try:
        yield
    finally:
        if (took := perf_counter() - start) > _LONG_STALL_S:
            _loop.long_stalls += 1
            for deadline in _loop.deadlines:
                if not deadline.expired():
                    deadline.reschedule((deadline.when() or 0) + took)


def described(error: BaseException) -> str:
    """One line on an error from users' code. Raises it again if it is this task's cancellation."""
    if _is_cancellation(error):
        raise error
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    is_ours = frame.f_globals.get("__name__", "").startswith("bakeoff.")
    place = "" if is_ours else f" ({Path(frame.f_code.co_filename).name}:{line})"
    return f"{redact(summary(error))[:2000]}{place}"


def _is_cancellation(error: BaseException) -> bool:
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and bool(task and task.cancelling())


def scorer_error(case: Case, error: BaseException) -> str:
    return f"scorer error on case {case.id!r}: {described(error)}"


def interrupted(cell: Cell) -> None:
    """Note a call that was under way, and whose result will never be known."""
    if cell.variant.may_charge:
        cell.calls.append(Call(kind="outage", error="interrupted", maybe_charged=True))


async def call_here(
    threads: Threads, cell: Cell, ctx: Context | None, timeout: float | None
) -> tuple[Call, Any]:
    """The call, and what the variant returned. An outage is raised."""
    variant = cell.variant
    limit = None if variant.is_agent else timeout
    if variant.function is None:
        raise Unmeasured("it needs a new call, which --resume would make")
    waits: list[float] = []
    pending = variant.function.call(threads, (variant.argument(cell.case),), ctx, waits)
    start, deadline, stalls = perf_counter(), None, _loop.long_stalls
    try:
        if limit is None:
            returned = await pending
        else:
            async with asyncio.timeout(limit) as deadline:
                _loop.deadlines.add(deadline)
                try:
                    returned = await pending
                finally:
                    _loop.deadlines.remove(deadline)
    except USER_ERRORS as error:
        if _is_cancellation(error):
            interrupted(cell)
        returned = Reply(failure=described(error))
        if not (deadline and deadline.expired()) and (outage := outage_in(error)):
            raise outage from None
    elapsed = perf_counter() - start - sum(waits)
    is_timed = bool(waits) or stalls == _loop.long_stalls  # a thread keeps its own time
    latency_ms = int(elapsed * 1e6) / 1000 if is_timed else None
    if isinstance(returned, Reply):
        call = call_from(returned, latency_ms)
        if call.error:
            call.error = redact(call.error)
            # An agent that is stopped has reported some of its calls at most.
            call.maybe_charged = variant.is_agent and call.error.startswith("timed out")
    else:
        keep_output(returned, call := Call(latency_ms=latency_ms))
    if limit and deadline and (deadline.expired() or (is_timed and elapsed > limit)):
        call.kind, call.score, call.error = "failure", 0.0, f"timed out after {limit:g} s"
        call.maybe_charged = bool(variant.model) and call.cost_usd is None
    return call, returned
