"""Reading a stored run, and going back to it: whole process, 8 variants"""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import BAKEOFF, head, medians, process, row

_SIZES = (25, 2_500, 25_000)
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
_COMMANDS = [
    "show",
    "show --by digit",
    "compare v2 v3",
    "cases --failures",
    "runs",
    "boards",
    "race sevenths",
    "show --output report.html",
    "export sevenths --output FILE",
    "gate sevenths --baseline FILE",
    "import FILE --board new --store new.db",
    "copy STORE new.db",
    "run EVAL --dry-run",
    "run EVAL --resume",
    "rescore EVAL",
]


def main() -> None:
    columns = []
    for cases in _SIZES:
        with tempfile.TemporaryDirectory() as folder:
            file, env = Path(folder, "eval.py"), {"BAKEOFF_STORE": f"{folder}/store.db"}
            file.write_text(_EVAL.format(cases=cases))
            took = {"run EVAL": process([BAKEOFF, "run", file], env)}
            paths = {"EVAL": file, "FILE": f"{folder}/all.jsonl", "STORE": env["BAKEOFF_STORE"]}
            for command in _COMMANDS:
                words = [BAKEOFF, *(paths.get(word, word) for word in command.split())]
                took |= medians({command: partial(process, words, env)})
            columns.append(took)
    head("Command", *(f"{8 * cases:,} cells" for cases in _SIZES))
    for command in columns[0]:
        cells = (f"{c[command].seconds:.2f} s, {c[command].megabytes:.0f} MB" for c in columns)
        row(f"`{command}`", *cells)
