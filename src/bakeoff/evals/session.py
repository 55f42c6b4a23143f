"""What surrounds the cells of any run: setup and teardown, judges, the store and progress."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from bakeoff.evals.budget import Budget
from bakeoff.evals.callbacks import Context
from bakeoff.evals.calls import off_the_clock
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Cell, Variant
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.matrix import backend_of
from bakeoff.evals.options import Settings
from bakeoff.evals.progress import Progress
from bakeoff.evals.runner import Runner
from bakeoff.records.errors import StoreError
from bakeoff.records.outcome import Outcome, Result
from bakeoff.store.locations import Location
from bakeoff.store.runs import StoredRun

if TYPE_CHECKING:
    from bakeoff.backends.agents.workshop import Workshop
    from bakeoff.evals.judging import Panel


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. What had finished is saved in `run`, which can be resumed."""

    def __init__(self, board: str, run: int) -> None:
        super().__init__(f"Run {run} of {board!r} is saved. Continue it with resume={run}.")
        self.run = run


@asynccontextmanager
async def prepared(
    declared: Declaration, settings: Settings, needed: bool = True
) -> AsyncIterator[Context]:
    """Between `setup` and `teardown`. Teardown runs even if setup raises, with no state."""
    ctx = Context(settings.flags, None, settings.runner.seed)
    setup, teardown = declared.hook("setup"), declared.hook("teardown")
    try:
        if needed and setup:
            ctx = replace(ctx, state=await setup.call(None, (), ctx))
        yield ctx
    finally:
        if needed and teardown:
            await teardown.call(None, (ctx.state,), ctx)


def panel_for(declared: Declaration, settings: Settings, cases: Sequence[Case]) -> "Panel | None":
    """The eval's judges, checked against the cases. They have yet to be connected."""
    if not (judges := declared.scoring().judges):
        return None
    from bakeoff.evals.judging import Panel
    from bakeoff.evals.pricing import with_ceilings

    panel = Panel(judges.values(), backend_of(declared, settings.selection), settings.flags)
    if settings.spending.budget:
        panel.variants = with_ceilings(panel.variants, panel.endpoints, declared.max_charge)
    for case in cases:
        panel.allowance(Cell(Variant("", None), case))
    return panel


async def scoring_alone(
    declared: Declaration,
    settings: Settings,
    cases: Sequence[Case],
    stack: AsyncExitStack,
    store: Location = None,
) -> "tuple[Panel | None, Workshop | None]":
    """The judges and the sandbox, ready to score outputs that exist already."""
    panel, workshop = panel_for(declared, settings, cases), None
    if panel:
        await panel.connect(stack)
    if declared.scoring().code:
        from bakeoff.evals.workspaces import open_workshop

        workshop = open_workshop(declared, settings, store, stack)
    return panel, workshop


def runner_for(
    declared: Declaration,
    settings: Settings,
    ctx: Context,
    panel: "Panel | None",
    workshop: "Workshop | None",
    spent: float = 0,
) -> Runner:
    runner = Runner(
        declared.scoring(),
        on_attempt=declared.on_attempt,
        flags=ctx.flags,
        state=ctx.state,
        **asdict(settings.runner),
    )
    runner.panel, runner.workshop = panel, workshop
    runner.budget = Budget(limit, spent) if (limit := settings.spending.budget) else None
    return runner


async def run_into(
    stored: StoredRun,
    runner: Runner,
    cells: Iterable[Cell | asyncio.Event],
    progress: Progress,
    reused: Iterable[Outcome] = (),
    hear: Callable[[list[Outcome]], None] | None = None,
) -> None:
    def save(results: list[Result]) -> None:
        with off_the_clock():
            stored.save(results)
        outcomes = [outcome for outcome, _ in results]
        if hear:
            hear(outcomes)
        progress.advance(outcomes)

    run = stored.run
    if runner.budget:
        runner.budget.note = off_the_clock()(stored.owe)
    progress.start(run.cells, reused)
    try:
        await runner.run(cells, save)
    except asyncio.CancelledError:
        # Not a subclass, which a caller's `asyncio.timeout` would not know for its own.
        raise asyncio.CancelledError(Interrupted(run.board, run.number)) from None
    finally:
        progress.stop()
        if runner.budget:
            with suppress(StoreError):  # then the higher figure stands
                stored.owe(runner.budget.spent)
    if runner.budget and runner.budget.ended:
        run.notes += [f"Stopped early: {runner.budget.ended}."]
    stored.extend(run, [])
