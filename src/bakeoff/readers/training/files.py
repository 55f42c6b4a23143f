"""A file that holds one or more runs by itself."""

from pathlib import Path

from bakeoff.readers.columns import Table
from bakeoff.readers.items import items_of
from bakeoff.readers.rows import read_columns
from bakeoff.readers.training.arrays import read_curve, read_evaluations
from bakeoff.readers.training.columns import Absent, metric_among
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
    else:
        _read_json(run, path, reading, pattern)


def _read_json(run: TrainingRun, path: Path, reading: Reading, pattern: Pattern | None) -> None:
    document, metric = read_document(path), reading.options.metric
    if is_scores(document):
        if not metric_among(document, metric):
            read_scores(run, document, path, reading)
            return
        # These lists are a table's columns, and not games.
        if len(set(map(len, document.values()))) > 1:
            raise InputError(f"{path}: its lists differ in length. Give each a value per step.")
        rows = zip(*document.values(), strict=True)
        document = [dict(zip(document, row, strict=True)) for row in rows]
    try:
        items = list(items_of(document, path))
    except InputError:
        raise Absent(path, metric) from None
    read_table(run, Table.of(str(path), items), reading, pattern)
