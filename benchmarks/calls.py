"""Every public Python call at three sizes: in one process, without imports"""

import asyncio
import inspect
import json
import os
import random
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import bakeoff
from bakeoff import scorers, training
from benchmarks import sizes
from benchmarks.measuring import Measure, seconds_each

# Each row is run as it is written. An object is named after its class, which is how `main` finds
# the methods that have no row. Words in capitals are those of `sizes.inputs`.
_RUN = """
eval = bakeoff.load_eval(EVAL)
eval.run(dry_run=True)
eval.run() *
eval.run(resume=True)
bakeoff.show("sevenths")
bakeoff.show("sevenths", by="digit")
bakeoff.compare("v2", "v3", "sevenths")
bakeoff.race("sevenths")
bakeoff.export("sevenths", EXPORT)
bakeoff.export("sevenths", "export.csv")
bakeoff.export("sevenths", PARQUET)
bakeoff.show(PARQUET)
bakeoff.Board("support").register_from_eval("sevenths", "v3")
eval.rescore() *
bakeoff.gate("sevenths", "sevenths@previous")
asyncio.run(eval.run_async()) *
variants = [bakeoff.Variant.of(*each) for each in eval.variants.items()]
runner = bakeoff.Runner(eval.score)
cases = eval.load_cases()
cells = list(runner.plan(variants, cases))
outcomes = asyncio.run(runner.run(cells)) *
bakeoff.rank(outcomes)
"""
_CASES = """
bakeoff.load_cases("labelled.jsonl")
bakeoff.load_cases("labelled.json")
bakeoff.load_cases("labelled.csv")
bakeoff.load_cases("labelled.yaml")
bakeoff.agreement(eval, LABELLED)
tasks = (adapter := eval.to_benchmark_adapter()).load_tasks()
adapter.preflight()
adapter.judge(tasks[0], "0")
"""
_TABLE = """
standings = bakeoff.show(TABLE)
standings.to_dict()
standings.render()
standings.render("markdown")
standings.render("json")
standings.render("csv")
standings.render("html")
comparison = bakeoff.compare("variant-001", "variant-002", TABLE)
comparison.to_dict()
comparison.render()
bakeoff.race(TABLE)
bakeoff.gate(TABLE, TABLE)
bakeoff.import_results(TABLE, board="new") *
"""
_LIVE = """
(board := bakeoff.Board("bench", LIVE)).champion()
board.record("profile-2", success=True)
with board.track("profile-2"): pass
board.record(board.route(), success=True)
board.record(board.route(new()), success=True)
board.rate(ID, 1) *
board.standings()
board.standings(since="1d")
board.compare("profile-0", "profile-1")
board.outcomes()
board.outcomes("profile-2", limit=10)
bakeoff.export("bench", "live.jsonl", store=LIVE)
board.best()
board.next_best("profile-0")
board.variants()
board.variant("backend-concise")
board.roles()
board.register(new(), prompt="Be brief.")
board.role(new()).register_starters()
experiment_status = board.experiment()
experiment_status.to_dict()
experiment_status.render()
board.set_fraction(0.3)
board.history()
board.reset() *
board.undo_reset() *
board.stop_experiment() *
board.promote(force=True) *
board.rollback() *
board.start_experiment(challenger="profile-2") *
board.reset(purge=True) *
"""
_STUDY = """
training_report = training.report(CURVES)
training_report.to_dict(curves=True)
training_report.render()
training_report.render("html")
training.report(FOLDERS, pattern="{algo}/{env}_{seed}")
leaderboard = training.leaderboard(CURVES, reference=REFERENCE)
leaderboard.to_dict()
leaderboard.render()
leaderboard.render("html")
"""
_SCORERS = """
assert scorers.exact()(prose, {"expected": prose})
assert scorers.contains(ignore_case=True)(prose + "Paris", {"expected": "paris"})
assert scorers.regex(r"Total: (.+)", field="n")(prose + "Total: 42", {"n": "42"})
assert scorers.number()(prose + "That makes 42.", {"expected": 42})
assert scorers.choice()(prose + "The answer is B.", {"expected": "B"})
assert scorers.json_match()(document, {"expected": document})
assert passes(scorers.judge(model, "It is clear."), prose)
assert passes(scorers.python_tests("assert times_2(3) == 6"), code)
assert passes(scorers.command([python, "-"]), code)
assert asyncio.run(runner.score(prose + "0", cases[0]))[0]
"""
_NO_SIZE = """
eval.hook("setup"), eval.scoring(), eval.prompt_sources(), eval.defaults()
(variant := variants[0]).messages(cases[0]), variant.argument(cases[0])
bakeoff.Bubblewrap().launch(job)
bakeoff.Container(["env"]).launch(job)
"""
_TABLES: list[sizes.Table] = [
    (title, columns, rows.strip().splitlines())
    for title, columns, rows in (
        ("An eval of 8 variants", sizes.RUN, _RUN),
        ("Cases", sizes.CASES, _CASES),
        ("A CSV file of results", sizes.TABLE, _TABLE),
        ("A live board", sizes.LIVE, _LIVE),
        ("Training runs", sizes.STUDY, _STUDY),
        ("Scoring one output", [f"{size.outcomes:,} characters" for size in sizes.SIZES], _SCORERS),
        ("With no input", ["Time"], _NO_SIZE),
    )
]
_WORDS = "so we add the 12 apples to 3.5 more, and then a half is left over. I count $1,200 of them"


def main() -> None:
    sizes.require_rows(_TABLES, _names(bakeoff), _is_called)
    with _judge() as model:
        # The first pass pays for the imports, and is dropped.
        columns = [dict(_column(size, model)) for size in (sizes.SIZES[0], *sizes.SIZES)]
    sizes.print_tables(_TABLES, columns[1:])


def _names(module: ModuleType) -> Iterator[str]:
    """The functions and methods of docs/reference.md."""
    for name in module.__all__:
        thing = getattr(module, name)
        if isinstance(thing, ModuleType):
            yield from _names(thing)
        elif inspect.isfunction(thing):
            yield f"{module.__name__.rpartition('.')[2]}.{name}"
        elif inspect.isclass(thing) and thing is not bakeoff.Sandbox:  # which is only a protocol
            for method, body in inspect.getmembers(thing, inspect.isroutine):
                if method[0] != "_" and (getattr(body, "__module__", "") or "").startswith(
                    "bakeoff"
                ):
                    yield f"{name}.{method}"


def _is_called(name: str, line: str) -> object:
    owner, method = name.lower().replace("_", "").split(".")
    return re.search(rf"\b{owner}\b\S*( := .*)?\.{method}\(", line.lower().replace("_", ""))


def _column(size: sizes.Size, model: bakeoff.Model) -> Iterator[tuple[str, str]]:
    with (
        sizes.inputs(size) as words,
        patch.dict(os.environ, BAKEOFF_STORE=words["STORE"]),
        redirect_stderr(StringIO()),
    ):
        names = words | _outputs(size.outcomes)
        names |= {"asyncio": asyncio, "bakeoff": bakeoff, "scorers": scorers, "training": training}
        names |= {"model": model, "passes": _passes, "python": sys.executable}
        names |= {"job": bakeoff.Job(["true"], Path.cwd()), "new": lambda: uuid4().hex}
        for _, _, lines in _TABLES:
            for line in lines:
                yield line, _spelled(sizes.typical(line, partial(_run, names), rounds=5).seconds)


def _spelled(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def _run(names: dict[str, Any], line: str) -> Measure:
    code = compile(line, line, "exec")
    return Measure(seconds_each(partial(exec, code, names), rounds=1), 0, "")


def _outputs(characters: int) -> dict[str, str]:
    """Working, JSON and Python, each of about this length."""
    words = random.Random(0).choices(_WORDS.split(), k=characters)
    rows = [{"id": n, "word": word, "ok": True} for n, word in enumerate(words[: characters // 40])]
    functions = (f"def times_{n}(x):\n    return {n} * x\n\n" for n in range(characters // 40))
    prose = " ".join(words)[:characters] + ".\n"
    return {"prose": prose, "document": json.dumps(rows), "code": "".join(functions)}


def _passes(scorer: Any, output: str) -> bool:
    """For the scorers that only a run can call. Its start and end are timed with them."""
    return bakeoff.agreement(scorer, [{"output": output, "label": "pass"}]).agreement == 1


class _Judge(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"content": json.dumps({"reasoning": "It is.", "verdict": "pass"})}
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


@contextmanager
def _judge() -> Iterator[bakeoff.Model]:
    with HTTPServer(("127.0.0.1", 0), _Judge) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield bakeoff.Model("judge", base_url=f"http://127.0.0.1:{server.server_port}/v1")
        server.shutdown()
