"""Scoring a run's stored outputs again, as a new run. No variant is called."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

from msgspec.structs import replace

from bakeoff.evals.callbacks import Context
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Variant
from bakeoff.evals.concluding import conclude
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.identity import describe_run
from bakeoff.evals.options import Settings
from bakeoff.evals.progress import Progress
from bakeoff.evals.prompts import Prompt
from bakeoff.evals.resume import Inheritance
from bakeoff.evals.running import resolve_prompts, settings_for
from bakeoff.evals.session import prepared, run_into, runner_for, scoring_alone
from bakeoff.records.decoding import read_mapping
from bakeoff.records.encoding import digest, redacted, to_json
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields
from bakeoff.records.numbers import counted
from bakeoff.records.run import RunCase
from bakeoff.records.secrets import protect_environment
from bakeoff.records.standings import Standings
from bakeoff.store.database import Database, Location
from bakeoff.store.runs import find_run


async def rescore_eval(
    declared: Declaration, which: str | int, store: Location, quiet: bool, given: Mapping[str, Any]
) -> Standings:
    progress = Progress(quiet, is_scoring_alone=True)
    protect_environment()
    async with AsyncExitStack() as stack:
        earlier = find_run(stack.enter_context(Database(store)), declared.name, which)
        old = earlier.run
        if old.imported is not None:
            raise InputError(
                f"Run {old.number} of {old.board!r} was imported, not run by this eval."
            )
        settings = settings_for(declared, earlier, given)
        settings = replace(
            settings, runner=replace(settings.runner, reps=old.reps, shots=old.shots)
        )
        run = describe_run(declared, settings, old.variants, old.cases)
        run.epsilon = old.epsilon
        ctx = await stack.enter_async_context(prepared(declared, settings))
        stored_cases = list(earlier.cases())
        cases = await _cases_now(declared, stored_cases, ctx, settings, progress)
        declared.scoring().check(cases)
        panel, workshop = await scoring_alone(declared, settings, cases, stack, store)
        if "workspaces" in old.settings:  # what the stored diffs were made from
            run.settings["workspaces"] = old.settings["workspaces"]
        if workshop:
            from bakeoff.evals.workspaces import note_files, refuse_changed, try_workshop

            await try_workshop(workshop, declared.scoring())
            await note_files(run, declared, workshop, cases, has_agents=False)
            await refuse_changed(run, workshop, cases)
        inherited = Inheritance(earlier, run, stored_cases, rescore=True)
        stored = inherited.start()
        stack.enter_context(stored.claim())
        asked = {outcome.variant: outcome.asked_model for outcome in inherited.kept.values()}
        variants = [Variant(name, None, asked_model=model) for name, model in asked.items()]
        runner = runner_for(declared, settings, ctx, panel, workshop)
        cells = inherited.remaining(runner.plan(variants, cases), stored)
        progress.say(f"{old.board}, run {stored.run.number}: the outputs of run {old.number}")
        answered = (cell for cell in cells if any(call.kind != "outage" for call in cell.calls))
        await run_into(stored, runner, answered, progress)
        return await conclude(declared, stored, ctx)


async def _cases_now(
    declared: Declaration,
    stored: list[RunCase],
    ctx: Context,
    settings: Settings,
    progress: Progress,
) -> list[Case]:
    """Each case as it is now, so that a corrected answer counts; but as it was, if it is gone or
    now asks something else. `stored` is updated to match."""
    now = {case.id: case for case in declared.load_cases()}
    edited = [(was, now[was.id]) for was in stored if was.id in now]
    edited = [(was, case) for was, case in edited if digest(case.fields) != was.digest]
    prompts = [
        Prompt(name, source, declared.system) for name, source in declared.prompt_sources().items()
    ]
    await resolve_prompts(prompts, [case for _, case in edited], ctx, settings)
    for was, case in edited:
        if any(
            redacted(case.prompts.get(name)) != messages
            for name, messages in read_mapping(was.prompts).items()
        ):
            del now[case.id]
        else:
            was.fields = to_json(case.fields)
    if corrected := sum(case.id in now for _, case in edited):
        progress.say(f"Scoring {counted(corrected, 'edited case')} as they are now.")
    if gone := [was for was in stored if was.id not in now]:
        progress.say(f"Scoring {counted(len(gone), 'case')} as stored: gone, or asked differently.")
    for was in gone:
        fields = Fields(read_mapping(was.fields))
        now[was.id] = Case(was.id, fields, fields)
    return [now[was.id] for was in stored]
