"""A file that holds one or more runs by itself."""

from pathlib import Path

from bakeoff.readers.columns import Table
from bakeoff.readers.items import items_of
from bakeoff.readers.rows import read_columns
from bakeoff.readers.training.arrays import read_curve, read_evaluations
from bakeoff.readers.training.columns import Absent
from bakeoff.readers.training.monitor import monitored_env, read_monitors
from bakeoff.readers.training.pattern import Pattern
from bakeoff.readers.training.reading import Reading
from bakeoff.readers.training.scores import is_scores, read_document, read_scores
from bakeoff.readers.training.tables import read_table
from bakeoff.records.errors import InputError
from bakeoff.records.training import TrainingRun


def read_file(run: TrainingRun, path: Path, reading: Reading, pattern: Pattern | None) -> None:
    name = path.name.lower().removesuffix(".gz")
    if name.endswith((".npy", ".npz")):
        (read_curve if name.endswith(".npy") else read_evaluations)(run, path, reading)
        reading.runs.append(run)
    elif name.endswith(".monitor.csv"):
        run.env = run.env or monitored_env(path)
        read_monitors(run, [path], reading)
        reading.runs.append(run)
    elif not name.endswith(".json"):
        read_table(run, read_columns(path), reading, pattern)
    elif is_scores(document := read_document(path)):
        read_scores(run, document, path, reading)
    else:
        try:
            rows = list(items_of(document, path))
        except InputError:
            raise Absent(path, reading.options.metric) from None
        read_table(run, Table.of(str(path), rows), reading, pattern)
