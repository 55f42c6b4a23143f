"""A plan as it is stored: enough to tell, later, whether its outputs still stand."""

import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from bakeoff.evals.callbacks import Callback
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Variant
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.fingerprint import fingerprint, reads_state_of
from bakeoff.evals.matrix import Matrix
from bakeoff.evals.options import Settings
from bakeoff.records.encoding import digest, plain, to_json
from bakeoff.records.run import Run, RunCase, RunVariant


def describe_run(
    declared: Declaration, settings: Settings, variants: list[RunVariant], cases: int
) -> Run:
    options, callbacks = settings.runner, declared.scoring().callbacks
    scorers = [(name, _identity(declared, settings, each)) for name, each in callbacks.items()]
    return Run(
        board=declared.name,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=options.seed,
        reps=options.reps,
        shots=options.shots,
        pass_score=options.pass_score,
        cases=cases,
        variants=variants,
        scorer=digest([scorers, options.pass_score]),
        settings=plain({"asked": settings.asked, "runner": options, "flags": settings.flags}),
        git_commit=_git_commit(declared.folder),
    )


def describe_variants(
    declared: Declaration,
    settings: Settings,
    matrix: Matrix,
    cases: Sequence[Case],
    agents: Mapping[str, dict[str, str]],
) -> list[RunVariant]:
    """`agents` holds, by variant name, what could be learned only by starting its harness."""
    # A case's methods and properties are code that a function runs too.
    kinds = dict.fromkeys(type(case.value) for case in cases if not isinstance(case.value, dict))

    def identity(variant: Variant) -> dict[str, str]:
        parts = {"shots": str(settings.runner.shots), "timeout": str(settings.runner.timeout)}
        if model := variant.model:
            endpoint = matrix.endpoints.get(variant.name)
            address = endpoint.address if endpoint else model.base_url
            parts["model"] = digest(
                [model.name, address, model.max_tokens, model.temperature, model.params]
            )
        if variant.harness:
            parts |= {"harness": digest(variant.harness), **agents.get(variant.name, {})}
        if service := matrix.services.get(variant.name):
            reads_flags = "flags" in str(service.body)
            parts["service"] = digest([service, settings.flags if reads_flags else None])
        if variant.function:
            role = "function" if variant.prompt is None else "backend"
            parts |= _identity(declared, settings, variant.function, role)
            if kinds:
                parts["case class"] = fingerprint(*kinds)
        return parts

    return [
        RunVariant(
            variant.name,
            identity(variant),
            variant.prompt,
            msgspec.to_builtins(variant.model),
            None if variant.prompt is None else matrix.prompts[variant.prompt].templates,
        )
        for variant in matrix.variants
    ]


def describe_case(case: Case) -> RunCase:
    prompts = to_json(case.prompts) if case.prompts else "{}"
    return RunCase(case.id, digest(case.fields), to_json(case.fields), prompts)


def needs_setup(declared: Declaration, callback: Callback) -> bool:
    """Whether `setup` reaches the callback: through `ctx`, or through a variable that it fills."""
    setup = declared.setup
    return setup is not None and (callback.wants_ctx or reads_state_of(callback.function, setup))


def _identity(
    declared: Declaration, settings: Settings, callback: Callback, role: str = "function"
) -> dict[str, str]:
    """A callback's own code, and whatever else reaches it."""
    setup = declared.hook("setup") if needs_setup(declared, callback) else None
    reached = [callback, setup] if setup else [callback]
    # Together, so that what setup wrote in an earlier run of this process is known to be state.
    parts = {f"{role} or setup" if setup else role: fingerprint(*(c.function for c in reached))}
    if any(each.wants_ctx for each in reached):
        parts |= {"flags": digest(settings.flags), "seed": str(settings.runner.seed)}
    return parts


def _git_commit(folder: Path | None) -> str | None:
    try:
        git = subprocess.run(
            ["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True, text=True
        )
    except OSError:
        return None
    return git.stdout.strip() or None
