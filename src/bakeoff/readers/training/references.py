"""What runs are held against: random and human scores, and a benchmark's manifest."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.readers.training.columns import IDENTITY, find
from bakeoff.readers.training.metadata import Normalization, checked, converted
from bakeoff.readers.training.scores import is_scores, read_document, scores_of
from bakeoff.readers.yaml_file import read_yaml
from bakeoff.records.errors import InputError
from bakeoff.records.training import Manifest, Reference

REFERENCE_FILES = ("random.json", "human.json")
_COLUMNS = (IDENTITY["env"], ["random", "random_score"], ["human", "human_score"])


class _Named(msgspec.Struct):
    name: str | int | float


class _Manifest(msgspec.Struct):
    presets: list[_Named | str]
    suite: str | None = None
    protocol: _Named | str | None = None
    score_normalization: Normalization | None = None
    best_metric: str | None = None
    best_metric_mode: str | None = None


def read_manifest(path: Path) -> Manifest:
    found = converted(read_yaml(path), _Manifest, path)
    normalization = found.score_normalization or Normalization()
    return Manifest(
        found.suite,
        _name(found.protocol) if found.protocol else None,
        frozenset(map(_name, found.presets)),
        normalization.reference(path),
        normalization.game,
        found.best_metric,
        found.best_metric_mode,
    )


def read_references(source: Any) -> dict[str, Reference]:
    """From a table, a folder with RANDOM.json and HUMAN.json, or `{env: (random, human)}`."""
    if isinstance(source, Mapping):
        pairs = converted(source, dict[str, tuple[float, float]], Path("reference"))
        return {env: checked(Reference(*pair), env) for env, pair in pairs.items()}
    path = Path(str(source))
    return _from_folder(path) if path.is_dir() else _from_table(path)


def _from_table(path: Path) -> dict[str, Reference]:
    from bakeoff.readers.rows import read_columns
    from bakeoff.readers.training.cells import names_of, numbers_of

    table = read_columns(path)
    env, *ends = (find(known, table.columns) or "" for known in _COLUMNS)
    if not (env and all(ends) and table.size):
        raise InputError(f"{path}: reference scores need rows under env, random and human.")
    rows = zip(names_of(table, env), *(numbers_of(table, end) for end in ends), strict=True)
    found: dict[str, Reference] = {}
    for row, (name, random, human) in enumerate(rows):
        if random is None or human is None:
            continue
        place, reference = table.place(row), Reference(random, human)
        if name is None:
            raise InputError(f"{place}: has no {env}. Fill it in, or delete the row.")
        if found.setdefault(name, checked(reference, place)) != reference:
            raise InputError(f"{place}: gives {name} other scores again. Keep one row.")
    return found


def _from_folder(folder: Path) -> dict[str, Reference]:
    files = {path.name.lower(): path for path in folder.glob("*.[jJ][sS][oO][nN]")}
    if not files.keys() >= set(REFERENCE_FILES):
        raise InputError(f"{folder}: lacks RANDOM.json or HUMAN.json. Name a table of scores.")
    randoms, humans = (_one_score_each(files[name]) for name in REFERENCE_FILES)
    return {
        game: checked(Reference(randoms[game], humans[game]), f"{folder} ({game})")
        for game in randoms
        if game in humans
    }


def _one_score_each(path: Path) -> dict[str, float]:
    document = read_document(path)
    if isinstance(document, dict):
        document = {game: s if isinstance(s, list) else [s] for game, s in document.items()}
    if not is_scores(document) or any(len(scores) != 1 for scores in document.values()):
        raise InputError(f"{path}: must map each game to one score.")
    return {game: score for game, [score] in scores_of(document, path).items() if score is not None}


def _name(named: _Named | str) -> str:
    return named if isinstance(named, str) else str(named.name)
