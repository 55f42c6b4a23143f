"""Training runs: bootstrap intervals, and a leaderboard of many folders"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import BAKEOFF, Measure, head, medians, process, row
from benchmarks.peers import SHARED, program

PEERS = ("rliable", "axiomrl")

_RESAMPLES, _FOLDERS = 10_000, 10_000
# Each prints the seconds that it took, without its imports, and the ends of its four intervals.
_TIMED = """
import json, sys, time
import numpy as np
{imports}
def load(name):
    with open(f"{{sys.argv[1]}}/{{name}}.json") as file:
        return np.array([scores for _, scores in sorted(json.load(file).items())])
games = (load(sys.argv[2]) - load("RANDOM")) / (load("HUMAN") - load("RANDOM"))
start = time.perf_counter()
{work}
print(json.dumps([time.perf_counter() - start, ends.ravel().tolist()]))
"""
_OURS = _TIMED.format(
    imports="from bakeoff.stats.aggregates import aggregates, bootstrap",
    work=f"aggregates(games); ends = np.quantile(bootstrap(games, {_RESAMPLES}), [.025, .975], 1)",
)
_RLIABLE = _TIMED.format(
    imports="from rliable import library, metrics as m",
    work="fs = m.aggregate_iqm, m.aggregate_mean, m.aggregate_median, m.aggregate_optimality_gap\n"
    "ends = library.get_interval_estimates("
    f"{{0: games.T}}, lambda x: np.array([f(x) for f in fs]), reps={_RESAMPLES})[1][0]",
)
_PARSING = """
import json, pathlib, sys
for file in pathlib.Path(sys.argv[1]).rglob("metadata.json"):
    json.loads(file.read_text())
"""


def main() -> None:
    _intervals()
    print()
    _folders()


def _intervals() -> None:
    def inside(python: Path | str, code: str, algo: str) -> Measure:
        done = process([python, "-c", code, SHARED / "data/public/rl/atari100k", algo])
        return done._replace(seconds=json.loads(done.stdout)[0])

    head(f"4 aggregates, {_RESAMPLES:,} resamples", "bakeoff", "rliable", "Faster", "Ends differ")
    for algo, seeds in (("IRIS", 5), ("SPR", 100)):
        jobs = {
            "ours": partial(inside, sys.executable, _OURS, algo),
            "theirs": partial(inside, program("rliable"), _RLIABLE, algo),
        }
        ours, theirs = medians(jobs).values()
        ends = zip(*(json.loads(each.stdout)[1] for each in (ours, theirs)), strict=True)
        row(
            f"{seeds} seeds × 26 games",
            f"{ours.seconds:.3f} s",
            f"{theirs.seconds:.2f} s",
            f"{theirs.seconds / ours.seconds:.0f}×",
            f"≤ {max(abs(a - b) for a, b in ends):.4f}",
        )


def _folders() -> None:
    with tempfile.TemporaryDirectory() as folder:
        maker = SHARED / "data/synthetic/make_data.py"
        subprocess.run([sys.executable, maker, "zoo", folder, "7", str(_FOLDERS)], check=True)
        runs, manifest = Path(folder, "runs"), ["--manifest", Path(folder, "manifest.yaml")]
        axiomrl = [program("axiomrl"), "-m", "axiomrl.zoo.app", "--format", "leaderboard"]
        commands = {
            "bakeoff": [BAKEOFF, "training", "leaderboard", runs, *manifest],
            "axiomrl": [*axiomrl, "--runs-dir", runs, *manifest],
            "Parsing the files alone": [sys.executable, "-c", _PARSING, runs],
        }
        took = medians({name: partial(process, words) for name, words in commands.items()}, 9)
    head(f"Leaderboard of {_FOLDERS:,} folders", "Whole process", "Against axiomrl", "Memory")
    for name, each in took.items():
        ratio = each.seconds / took["axiomrl"].seconds
        row(name, f"{each.seconds:.2f} s", f"{ratio:.2f}×", f"{each.megabytes:.0f} MB")
