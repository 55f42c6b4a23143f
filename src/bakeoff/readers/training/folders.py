"""One run's folder, read from the best of its sources."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from bakeoff.readers.training import metadata
from bakeoff.readers.training.columns import Absent
from bakeoff.readers.training.finding import EVALUATIONS, EVENTS, METADATA, MONITOR, Place
from bakeoff.readers.training.reading import Reading
from bakeoff.records.errors import InputError
from bakeoff.records.training import TrainingRun

_PREFERENCE = (EVALUATIONS, METADATA, EVENTS, MONITOR)


def read_folder(run: TrainingRun, place: Place, reading: Reading) -> TrainingRun | None:
    """The run, if it is one, evaluated or not. `run` itself gains only its identity."""
    files, recorded = place.files, None
    if METADATA in files:
        recorded = metadata.read_metadata(files[METADATA][0])
        metadata.identify(run, recorded, files[METADATA][0], reading)
    if MONITOR in files and not run.env:
        from bakeoff.readers.training.monitor import monitored_env

        # If the monitor files are what is read, their faults are reported then.
        with suppress(InputError):
            run.env = monitored_env(Path(files[MONITOR][0]))
    names: list[str] = []
    fallback = None
    for source in filter(files.__contains__, _PREFERENCE):
        found = replace(run, source=source)
        try:
            if source != METADATA:
                _read(found, source, sorted(map(Path, files[source])), reading)
            elif recorded:
                metadata.measure(found, recorded, files[METADATA][0], reading)
                if not found.is_measured:
                    names += recorded.latest_metrics or ()
        except Absent as absent:
            names += absent.names
            continue
        # TensorBoard's training return is a sample of what the monitor files hold in full.
        is_sample = source == EVENTS and found.return_kind == "training"
        if found.is_measured and not is_sample:
            return found
        if is_sample or not fallback:
            fallback = found
    reading.offered.update(dict.fromkeys(names))
    is_run = fallback and (fallback.source != METADATA or run.algo or run.env)
    return fallback if is_run else None


def _read(run: TrainingRun, source: str, paths: list[Path], reading: Reading) -> None:
    if source == EVALUATIONS:
        from bakeoff.readers.training.arrays import read_evaluations

        read_evaluations(run, paths[0], reading)
    elif source == EVENTS:
        from bakeoff.readers.training.events import read_events

        read_events(run, paths, reading)
    else:
        from bakeoff.readers.training.monitor import read_monitors

        read_monitors(run, paths, reading)
