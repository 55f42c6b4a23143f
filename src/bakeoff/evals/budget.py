"""A cap on what a run spends. Each call reserves the most that it can cost before it is made."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

from bakeoff.evals.cells import Cell, Variant
from bakeoff.records.numbers import dollars
from bakeoff.records.outcome import Call, Outcome

# Sums of floats must not refuse a call that fits exactly.
_SLACK = 1e-12


def spent_on(outcomes: Iterable[Outcome]) -> float:
    return sum((o.cost_usd or 0) + (o.judge_cost_usd or 0) + o.unconfirmed_usd for o in outcomes)


class _Queue:
    """Lets claims on what is left through in order. When the first cannot fit even though nothing
    else is held, it never will, and it is refused."""

    def __init__(self, left: Callable[[], float], refused: Callable[[], None]) -> None:
        self._left, self._refused = left, refused
        self._held: list[float] = []
        self._waiting: deque[tuple[Callable[[], float], asyncio.Future[float | None]]] = deque()

    @property
    def held(self) -> float:
        return sum(self._held)

    async def claim(self, amount: Callable[[], float]) -> float | None:
        turn: asyncio.Future[float | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((amount, turn))
        self._serve()
        return await turn

    def release(self, amount: float) -> None:
        self._held.remove(amount)
        self._serve()

    def _serve(self) -> None:
        while self._waiting:
            amount, turn = self._waiting[0]
            needed = amount()
            fits = self.held + needed <= self._left() + _SLACK
            if not fits and self._held and not turn.cancelled():
                return
            self._waiting.popleft()
            if turn.cancelled():
                continue
            if fits:
                self._held.append(needed)
            else:
                self._refused()
            turn.set_result(needed if fits else None)


class Budget:
    """Calls are what keeps the cap. Cells are admitted too, in order and with room for their
    judges, so that variants are covered evenly and no output is bought that cannot be graded."""

    def __init__(self, limit: float, spent: float = 0) -> None:
        self.limit, self.spent = limit, spent
        self.ended: str | None = None
        # Told, before each call, the most that may be spent, which a resume after `kill -9` needs.
        self.note: Callable[[float], None] = lambda usd: None
        self._is_broken = False
        self._known_free: set[str] = set()
        self._cells = _Queue(lambda: -1 if self.ended else self._left(), self._run_out)
        self._calls = _Queue(self._left, self._run_out)

    async def admit(self, cell: Cell, judging: float) -> float | None:
        """What is set aside for the cell, until `dismiss`; None if the budget has ended."""
        if not cell.variant.is_ready or any(c.kind == "answer" for c in cell.calls):
            return await self._cells.claim(lambda: judging)
        ceiling = self._ceiling(cell)
        return await self._cells.claim(lambda: (ceiling() or 0) + judging)

    def dismiss(self, amount: float) -> None:
        self._cells.release(amount)

    async def reserve(self, cell: Cell) -> float | None:
        """What is held for one call, until `settle`; None if it cannot be afforded."""
        ceiling = self._ceiling(cell)
        # A function that might be spending runs alone, with all that is left, until it is known.
        held = await self._calls.claim(
            lambda: max(self._left(), 0) if (most := ceiling()) is None else most
        )
        if held and cell.variant.ceiling:
            self.note(self.spent + self._calls.held)
        return held

    def settle(self, held: float, variant: Variant, call: Call) -> None:
        """A call that may have been charged, but reported nothing, counts as its most."""
        cost = call.cost_usd
        if variant.ceiling is None:
            if cost:
                self._break(f"{variant.name} reports costs, so the eval needs a `max_charge`")
            elif call.kind == "answer":
                self._known_free.add(variant.name)
        elif cost is None and (call.kind != "outage" or call.maybe_charged or not variant.account):
            cost = call.unconfirmed_usd = held
        elif cost and cost > held + _SLACK:
            most = dollars(held)
            self._break(f"a call to {variant.name} cost {dollars(cost)}, past its most of {most}")
        self.spent += cost or 0
        self._calls.release(held)

    def _ceiling(self, cell: Cell) -> Callable[[], float | None]:
        variant = cell.variant
        if variant.ceiling is None:
            return lambda: 0 if variant.name in self._known_free else None
        most = variant.ceiling(variant.messages(cell.case))
        return lambda: most

    def _left(self) -> float:
        return -1 if self._is_broken else self.limit - self.spent

    def _run_out(self) -> None:
        self.ended = self.ended or f"the budget of {dollars(self.limit)} is spent"

    def _break(self, cause: str) -> None:
        if not self._is_broken:
            self._is_broken, self.ended = True, f"the budget cannot be kept: {cause}"
