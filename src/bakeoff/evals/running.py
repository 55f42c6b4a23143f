"""Running an eval: plan it, refuse what is wrong before any call, then hand it to the runner."""

import secrets
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, closing
from typing import Any

from bakeoff.evals.callbacks import Context
from bakeoff.evals.cases import Case, choose_cases
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.identity import describe_case, describe_run, describe_variants, needs_setup
from bakeoff.evals.matrix import Matrix, expand
from bakeoff.evals.options import Settings, settle
from bakeoff.evals.progress import Progress
from bakeoff.evals.prompts import Prompt
from bakeoff.evals.resume import Inheritance
from bakeoff.evals.session import conclude, prepared, run_into, runner_for
from bakeoff.evals.threads import Threads
from bakeoff.records.encoding import redacted
from bakeoff.records.listing import PlannedVariant, Preview
from bakeoff.records.numbers import counted
from bakeoff.records.run import Run
from bakeoff.records.secrets import protect_environment
from bakeoff.records.standings import Standings
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, find_run


async def run_eval(
    declared: Declaration, options: Mapping[str, Any], dry_run: bool
) -> Standings | Preview:
    given = dict(options)
    store, resume = given.pop("store", None), given.pop("resume", None)
    progress = Progress(given.pop("quiet", False))
    protect_environment()
    async with AsyncExitStack() as stack:
        earlier = None
        if resume is not None and resume is not False:
            db = stack.enter_context(Database(store))
            earlier = find_run(db, declared.name, "latest" if resume is True else resume)
            if not dry_run:
                stack.enter_context(earlier.claim())
        settings = settings_for(declared, earlier, given)
        selection = settings.selection
        cases = choose_cases(
            declared.load_cases(), selection.cases, selection.limit, selection.split
        )
        declared.scoring().check(cases)
        matrix = await expand(
            declared, selection, Context(settings.flags, None, settings.runner.seed)
        )
        variants = matrix.variants if dry_run else await matrix.connected(stack)
        # Described before setup, whose work is state and would make every run look changed.
        described = describe_variants(declared, settings, matrix, cases)
        run = describe_run(declared, settings, described, len(cases))
        needed = not dry_run or any(
            p.function and needs_setup(declared, p.function) for p in matrix.prompts.values()
        )
        ctx = await stack.enter_async_context(prepared(declared, settings, needed))
        await resolve_prompts(matrix.prompts.values(), cases, ctx, settings)
        stored_cases = [describe_case(case) for case in cases]
        inherited = earlier and Inheritance(earlier, run, stored_cases)
        if inherited:
            progress.say(inherited.summary())
        kept = inherited.kept.values() if inherited else ()
        reused = [outcome for outcome in kept if inherited and inherited.is_reused(outcome)]
        if dry_run:
            return _preview(run, matrix, cases, Counter(outcome.variant for outcome in reused))

        runner = runner_for(declared, settings, ctx)
        cells = runner.plan(variants, cases)
        if inherited:
            stored = inherited.start()
            cells = inherited.remaining(cells, stored)
        else:
            db = stack.enter_context(Database(store, create=True))
            stored = StoredRun.create(db, run, stored_cases)
        del stored_cases
        if stored is not earlier:
            stack.enter_context(stored.claim())
        progress.say(_announcement(stored.run))
        await run_into(stored, runner, cells, progress, reused)
        return await conclude(declared, stored, ctx)


def settings_for(
    declared: Declaration, earlier: StoredRun | None, given: Mapping[str, Any]
) -> Settings:
    seed = earlier.run.seed if earlier else secrets.randbelow(2**31)
    inherited = earlier.run.settings["asked"] if earlier else {}
    defaults = declared.defaults() | {"seed": seed}
    return settle(defaults, declared.flags, inherited, given, declared.runner_options)


async def resolve_prompts(
    prompts: Iterable[Prompt], cases: Sequence[Case], ctx: Context, settings: Settings
) -> None:
    with closing(Threads()) as threads:
        for prompt in prompts:
            await prompt.resolve(cases, ctx, threads, settings.runner.concurrency)


def _announcement(run: Run) -> str:
    reps = f" × {run.reps} reps" if run.reps > 1 else ""
    size = f"{counted(len(run.variants), 'variant')} × {counted(run.cases, 'case')}{reps}"
    return f"{run.board}, run {run.number}: {size}"


def _preview(run: Run, matrix: Matrix, cases: list[Case], reused: Counter[str]) -> Preview:
    each = run.cases * run.reps
    rows = [
        PlannedVariant(
            variant.name,
            each,
            reused[variant.name],
            each - reused[variant.name],
            None if variant.prompt is None else redacted(cases[0].prompts[variant.prompt]),
        )
        for variant in matrix.variants
    ]
    return Preview(run.board, run.cases, run.reps, run.shots, run.cells, rows)
