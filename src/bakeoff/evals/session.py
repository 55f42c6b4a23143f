"""What surrounds the cells of any run: setup and teardown, the store, progress and export."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from urllib.parse import quote

from msgspec.structs import asdict, replace

from bakeoff.evals.callbacks import Context
from bakeoff.evals.cells import Cell
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.options import Settings
from bakeoff.evals.progress import Progress
from bakeoff.evals.runner import Runner
from bakeoff.records.errors import StoreError
from bakeoff.records.outcome import Outcome, Result
from bakeoff.records.standings import Standings
from bakeoff.store.runs import StoredRun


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


def runner_for(declared: Declaration, settings: Settings, ctx: Context) -> Runner:
    return Runner(
        declared.scoring(),
        on_attempt=declared.on_attempt,
        flags=ctx.flags,
        state=ctx.state,
        **asdict(settings.runner),
    )


async def run_into(
    stored: StoredRun,
    runner: Runner,
    cells: Iterable[Cell],
    progress: Progress,
    reused: Iterable[Outcome] = (),
) -> None:
    def save(results: list[Result]) -> None:
        stored.save(results)
        progress.advance(outcome for outcome, _ in results)

    progress.start(stored.run.cells, reused)
    try:
        await runner.run(cells, save)
    except asyncio.CancelledError:
        # Not a subclass, which a caller's `asyncio.timeout` would not know for its own.
        raise asyncio.CancelledError(Interrupted(stored.run.board, stored.run.number)) from None
    finally:
        progress.stop()
    stored.touch()


async def conclude(declared: Declaration, stored: StoredRun, ctx: Context) -> Standings:
    """The run's standings, read back from the store as `show` would, and exported."""
    from bakeoff.ranking.sheets import sheet_of
    from bakeoff.ranking.standings import rank_sheet

    standings = rank_sheet(sheet_of(stored))
    if export := declared.hook("export"):
        await export.call(None, (standings,), ctx)
    elif declared.export is not False:
        name = quote(stored.run.board, safe=" ")
        name = name if name.strip(".") else name.replace(".", "%2E")
        folder = stored.db.path.parent / "leaderboards" / name / str(stored.run.number)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for suffix, format in (("md", "markdown"), ("json", "json")):
                (folder / f"leaderboard.{suffix}").write_text(standings.render(format), "utf-8")
        except OSError as error:
            message = f"The run is stored, but {folder} cannot be written: {error.strerror}."
            raise StoreError(message) from error
    return standings
