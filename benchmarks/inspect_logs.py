"""Inspect's logs, read by bakeoff and by Inspect: whole process"""

import json
import math
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import BAKEOFF, head, medians, process, row
from benchmarks.peers import SHARED, program

PEERS = ["inspect"]
_CASES = 1_000
# Each prints the mean score of every log in a folder, from its samples.
_READER = """
import sys
from pathlib import Path
from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries
from inspect_ai.scorer import value_to_float

number = value_to_float()
for path in Path(sys.argv[1]).iterdir():
    scores = [number(next(iter(sample.scores.values())).value) for sample in {samples}]
    print(sum(scores) / len(scores))
"""
_WAYS = {
    "`read_eval_log`": "read_eval_log(str(path)).samples",
    "`read_eval_log_sample_summaries`": "read_eval_log_sample_summaries(str(path))",
}


def main() -> None:
    public, python = SHARED / "data/public/inspect", program("inspect")
    head("Logs", "`bakeoff show`", *_WAYS)
    _compare("3 `.eval`, 150 samples", public / "three_models_5_epochs")
    with tempfile.TemporaryDirectory() as folder:
        packed, plain = Path(folder, "eval"), Path(folder, "json")
        process([python, SHARED / "bench/run_inspect.py", "--cases", _CASES, "--out", packed])
        _compare(f"2 `.eval`, {2 * _CASES:,} samples", packed)
        convert = ["log", "convert", packed, "--to", "json", "--output-dir", plain]
        process([python, "-m", "inspect_ai._cli.main", *convert])
        _compare(f"2 `.json`, {2 * _CASES:,} samples", plain)


def _compare(title: str, folder: Path) -> None:
    commands = {"bakeoff": [BAKEOFF, "show", folder, "--format", "json"]} | {
        way: [program("inspect"), "-c", _READER.format(samples=samples), folder]
        for way, samples in _WAYS.items()
    }
    ours, *theirs = medians({name: partial(process, c) for name, c in commands.items()}).values()
    scores = sorted(each["score"] for each in json.loads(ours.stdout)["rows"])
    for other in theirs:
        pairs = zip(scores, sorted(map(float, other.stdout.split())), strict=True)
        assert all(math.isclose(*pair) for pair in pairs), (scores, other.stdout)
    row(
        title,
        f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB",
        *(
            f"{m.seconds:.2f} s ({m.seconds / ours.seconds:.1f}x), {m.megabytes:.0f} MB"
            for m in theirs
        ),
    )
