"""Ranking a table of results against only loading it with pandas: whole process"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import BAKEOFF, Measure, head, medians, process, row
from benchmarks.peers import SHARED, program

PEERS = ["pandas"]


def write_results(path: Path, cases: int, variants: int = 100, fractions: bool = False) -> Path:
    """Variants of rising skill, on cases of differing difficulty."""
    random = np.random.default_rng(0)
    difficulty = random.normal(size=cases)
    with path.open("w") as file:
        file.write("variant,case,score\n")
        for variant, skill in enumerate(np.linspace(-1, 1, variants)):
            chance, luck = 1 / (1 + np.exp(difficulty - skill)), random.random(cases)
            scores = luck ** (1 / chance - 1) if fractions else (luck < chance).astype(int)
            file.writelines(
                f"variant-{variant:03},case-{case:06},{score}\n"
                for case, score in enumerate(scores.tolist())
            )
    return path


def _measured(name: str, path: Path, target: str, rounds: int = 5) -> Measure:
    load = f"import pandas; pandas.read_csv({str(path)!r})"
    jobs = {
        "ours": partial(process, [BAKEOFF, "show", path]),
        "pandas": partial(process, [program("pandas"), "-c", load]),
    }
    rows = json.loads(process([BAKEOFF, "show", path, "--format", "json"]).stdout)["rows"]
    assert all(each["rank_low"] and each["rank_high"] for each in rows)
    ours, pandas = medians(jobs, rounds).values()
    cells = (f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in (ours, pandas))
    row(name, *cells, f"{ours.seconds / pandas.seconds:.2f}x", target)
    return ours


def main() -> None:
    head("Table", "`bakeoff show`", "`pandas.read_csv`", "Ratio", "Target")
    if (real := SHARED / "data/matrices/swebench_verified.csv").exists():
        _measured("SWE-bench Verified, 134 x 500", real, "1.5x")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        _measured(
            "100 x 10,000, fractional scores", write_results(path, 10_000, fractions=True), "2x"
        )
        small = _measured("100 x 10,000", write_results(path, 10_000), "2x")
        large = _measured("100 x 100,000", write_results(path, 100_000), "", rounds=3)
    print(
        f"\nTen times the rows take {large.seconds / small.seconds:.1f}x the time and "
        f"{large.megabytes / small.megabytes:.1f}x the memory (target: at most 10x)."
    )
