"""Every run under some paths. What is corrupt is set aside by name, and the rest is read."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from bakeoff.readers.training.columns import Absent
from bakeoff.readers.training.environments import settle_environments
from bakeoff.readers.training.finding import Place, places_in
from bakeoff.readers.training.folders import read_folder
from bakeoff.readers.training.pattern import Pattern, compiled, without_suffix
from bakeoff.readers.training.reading import Reading
from bakeoff.readers.training.references import REFERENCE_FILES, read_manifest, read_references
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.numbers import some
from bakeoff.records.training import Manifest, ReportOptions, TrainingRun

_SKIPPED = "Skipped, as they hold nothing to rank"


def read_runs(paths: Sequence[Path], options: ReportOptions) -> Reading:
    manifest = read_manifest(Path(str(options.manifest))) if options.manifest else Manifest()
    reading = Reading(options, manifest)
    if options.reference:
        reading.references = read_references(options.reference)
    pattern = compiled(options.pattern) if options.pattern else None
    places = _without_references(list(_named_places(paths, pattern, reading)), reading)
    for run, place in places:
        try:
            _read_place(run, place, reading, pattern)
        except InputError as error:
            reading.refuse(run, error)
    if not any(run.is_measured for run in reading.runs):
        raise _nothing_read(paths, reading)
    if pattern:
        _check_matches(pattern, reading)
    else:
        settle_environments(reading)
    return reading


def _named_places(
    paths: Sequence[Path], pattern: Pattern | None, reading: Reading
) -> Iterator[tuple[TrainingRun, Place]]:
    """Each place once, with a run that holds its id and what the pattern says of it."""
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a name too long)
            raise InputError(f"{path}: there is no such folder or file.")
    wholes = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    tops = [whole if whole.is_dir() else whole.parent for whole in wholes]
    common = len(Path(os.path.commonpath(tops)).parts)
    taken: dict[tuple[str, ...], Place] = {}
    for path, top in zip(paths, tops, strict=True):
        errors: list[tuple[str, InputError]] = []
        is_folder, above = path.is_dir(), top.parts
        for place in places_in(str(path), errors):
            inside = place.path[len(str(path)) :] if is_folder else "" if place.files else path.name
            names = (*above, *filter(None, inside.split(os.sep)))  # noqa: PTH206
            run = TrainingRun("/".join(names[common:] or names[-1:]))
            key = names
            if pattern:
                stems = [*names[:-1], without_suffix(names[-1])]
                parts, end = pattern.match(stems, len(above))
                run = replace(run, **parts)
                # Logs of different sorts under one seed's folder are one run.
                twin = taken.get(names[:end])
                if (
                    "seed" in parts
                    and place.files
                    and not (twin and twin.files.keys() & place.files)
                ):
                    key = names[:end]
            if key not in taken:
                taken[key] = place
                yield run, place
            elif place.files:
                taken[key].absorb(place)
        for folder, error in errors:
            reading.refuse(TrainingRun(folder), error)


def _without_references(
    places: list[tuple[TrainingRun, Place]], reading: Reading
) -> list[tuple[TrainingRun, Place]]:
    """RANDOM.json beside HUMAN.json are not two more algorithms."""
    folders: dict[Path, list[str]] = {}
    for _, place in places:
        if not place.files and Path(place.path).name.lower() in REFERENCE_FILES:
            folders.setdefault(Path(place.path).parent, []).append(place.path)
    pairs = {folder: files for folder, files in folders.items() if len(files) == 2}
    if pairs and not (reading.options.reference or reading.options.metric):
        found = [read_references(folder) for folder in pairs]
        if any(each != found[0] for each in found):
            raise InputError("Several folders hold reference scores. Choose one with --reference.")
        reading.references = found[0]
        reading.remark("Normalised by RANDOM.json and HUMAN.json", str(next(iter(pairs))))
    used = {file for files in pairs.values() for file in files}
    return [(run, place) for run, place in places if place.path not in used]


def _read_place(run: TrainingRun, place: Place, reading: Reading, pattern: Pattern | None) -> None:
    found = read_folder(run, place, reading) if place.files else None
    if found and (found.is_measured or not place.others):
        reading.runs.append(found)
        return
    # Only now, since folders of metadata need none of the table readers.
    from bakeoff.readers.training.files import read_file

    before = len(reading.runs), len(reading.unreadable)
    for file in place.others:
        run_id = run.run_id + file[len(place.path) :].replace(os.sep, "/")
        base = replace(run, run_id=run_id, name=without_suffix(run_id))
        try:
            read_file(base, Path(file), reading, pattern)
        except Absent as absent:
            reading.offered.update(dict.fromkeys(absent.names))
            if not found:
                reading.remark(_SKIPPED, run_id)
        except InputError as error:
            reading.refuse(base, error)
    if place.files and before == (len(reading.runs), len(reading.unreadable)):
        if found:
            reading.runs.append(found)
        else:
            reading.remark(_SKIPPED, run.run_id)


def _check_matches(pattern: Pattern, reading: Reading) -> None:
    parts = pattern.expression.groupindex
    missed = [run for run in reading.runs if any(getattr(run, part) is None for part in parts)]
    if len(missed) == len(reading.runs):
        raise InputError(
            f"--pattern {reading.options.pattern!r} fits no run. One is at {missed[0].run_id}."
        )
    for run in missed:
        reading.remark("The pattern does not fit", run.run_id)


def _nothing_read(paths: Sequence[Path], reading: Reading) -> InputError:
    where, metric = ", ".join(map(str, paths[:3])), reading.options.metric
    if broken := reading.unreadable:
        more = f" The other {len(broken) - 1:,} cannot be read either." if broken[1:] else ""
        return InputError(broken[0].reason + more)
    # Only a few are shown, so likely returns come first, and dotted settings last.
    names = sorted(reading.offered, key=lambda n: (not re.search("(?i)reward|return", n), "." in n))
    if metric:
        return unknown("metric", metric, names, where)
    if names:
        return InputError(f"{where}: holds no returns. Give --metric: {some(names, 5)}.")
    return InputError(
        f"{where}: holds no training results. Name run folders, TensorBoard or monitor logs, "
        "or a table of algo, env, seed, step and return."
    )
