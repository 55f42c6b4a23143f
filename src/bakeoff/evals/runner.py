"""The runner: cells in, outcomes out. It knows nothing of evals or of the store."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from time import perf_counter
from typing import TYPE_CHECKING, Any

from bakeoff.evals.budget import Budget
from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.calling import Caller
from bakeoff.evals.calls import USER_ERRORS, Unmeasured, described, scorer_error
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Attempt, Cell, Variant, outcome_of, status_of
from bakeoff.evals.options import RunnerOptions
from bakeoff.evals.outputs import restore_output
from bakeoff.evals.scoring import Scored, Scorers, Scoring
from bakeoff.evals.threads import Threads
from bakeoff.evals.workers import Workers
from bakeoff.records.encoding import digest, redacted
from bakeoff.records.model import Reply
from bakeoff.records.outcome import Call, Outcome, Result
from bakeoff.records.score import checked
from bakeoff.records.validation import validated

if TYPE_CHECKING:
    from bakeoff.backends.agents.workshop import Workshop
    from bakeoff.evals.cluster.coordinator import Cluster
    from bakeoff.evals.judging import Panel

# Cells that finish together are saved together, but none waits longer than this.
_SAVE_WITHIN_S = 0.01
_log = logging.getLogger("bakeoff")


class Runner:
    """Runs cells concurrently, and scores them. `options` are the fields of RunnerOptions."""

    # An Eval sets these, to cap spending and to give scorers its own backend, sandbox and cluster.
    budget: Budget | None = None
    panel: "Panel | None" = None
    workshop: "Workshop | None" = None
    cluster: "Cluster | None" = None

    def __init__(
        self,
        score: Scorers | Scoring,
        *,
        on_attempt: Callable[..., Any] | None = None,
        flags: dict[str, Any] | None = None,
        state: Any = None,
        **options: Any,
    ) -> None:
        self.scoring = score if isinstance(score, Scoring) else Scoring(score)
        self.on_attempt = Callback(on_attempt, "on_attempt", ("attempt",)) if on_attempt else None
        self.options = validated(options, RunnerOptions)
        self.ctx = Context(flags or {}, state, self.options.seed)

    def plan(self, variants: Sequence[Variant], cases: Iterable[Case]) -> Iterator[Cell]:
        """Every cell, in an order that leaves the variants evenly covered if it is cut short."""
        reps = range(self.options.reps)
        return (Cell(variant, case, rep) for case in cases for rep in reps for variant in variants)

    async def run(
        self,
        cells: Iterable[Cell | asyncio.Event],
        save: Callable[[list[Result]], None] | None = None,
    ) -> list[Outcome]:
        """Run the cells. `save` gets each outcome, with its calls, before more work starts.

        A source that has no cell just now, as a race may not, yields an event to wait on.
        """
        async with self._execution(save) as execution:
            return await execution.run(iter(cells))

    async def score(self, output: Any, case: Case) -> Scored:
        """The score, dimensions and notes of one output. A scorer's error is raised."""
        async with self._execution(None) as execution:
            return await execution.scored(Call(), output, case, self.ctx)

    @asynccontextmanager
    async def _execution(
        self, save: Callable[[list[Result]], None] | None
    ) -> AsyncIterator["_Execution"]:
        async with AsyncExitStack() as stack:
            panel = self.panel
            if panel is None and self.scoring.judges:
                from bakeoff.evals.judging import Panel

                panel = Panel(self.scoring.judges.values(), None, self.ctx.flags)
                await panel.connect(stack)
            workshop = self.workshop
            if workshop is None and self.scoring.code:
                from bakeoff.backends.agents.workshop import Workshop

                workshop = stack.enter_context(Workshop())
                workshop.check()
            yield _Execution(self, panel, workshop, stack.enter_context(closing(Threads())), save)


class _Execution:
    def __init__(
        self,
        runner: Runner,
        panel: "Panel | None",
        workshop: "Workshop | None",
        threads: Threads,
        save: Callable[[list[Result]], None] | None,
    ) -> None:
        self._options, self._scoring, self._ctx = runner.options, runner.scoring, runner.ctx
        self._hook, self._save = runner.on_attempt, save
        self._wants_ctx = self._scoring.wants_ctx or bool(
            panel or (self._hook and self._hook.wants_ctx)
        )
        self._threads, self._workers = threads, Workers()
        self._panel, self._workshop, self._budget = panel, workshop, runner.budget
        self._cluster = runner.cluster
        self._idle: asyncio.Event | None = None
        self._caller = Caller(self._options, threads, self._report, runner.budget)
        self._outcomes: list[Outcome] = []
        self._unsaved: list[Result] = []
        self._saved_at = 0.0
        self._hook_has_failed = False

    async def run(self, cells: Iterator[Cell | asyncio.Event]) -> list[Outcome]:
        try:
            await self._workers.run(lambda: self._work(cells), self._options.concurrency)
        finally:
            self._flush()
        return self._outcomes

    async def _work(self, cells: Iterator[Cell | asyncio.Event]) -> None:
        budget, allowance = self._budget, None
        for cell in cells:
            if not isinstance(cell, Cell):
                if budget and budget.ended:
                    break
                self._idle = cell
                await cell.wait()
                continue
            if budget:
                judging = self._panel.allowance(cell) if self._panel else 0
                if (allowance := await budget.admit(cell, judging)) is None:
                    break
            try:
                await self._finish(cell)
                result = (outcome_of(cell, None), cell.calls)
            except Unmeasured as reason:
                result = (outcome_of(cell, str(reason)), cell.calls)
            except asyncio.CancelledError:
                if cell.calls:  # they were paid for
                    self._unsaved.append((outcome_of(cell, "interrupted"), cell.calls))
                raise
            if budget and allowance is not None:
                budget.dismiss(allowance)
            self._unsaved.append(result)
            if self._workers.stopping:
                return
            batch = self._unsaved
            if perf_counter() - self._saved_at > _SAVE_WITHIN_S:
                self._flush()
            await asyncio.sleep(0)
            if batch is self._unsaved:
                self._flush()
        if self._idle:  # if the budget ended this worker, what the others wait for will never come
            self._idle.set()

    def _flush(self) -> None:
        if self._unsaved:
            if self._save:
                self._save(self._unsaved)
            self._outcomes += [outcome for outcome, _ in self._unsaved]
            self._unsaved, self._saved_at = [], perf_counter()

    async def _finish(self, cell: Cell) -> None:
        """Take shots until one passes, using those that the cell already has first."""
        earlier = (
            (call for call in list(cell.calls) if call.kind != "outage") if cell.calls else None
        )
        function = cell.variant.function
        wants_ctx = self._wants_ctx or (function is not None and function.wants_ctx)
        for shot in range(self._options.shots):
            ctx = self._context(cell, shot) if wants_ctx else None
            call = earlier and await self._reused(earlier, cell, ctx)
            if not call:
                call, returned = await self._caller.shoot(cell, ctx)
                if self._workers.stopping:  # it swallowed its cancellation, so this is no answer
                    call.kind, call.score, call.error = "outage", None, "interrupted"
                    raise asyncio.CancelledError
                if call.kind == "answer":
                    output = returned.output if isinstance(returned, Reply) else returned
                    await self._score(call, output, cell, ctx)
                if self._hook:
                    await self._report(cell, call, returned, ctx)
            if call.score is None:
                raise Unmeasured(call.error)
            if call.score >= self._options.pass_score:
                return

    async def _reused(self, calls: Iterator[Call], cell: Cell, ctx: Context | None) -> Call | None:
        for call in calls:
            if call.score is not None:
                return call
            try:
                output = restore_output(call)
            except LookupError as error:
                if not cell.variant.is_ready:
                    raise Unmeasured(f"{error}; --resume would call the variant again") from None
                call.kind, call.error = "outage", str(error)
            else:
                await self._score(call, output, cell, ctx)
                return call
        return None

    async def scored(self, call: Call, output: Any, case: Case, ctx: Context | None) -> Scored:
        scoring = self._scoring
        if self._cluster and not scoring.is_light:
            output, parts = await self._cluster.score(scoring, output, call.diff, case, ctx)
        else:
            output, parts = await scoring.unjudged(
                self._threads, self._workshop, output, call.diff, case, ctx
            )
        if self._panel:
            for name, judge in scoring.judges.items():
                grading = self._panel.grade(
                    self._caller, call, ctx or self._ctx, judge, output, case
                )
                parts[name] = checked(await grading)
        return scoring.combined(parts)

    async def _score(self, call: Call, output: Any, cell: Cell, ctx: Context | None) -> None:
        try:
            scored = await self.scored(call, output, cell.case, ctx)
        except Unmeasured as cause:
            call.error = str(cause)
        except USER_ERRORS as error:
            call.error = scorer_error(cell.case, error)
        else:
            if self._workers.stopping:
                raise asyncio.CancelledError
            call.score, call.dimensions, call.notes = scored
            call.error = None

    async def _report(self, cell: Cell, call: Call, returned: Any, ctx: Context | None) -> None:
        if not self._hook:
            return
        reply = returned if isinstance(returned, Reply) else Reply(returned, raw=returned)
        raw = (
            redacted(reply.raw)
            if reply is returned or isinstance(returned, str | dict | list)
            else returned
        )
        attempt = Attempt(
            variant=cell.variant.name,
            case_id=cell.case.id,
            rep=cell.rep,
            shot=sum(earlier.kind != "outage" for earlier in cell.calls[:-1]),
            status=status_of(call),
            output=reply.output,
            raw=raw,
            score=call.score,
            error=call.error,
            latency_ms=call.latency_ms,
            cost_usd=call.cost_usd,
        )
        try:
            await self._hook.call(self._threads, (attempt,), ctx)
        except USER_ERRORS as error:
            problem = described(error)
            if not self._hook_has_failed:
                _log.warning("on_attempt raised %s. The run goes on.", problem)
            self._hook_has_failed = True

    def _context(self, cell: Cell, shot: int) -> Context:
        run, case_id = self._ctx, cell.case.id
        seed = int(digest((run.seed, case_id, cell.rep, shot)), 16) % 2**31
        return Context(run.flags, run.state, seed, cell.variant.name, case_id, cell.rep, shot)
