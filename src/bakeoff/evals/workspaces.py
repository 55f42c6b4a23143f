"""Getting a run's sandbox and the cases' files ready, and noting what those files held."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from threading import Event

from bakeoff.backends.agents.workshop import Workshop
from bakeoff.backends.sandbox.running import Stopped, on_thread
from bakeoff.evals.cases import Case
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.options import Settings
from bakeoff.evals.scoring import Scoring
from bakeoff.records.encoding import digest
from bakeoff.records.errors import InputError
from bakeoff.records.run import Run
from bakeoff.store.locations import Location, folder_beside, store_path


def open_workshop(
    declared: Declaration, settings: Settings, store: Location, stack: AsyncExitStack
) -> Workshop:
    beside = folder_beside(store_path(store))
    workshop = stack.enter_context(Workshop(settings.sandbox, declared.folder, beside))
    if settings.keep_workspaces:
        workshop.keep_in = beside / "workspaces"
    return workshop


async def try_workshop(workshop: Workshop, scoring: Scoring | None) -> None:
    """Raise InputError unless the sandbox and the scorers' programs work."""
    programs = [scorer.program() for scorer in scoring.code] if scoring else []
    await on_thread(partial(workshop.check, filter(None, programs)))


async def note_files(
    run: Run, declared: Declaration, workshop: Workshop, cases: Sequence[Case], has_agents: bool
) -> None:
    """Refuse cases whose files or templates are wrong. For the others, a digest of the files that
    agents start from, and of those that scorers add, is kept with the run."""
    scorers = declared.scoring().code

    def scored_with(case: Case) -> str | None:
        found = [scorer.check(workshop, case.fields) for scorer in scorers]
        return digest(found) if any(found) else None

    run.settings["scored files"] = await on_thread(partial(_by_case, scored_with, cases))
    if has_agents:
        run.settings["workspaces"] = await _workspaces(workshop, cases)


async def refuse_changed(run: Run, workshop: Workshop, cases: Sequence[Case]) -> None:
    """A stored diff can be scored only on the files that it was made from."""
    before = run.settings.get("workspaces", {}) if run.settings["scored files"] else {}
    for name, now in (await _workspaces(workshop, [c for c in cases if c.id in before])).items():
        if now != before[name]:
            raise InputError(
                f"The workspace of case {name!r} has changed since its agents ran. Restore it, or "
                "use `run --resume`, which runs them again on that case and scores the rest."
            )


async def _workspaces(workshop: Workshop, cases: Sequence[Case]) -> dict[str, str]:
    return await on_thread(partial(_by_case, lambda c: workshop.files(c.fields).digest, cases))


def _by_case(
    look: Callable[[Case], str | None], cases: Sequence[Case], stop: Event
) -> dict[str, str]:
    found = {}
    for case in cases:
        if stop.is_set():
            raise Stopped
        try:
            found[case.id] = look(case)
        except InputError as error:
            raise InputError(f"Case {case.id!r}: {error}") from None
    return {name: each for name, each in found.items() if each}
