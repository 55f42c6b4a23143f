"""SWE-bench's reports, which are lists of instances in a file called MODEL.RUN.json."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from bakeoff.readers.results.documents import typed, whole
from bakeoff.readers.results.parts import Measure, Part, Story
from bakeoff.records.errors import InputError
from bakeoff.records.outcome import Outcome


class _Report(msgspec.Struct):
    resolved_ids: list[str]
    submitted_ids: list[str] | None = None
    unresolved_ids: list[str] = []
    error_ids: list[str] = []
    empty_patch_ids: list[str] = []
    incomplete_ids: list[str] = []
    total_instances: int = 0
    resolved_instances: int | None = None


def read_parts(paths: Sequence[Path]) -> list[Part]:
    return [_part(path, typed(whole(None, path), _Report, path)) for path in paths]


def _part(path: Path, report: _Report) -> Part:
    failures = dict.fromkeys(report.error_ids, "its patch could not be applied or tested")
    failures |= dict.fromkeys(report.empty_patch_ids, "its patch was empty")
    resolved = set(report.resolved_ids)
    listed = {*resolved, *report.unresolved_ids, *failures}
    cases = sorted(listed if report.submitted_ids is None else set(report.submitted_ids))
    if strays := resolved.difference(cases):
        raise InputError(f"{path}: {min(strays)!r} is resolved, but was not submitted.")
    rows = [
        Outcome("", case, "failed" if case in failures else "ok", error=failures.get(case))
        for case in cases
    ]
    solved = report.resolved_instances
    reported = solved / len(cases) if cases and solved is not None and solved < 1e9 else None
    model, run = _model_and_run(path)
    part = Part(
        path=path,
        model=model,
        settings={"": run},
        rows=rows,
        measures={"resolved": Measure([float(case in resolved) for case in cases], reported)},
        story=lambda place: Story({"repo": cases[place].rpartition("-")[0].replace("__", "/")}),
        lack=None if cases else "has no submitted instances.",
    )
    if (total := report.total_instances) > len(cases):
        part.notes.append(
            f"scored on the {len(cases):,} instances submitted. "
            f"Of all {total:,}, {len(resolved)} resolved is {len(resolved) / total:.1%}."
        )
    return part


def _model_and_run(path: Path) -> tuple[str, str]:
    """Split at the last dot that is not within a version, such as 4.1."""
    stem = re.sub(r"(\.json)?(\.gz)?$", "", path.name, flags=re.I)
    match = re.fullmatch(r"(.+)(?:(?<!\d)\.|\.(?!\d{1,2}(?!\d)))(.+)", stem)
    model, run = match.groups() if match else (stem, "")
    return model.replace("__", "/"), run
