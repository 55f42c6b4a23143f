"""Making one shot: within the rate limit and the timeout, and through any outages."""

import asyncio
import logging
import random
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from time import perf_counter
from typing import Any

from bakeoff.backends.faults import outage_in
from bakeoff.evals.callbacks import Context
from bakeoff.evals.cells import Cell, Variant, call_from
from bakeoff.evals.options import RunnerOptions
from bakeoff.evals.outputs import keep_output
from bakeoff.evals.threads import Threads
from bakeoff.evals.throttle import Throttle
from bakeoff.records.errors import Outage
from bakeoff.records.model import Reply
from bakeoff.records.outcome import Call
from bakeoff.records.secrets import redact

# What users' code may raise without ending the run.
USER_ERRORS = (Exception, SystemExit, asyncio.CancelledError)
# Rate limits usually reset each minute, which these extra doublings of the delay reach.
_RATE_LIMIT_RETRIES = 4
# A variant that has answered is known to work, so it takes a long outage to stop it.
_PROVEN_PATIENCE = 50
_log = logging.getLogger("bakeoff")


class Unmeasured(Exception):
    """A cell cannot be measured now, and why."""


def described(error: BaseException) -> str:
    """One line on an error from users' code. Raises it again if it is this task's cancellation."""
    task = asyncio.current_task()
    if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
        raise error
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    is_ours = frame.f_globals.get("__name__", "").startswith("bakeoff.")
    place = "" if is_ours else f" ({Path(frame.f_code.co_filename).name}:{line})"
    return f"{type(error).__name__}: {redact(str(error))[:2000]}{place}"


class _Lane:
    """What a run has learned about one variant."""

    def __init__(self, throttle: Throttle) -> None:
        self.throttle = throttle
        self.has_answered = False
        self.lost_cases: set[str] = set()
        self.stopped: str | None = None


class Caller:
    """Calls variants for one run. `seen` is told of each try that an outage cut short."""

    def __init__(
        self,
        options: RunnerOptions,
        threads: Threads,
        seen: Callable[[Cell, Call, Reply | None, Context | None], Awaitable[None]],
    ) -> None:
        self._options, self._threads, self._seen = options, threads, seen
        self._lanes: dict[str, _Lane] = {}
        self._throttles: dict[object, Throttle] = {}
        self._stopped_accounts: dict[str | None, str] = {}

    async def shoot(self, cell: Cell, ctx: Context | None) -> tuple[Call, Any]:
        """One shot, added to the cell's calls, and what the variant returned.

        Only outages are tried again. Raises Unmeasured when they last.
        """
        variant = cell.variant
        lane = self._lanes.get(variant.name) or self._new_lane(variant)
        throttle, tries = lane.throttle, 0
        while True:
            self._refuse_if_stopped(variant, lane)
            if not throttle.try_enter():
                await throttle.enter()
            cuts = throttle.cuts
            try:
                self._refuse_if_stopped(variant, lane)
                call, returned = await self._call(cell, ctx)
            except Unmeasured:
                throttle.unanswered()
                raise
            except Outage as error:
                outage = error
            else:
                throttle.answered()
                lane.has_answered = True
                lane.lost_cases.clear()
                cell.calls.append(call)
                return call, returned
            if outage.rate_limited:
                throttle.rate_limited(cuts, outage.retry_after)
            throttle.unanswered()
            cell.calls.append(call := _lost_call(outage))
            delay = self._delay(outage, tries)
            if delay is None:
                self._give_up(cell, lane, outage, str(call.error))
            await self._seen(cell, call, outage.spent, ctx)
            if delay is None:
                raise Unmeasured(call.error)
            await asyncio.sleep(delay)
            tries += 1

    async def _call(self, cell: Cell, ctx: Context | None) -> tuple[Call, Any]:
        variant, limit = cell.variant, self._options.timeout
        if variant.function is None:
            raise Unmeasured("it needs a new call, which --resume would make")
        waits: list[float] = []
        pending = variant.function.call(self._threads, (variant.argument(cell.case),), ctx, waits)
        start, deadline = perf_counter(), None
        try:
            if limit is None:
                returned = await pending
            else:
                async with asyncio.timeout(limit) as deadline:
                    returned = await pending
        except USER_ERRORS as error:
            if isinstance(error, asyncio.CancelledError) and variant.model:
                cell.calls.append(Call(kind="outage", error="interrupted", maybe_charged=True))
            returned = Reply(failure=described(error))
            if not (deadline and deadline.expired()) and (outage := outage_in(error)):
                raise outage from None
        elapsed = perf_counter() - start - sum(waits)
        latency_ms = int(elapsed * 1e6) / 1000
        if isinstance(returned, Reply):
            call = call_from(returned, latency_ms)
        else:
            keep_output(returned, call := Call(latency_ms=latency_ms))
        if limit and deadline and (deadline.expired() or elapsed > limit):
            call.kind, call.score, call.error = "failure", 0.0, f"timed out after {limit:g} s"
        return call, returned

    def _delay(self, outage: Outage, tries: int) -> float | None:
        retries = self._options.retries
        if not outage.retry or tries >= retries + _RATE_LIMIT_RETRIES * (
            outage.rate_limited and retries > 0
        ):
            return None
        if outage.retry_after is not None:
            return outage.retry_after
        return float(self._options.retry_delay * 2**tries * random.uniform(0.75, 1.25))

    def _give_up(self, cell: Cell, lane: _Lane, outage: Outage, cause: str) -> None:
        variant, patience = cell.variant, outage.patience
        lane.lost_cases.add(cell.case.id)
        if lane.has_answered and patience > 1:
            patience = max(patience, _PROVEN_PATIENCE)
        if len(lane.lost_cases) >= patience and not lane.stopped:
            lane.stopped = cause
            _log.warning("Stopped %s: %s", variant.name, cause)
            if outage.whole_provider and variant.account:
                self._stopped_accounts[variant.account] = cause

    def _refuse_if_stopped(self, variant: Variant, lane: _Lane) -> None:
        if cause := lane.stopped or self._stopped_accounts.get(variant.account):
            raise Unmeasured(cause)

    def _new_lane(self, variant: Variant) -> _Lane:
        shared = (variant.account, variant.asked_model) if variant.account else variant.name
        if shared not in self._throttles:
            self._throttles[shared] = Throttle(self._options.concurrency, bool(variant.account))
        lane = self._lanes[variant.name] = _Lane(self._throttles[shared])
        return lane


def _lost_call(outage: Outage) -> Call:
    call = call_from(outage.spent, None) if outage.spent else Call()
    call.kind, call.score, call.error = "outage", None, redact(str(outage))[:2000]
    call.maybe_charged = outage.spent is not None and call.cost_usd is None
    return call
