"""JSON that maps each game to its final scores, one for each run."""

import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.readers.files import read_text
from bakeoff.readers.json_file import parse_json
from bakeoff.readers.training.columns import Absent
from bakeoff.readers.training.reading import Reading
from bakeoff.readers.values import numbers
from bakeoff.records.errors import InputError
from bakeoff.records.training import TrainingRun

_NUMBER = re.compile(r"-?([\d.]+(e[-+]?\d+)?|nan|inf)")


def read_document(path: Path) -> Any:
    return parse_json(read_text(path), path, 1, "Correct it, or move it out of the runs.")


def is_scores(document: Any) -> bool:
    if not isinstance(document, dict) or not all(type(v) is list for v in document.values()):
        return False
    scores = [score for own in document.values() for score in own]
    is_flat = not any(isinstance(score, list | dict) for score in scores)
    return is_flat and any(_NUMBER.fullmatch(str(score)) for score in scores)


def scores_of(document: dict[str, list[Any]], path: Path) -> dict[str, list[float | None]]:
    return {
        game: numbers(cells, [f"item {n + 1}" for n in range(len(cells))], str(path), game)
        for game, cells in document.items()
    }


def read_scores(file: TrainingRun, document: Any, path: Path, reading: Reading) -> None:
    """The file names the algorithm, and a score's place in its list stands for the seed."""
    if reading.options.metric:
        raise Absent(path, reading.options.metric)
    file = replace(file, algo=file.algo or file.name, source="scores", metric="score")
    for game, scores in scores_of(document, path).items():
        for place, score in enumerate(scores):
            run = replace(file, run_id=f"{file.run_id}#{game}/{place}", env=game, seed=place)
            try:
                if score is not None:
                    reading.set_final(run, score, f"{path} ({game}/{place})")
                reading.runs.append(run)
            except InputError as error:
                reading.refuse(run, error)
