"""How many calls one model is sent at once."""

import asyncio
from collections import deque

_FIRST_CALLS = 4
_FIRST_CALLS_S = 2.0


class Throttle:
    """Halves the calls in flight at a rate limit, and raises them again slowly.

    A `cautious` throttle starts with a few calls, so that a bad key or model costs only those. It
    opens at the first real reply, or once those calls have gone a while without an error.

    `refusals` counts the calls that were rate limited with no other in flight, since the last
    answer. It measures a limit that sending less does not cure.
    """

    def __init__(self, most: int, cautious: bool) -> None:
        self._loop = asyncio.get_running_loop()
        self._most = most
        self._is_cautious = cautious
        self._limit = float(min(most, _FIRST_CALLS) if cautious else most)
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._pause: asyncio.TimerHandle | None = None
        self._opening = self._loop.call_later(_FIRST_CALLS_S, self._open) if cautious else None
        self.cuts = 0
        self.refusals = 0

    def try_enter(self) -> bool:
        if self._active + 1 > self._limit or self._pause:
            return False
        self._active += 1
        return True

    async def enter(self, is_retry: bool) -> None:
        """A retry goes first: from the back, it could meet the limit on every round."""
        turn = self._loop.create_future()
        (self._waiting.appendleft if is_retry else self._waiting.append)(turn)
        await turn

    def answered(self) -> None:
        self._active -= 1
        self.refusals = 0
        if self._limit < self._most:
            self._limit += 1 / self._limit
        if self._is_cautious or self._waiting:
            self._open()

    def unanswered(self) -> None:
        self._active -= 1
        if self._opening:
            self._opening.cancel()
        self._admit()

    def rate_limited(self, cuts_at_entry: int) -> None:
        """Calls that were in flight together report one limit, so only the first of them cuts."""
        self._is_cautious = False
        self.refusals += self._active == 1
        if cuts_at_entry == self.cuts:
            self.cuts += 1
            self._limit = max(min(self._limit, self._active) / 2, 1)

    def pause(self, wait: float) -> None:
        """Send nothing for this many seconds."""
        if not (self._pause and self._pause.when() > self._loop.time() + wait):
            if self._pause:
                self._pause.cancel()
            self._pause = self._loop.call_later(wait, self._resume)

    def _open(self) -> None:
        if self._is_cautious:
            self._is_cautious, self._limit = False, self._most
        self._admit()

    def _resume(self) -> None:
        self._pause = None
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self.try_enter():
            turn = self._waiting.popleft()
            if turn.cancelled():
                self._active -= 1
            else:
                turn.set_result(None)
