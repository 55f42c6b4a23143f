"""A plan as it is stored: enough to tell, later, whether its outputs still stand."""

import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.evals.callbacks import Callback
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Variant
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.fingerprint import fingerprint
from bakeoff.evals.matrix import Matrix
from bakeoff.evals.options import Settings
from bakeoff.records.encoding import digest, plain, to_json
from bakeoff.records.run import Run, RunCase, RunVariant


def describe_run(
    declared: Declaration, settings: Settings, variants: list[RunVariant], cases: int
) -> Run:
    options, callbacks = settings.runner, declared.scoring().callbacks
    scorers = [(name, fingerprint(callback.function)) for name, callback in callbacks.items()]
    return Run(
        board=declared.name,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=options.seed,
        reps=options.reps,
        shots=options.shots,
        pass_score=options.pass_score,
        cases=cases,
        variants=variants,
        scorer=digest(
            [scorers, options.pass_score, _context(declared, settings, callbacks.values())]
        ),
        settings=plain({"asked": settings.asked, "runner": options, "flags": settings.flags}),
        git_commit=_git_commit(declared.folder),
    )


def describe_variants(
    declared: Declaration, settings: Settings, matrix: Matrix
) -> list[RunVariant]:
    def identity(variant: Variant) -> dict[str, str]:
        parts = {"shots": str(settings.runner.shots), "timeout": str(settings.runner.timeout)}
        if model := variant.model:
            endpoint = matrix.endpoints.get(variant.name)
            address = endpoint.address if endpoint else model.base_url
            parts["model"] = digest(
                [model.name, address, model.max_tokens, model.temperature, model.params]
            )
        if variant.function:
            role = "function" if variant.prompt is None else "backend"
            parts[role] = fingerprint(variant.function.function)
            parts |= _context(declared, settings, [variant.function])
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


def _context(
    declared: Declaration, settings: Settings, callbacks: Iterable[Callback]
) -> dict[str, Any]:
    """What reaches callbacks through `ctx`, if any of them asks for it."""
    if not any(callback.wants_ctx for callback in callbacks):
        return {}
    return {
        "flags": digest(settings.flags),
        "seed": str(settings.runner.seed),
        "setup": fingerprint(declared.setup),
    }


def _git_commit(folder: Path | None) -> str | None:
    try:
        git = subprocess.run(
            ["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True, text=True
        )
    except OSError:
        return None
    return git.stdout.strip() or None
