"""Making one shot: within the rate limit and the timeout, and through any outages."""

import asyncio
import logging
import os
import random
from collections.abc import Awaitable, Callable
from typing import Any

from bakeoff.evals.budget import Budget
from bakeoff.evals.callbacks import Context
from bakeoff.evals.calls import Unmeasured, call_here
from bakeoff.evals.cells import Cell, Variant, call_from
from bakeoff.evals.options import RunnerOptions
from bakeoff.evals.threads import Threads
from bakeoff.evals.throttle import Throttle
from bakeoff.records.errors import Outage
from bakeoff.records.model import Reply
from bakeoff.records.outcome import Call
from bakeoff.records.secrets import protect, protect_environment, redact

# Rate limits usually reset each minute, which these extra doublings of the delay reach.
_RATE_LIMIT_RETRIES = 4
# A limit that lets other calls through is worth many more tries, but not endless ones.
_MOST_TRIES = 25
_LONGEST_DELAY_S = 60
# A variant that has answered is known to work, so it takes a long outage to stop it.
_PROVEN_PATIENCE = 50
# Under a rate limit that does not lift, each further case costs a long wait.
_WAITED_PATIENCE = 3
_log = logging.getLogger("bakeoff")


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
        budget: Budget | None = None,
    ) -> None:
        self._budget = budget
        self._options, self._threads, self._seen = options, threads, seen
        self._lanes: dict[str, _Lane] = {}
        self._throttles: dict[object, Throttle] = {}
        self._stopped_accounts: dict[str | None, str] = {}
        protect_environment()  # again, since `setup` may have loaded keys

    async def shoot(self, cell: Cell, ctx: Context | None) -> tuple[Call, Any]:
        """One shot, added to the cell's calls, and what the variant returned.

        Only outages are tried again. Raises Unmeasured when they last.
        """
        variant, timeout = cell.variant, self._options.timeout
        lane = self._lanes.get(variant.name) or self._new_lane(variant)
        throttle, tries, errors = lane.throttle, 0, 0
        while True:
            self._refuse_if_stopped(variant, lane)
            if not throttle.try_enter():
                await throttle.enter(tries > 0)
            cuts, held, made = throttle.cuts, None, len(cell.calls)
            try:
                self._refuse_if_stopped(variant, lane)
                if (
                    self._budget
                    and variant.is_ready
                    and (held := await self._budget.reserve(cell)) is None
                ):
                    raise Unmeasured(self._budget.ended)
                if variant.elsewhere:
                    call, returned = await variant.elsewhere(cell, ctx, timeout)
                else:
                    call, returned = await call_here(self._threads, cell, ctx, timeout)
            except Unmeasured:
                throttle.unanswered()
                raise
            except Outage as error:
                outage = error
                cell.calls.append(call := _lost_call(outage))
            else:
                throttle.answered()
                lane.has_answered = True
                lane.lost_cases.clear()
                cell.calls.append(call)
                return call, returned
            finally:
                if self._budget and held is not None:
                    unmade = Call(kind="outage", cost_usd=0)  # it was still waiting for a worker
                    self._budget.settle(held, variant, (cell.calls[made:] or [unmade])[-1])
            tries += 1
            if outage.rate_limited:
                throttle.rate_limited(cuts)
                delay, may_retry = self._after_rate_limit(outage, throttle.refusals, tries)
            else:
                delay = outage.retry_after or self._backoff(errors)
                may_retry = (errors := errors + 1) <= self._options.retries
            if is_lost := not (may_retry and outage.retry):
                self._give_up(cell, lane, outage, str(call.error))
            holds_all = outage.rate_limited and (outage.retry_after or throttle.refusals > 1)
            if holds_all and not lane.stopped:
                throttle.pause(delay)
            throttle.unanswered()
            await self._seen(cell, call, outage.spent, ctx)
            if is_lost:
                raise Unmeasured(call.error)
            if not holds_all:
                await asyncio.sleep(delay)

    def _after_rate_limit(self, outage: Outage, refusals: int, tries: int) -> tuple[float, bool]:
        """The wait, and whether to try again. Cells share one count of refusals, or each would
        sit out a spent allowance in turn."""
        asked, retries = outage.retry_after, self._options.retries
        is_brief = bool(asked and asked * refusals <= _LONGEST_DELAY_S)
        is_hopeful = is_brief or refusals <= retries + _RATE_LIMIT_RETRIES
        delay = asked or self._backoff(max(refusals - 1, 0))
        return delay, retries > 0 and is_hopeful and tries < _MOST_TRIES

    def _backoff(self, doublings: int) -> float:
        delay = min(self._options.retry_delay * (1 << min(doublings, 30)), _LONGEST_DELAY_S)
        return delay * random.uniform(0.75, 1.25)

    def _give_up(self, cell: Cell, lane: _Lane, outage: Outage, cause: str) -> None:
        variant, patience = cell.variant, outage.patience
        lane.lost_cases.add(cell.case.id)
        if outage.rate_limited and lane.throttle.refusals > _RATE_LIMIT_RETRIES:
            patience = min(patience, _WAITED_PATIENCE)
        elif lane.has_answered and patience > 1:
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
        if variant.model and variant.model.api_key_env:  # a user's own backend may read it
            protect(os.environ.get(variant.model.api_key_env))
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
