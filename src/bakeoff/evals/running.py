"""Running an eval: plan it, refuse what is wrong before any call, then hand it to the runner."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, closing
from functools import partial
from itertools import chain
from typing import Any

from bakeoff.evals.budget import spent_on
from bakeoff.evals.callbacks import Context
from bakeoff.evals.cases import Case, choose_cases
from bakeoff.evals.cells import Cell, Variant
from bakeoff.evals.concluding import conclude
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.equipping import Equipment
from bakeoff.evals.identity import describe_case, describe_run, describe_variants, needs_setup
from bakeoff.evals.matrix import Matrix, expand
from bakeoff.evals.options import Settings, settle
from bakeoff.evals.progress import Progress
from bakeoff.evals.prompts import Prompt
from bakeoff.evals.resume import Inheritance
from bakeoff.evals.runner import Runner
from bakeoff.evals.session import prepared, run_into, runner_for
from bakeoff.evals.threads import Threads
from bakeoff.records.errors import InputError
from bakeoff.records.listing import Preview
from bakeoff.records.numbers import counted, dollars
from bakeoff.records.run import Run, place_in_race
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
            if earlier.run.imported is not None:
                raise InputError(f"Run {earlier.run.number} was imported, so it cannot be resumed.")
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
        for note in matrix.left_out:
            progress.say(note)
        kit = Equipment(declared, settings, matrix, stack)
        kit.check(cases, store)
        if not dry_run:
            await kit.connect()
        if earlier or not dry_run:
            await kit.meet_agents()
        # Described before setup, whose work is state and would make every run look changed.
        described = describe_variants(declared, settings, matrix, cases, kit.agents)
        run = describe_run(declared, settings, described, len(cases))
        run.notes = list(matrix.left_out)
        if kit.workshop:
            from bakeoff.evals.workspaces import note_files

            await note_files(run, declared, kit.workshop, cases, kit.has_agents)
        if settings.spending.race and len(kit.variants) > 1:
            run.epsilon = settings.spending.epsilon
            cases.sort(key=lambda case: place_in_race(run.seed, case.id))
        needed = not dry_run or any(
            p.function and needs_setup(declared, p.function) for p in matrix.prompts.values()
        )
        ctx = await stack.enter_async_context(prepared(declared, settings, needed))
        await resolve_prompts(matrix.prompts.values(), cases, ctx, settings)
        if settings.spending.budget:
            kit.variants = _capped(declared, kit.variants, matrix, cases)
            if not (earlier or dry_run):
                _refuse_if_too_small(settings.spending.budget, kit, cases[0])
        stored_cases = [describe_case(case) for case in cases]
        inherited = Inheritance(earlier, run, stored_cases) if earlier else None
        if inherited:
            progress.say(inherited.summary())
        if dry_run:
            from bakeoff.evals.previewing import preview

            kept = inherited.kept.values() if inherited else ()
            return preview(
                run,
                kit.variants,
                matrix.endpoints,
                kit.panel,
                cases,
                inherited.reused() if inherited else [],
                [outcome for outcome in kept if outcome.status != "unmeasured"],
                declared.max_charge,
            )

        await kit.send(cases, ctx)
        if inherited:
            stored = inherited.start()
        else:
            db = stack.enter_context(Database(store, create=True))
            stored = StoredRun.create(db, run, stored_cases)
        del stored_cases
        if stored is not earlier:
            stack.enter_context(stored.claim())
        progress.say(_announcement(stored.run))
        is_capped = inherited and settings.spending.budget
        spent = max(spent_on(stored.outcomes()), stored.owed()) if is_capped else 0
        runner = runner_for(declared, settings, ctx, kit.panel, kit.workshop, spent)
        runner.cluster = kit.cluster
        await _execute(stored, runner, kit.variants, cases, inherited, progress)
        return await conclude(declared, stored, ctx)


def _capped(
    declared: Declaration, variants: list[Variant], matrix: Matrix, cases: Sequence[Case]
) -> list[Variant]:
    """The variants with their ceilings. Any call that would have none is refused now."""
    from bakeoff.evals.pricing import with_ceilings

    capped = with_ceilings(variants, matrix.endpoints, declared.max_charge)
    for variant in capped:
        for case in cases:
            if variant.ceiling:
                variant.ceiling(variant.messages(case))
    return capped


def _refuse_if_too_small(budget: float, kit: Equipment, case: Case) -> None:
    for variant in kit.variants:
        most = variant.ceiling(variant.messages(case)) if variant.ceiling else 0
        most += kit.panel.allowance(Cell(variant, case)) if kit.panel else 0
        if most > budget:
            raise InputError(
                f"The budget is {dollars(budget)}, and one cell of {variant.name} can cost up to "
                f"{dollars(most)}. Raise --budget, or lower `max_tokens`."
            )


async def _execute(
    stored: StoredRun,
    runner: Runner,
    variants: Sequence[Variant],
    cases: Sequence[Case],
    inherited: Inheritance | None,
    progress: Progress,
) -> None:
    """The whole matrix, or as much of it as a race asks for."""
    run, reused = stored.run, inherited.reused() if inherited else []
    missing = partial(inherited.remaining, stored=stored) if inherited else iter
    if run.epsilon is None:
        await run_into(stored, runner, missing(runner.plan(variants, cases)), progress, reused)
        return
    from bakeoff.evals.racing import RacingCells

    race = RacingCells(variants, cases, run.reps, run.epsilon, missing)
    race.hear(reused)
    progress.still_in = race.still_in
    # Cells that an earlier run began, and that this race no longer needs, are finished too.
    begun = race.left_over(inherited.kept.values() if inherited else ())
    await run_into(stored, runner, chain(race, missing(begun)), progress, reused, race.hear)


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
