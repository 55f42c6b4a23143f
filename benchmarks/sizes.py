"""Inputs at a small size, a usual size and ten times that, and tables with a column for each."""

import csv
import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bakeoff.live.board import one_commit
from benchmarks.live import Subject
from benchmarks.measuring import Measure, head, row
from benchmarks.tables import write_results


class Size(NamedTuple):
    """Every input has this many `outcomes`. A file's are spread over `variants`, and a study's are
    the evaluations of algorithms × environments × seeds × steps."""

    outcomes: int
    variants: int
    study: tuple[int, int, int, int]


SIZES = (
    Size(200, 4, (2, 1, 5, 20)),
    Size(20_000, 40, (4, 10, 5, 100)),
    Size(200_000, 400, (8, 25, 10, 100)),
)
RUN = [f"{size.outcomes:,} cells" for size in SIZES]
CASES = [f"{size.outcomes // 8:,} cases" for size in SIZES]
TABLE = [f"{size.variants} variants × {size.outcomes // size.variants} cases" for size in SIZES]
LIVE = [f"{size.outcomes:,} outcomes" for size in SIZES]
STUDY = [f"{size.outcomes // size.study[-1]:,} runs × {size.study[-1]} steps" for size in SIZES]

# A table's title, its columns' names, and its rows in the order in which they are run.
Table = tuple[str, Sequence[str], Sequence[str]]
# It ends a row that changes what it works on, and so can be run only once.
ONCE = " *"
_ENOUGH_SECONDS = 1.5
_EVAL = """
import bakeoff

def rounding(places):
    async def variant(case):
        return f"It comes to about {{round(case['x'] / 7, places)}}, I think."
    return variant

sevenths = bakeoff.Eval(
    "sevenths",
    cases=[{{"x": x, "answer": x / 7, "digit": x % 10}} for x in range({cases})],
    variants={{f"v{{places}}": rounding(places) for places in range(8)}},
    score=bakeoff.scorers.number("answer", abs_tol=0.003),
)
"""


@contextmanager
def inputs(size: Size) -> Iterator[dict[str, str]]:
    """Makes them in a new working folder, and gives the words that stand for them in a row."""
    with tempfile.TemporaryDirectory() as name, chdir(name):
        folder, cases = Path(name), size.outcomes // 8
        (folder / "eval.py").write_text(_EVAL.format(cases=cases))
        write_results(folder / "results.csv", size.outcomes // size.variants, size.variants)
        _write_labelled(folder, cases)
        _write_study(folder, *size.study)
        subject = Subject(folder / "live")
        subject.board.role("backend").register_starters()
        with one_commit(subject.board, wait=True):
            subject.fill(size.outcomes)
        files = {
            "EVAL": "eval.py",
            "STORE": "store.db",
            "EXPORT": "export.jsonl",
            "PARQUET": "export.parquet",
            "LABELLED": "labelled.jsonl",
            "TABLE": "results.csv",
            "LIVE": subject.store,
            "CURVES": "curves.csv",
            "FOLDERS": "runs",
            "REFERENCE": "reference.csv",
        }
        paths = {word: str(folder / file) for word, file in files.items()}
        yield paths | {"ID": subject.board.outcomes(limit=1)[0].id}


def _write_labelled(folder: Path, count: int) -> None:
    """The same labelled outputs in each format. One label in ten is at odds with the scorer."""
    luck = np.random.default_rng(0).random(count).tolist()
    rows = [
        {
            "question": f"{x} apples are shared among seven people. How many does each get?",
            "answer": x / 7,
            "output": f"It comes to about {x / 7:.3f}, I think.",
            "label": "pass" if luck[x] < 0.9 else "fail",
        }
        for x in range(count)
    ]
    (folder / "labelled.json").write_text(json.dumps(rows))
    (folder / "labelled.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))
    items = ("\n  ".join(f"{name}: {value}" for name, value in each.items()) for each in rows)
    (folder / "labelled.yaml").write_text("".join(f"- {item}\n" for item in items))
    _write_csv(folder / "labelled.csv", rows[0], (each.values() for each in rows))


def _write_study(folder: Path, algos: int, envs: int, seeds: int, evaluations: int) -> None:
    """Noisy learning curves, both as one table and as Stable-Baselines3's folders."""
    random, rows = np.random.default_rng(0), []
    steps = 10_000 * np.arange(1, evaluations + 1)
    for algo, env, seed in product(range(algos), range(envs), range(seeds)):
        curve = random.normal(2000 + 100 * algo, 300) * (1 - np.exp(-3 * steps / steps[-1]))
        episodes = random.normal(curve[:, None], 200, (evaluations, 5))
        run = folder / f"runs/algo{algo}/env{env}_{seed}"
        run.mkdir(parents=True)
        np.savez(run / "evaluations.npz", timesteps=steps, results=episodes)
        points = zip(steps.tolist(), episodes.mean(1).tolist(), strict=True)
        rows += [(f"algo{algo}", f"env{env}", seed, *point) for point in points]
    _write_csv(folder / "curves.csv", ("algo", "env", "seed", "step", "return"), rows)
    scores = ((f"env{env}", 20, 3000) for env in range(envs))
    _write_csv(folder / "reference.csv", ("env", "random", "human"), scores)


def _write_csv(path: Path, names: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([names, *rows])


def typical(line: str, job: Callable[[str], Measure], rounds: int) -> Measure:
    """The middle of so many runs of a row, or of fewer once they have taken long enough."""
    taken = [job(line.removesuffix(ONCE))]
    while len(taken) < rounds and not line.endswith(ONCE):
        if sum(each.seconds for each in taken) > _ENOUGH_SECONDS:
            break
        taken.append(job(line))
    return statistics.median_low(taken)


def require_rows(tables: Iterable[Table], names: Iterable[str], has: Callable[..., object]) -> None:
    lines = [line for _, _, rows in tables for line in rows]
    if missing := [name for name in names if not any(has(name, line) for line in lines)]:
        sys.exit(f"Nothing times {', '.join(missing)}. Add a row to this suite.")


def print_tables(tables: Iterable[Table], columns: Sequence[Mapping[str, str]]) -> None:
    for title, names, lines in tables:
        head(title, *names)
        for line in lines:
            code = f"`{line.removesuffix(ONCE)}`{' †' * line.endswith(ONCE)}"
            row(code, *(column[line] for column in columns[: len(names)]))
        print()
    print("† Timed once, since it changes what it works on.")
