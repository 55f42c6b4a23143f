"""Every command at three sizes: whole process, with peak memory"""

import re
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from uuid import uuid4

import click

from bakeoff.cli import cli
from benchmarks import sizes
from benchmarks.measuring import BAKEOFF, Measure, process

# Words in capitals are those of `sizes.inputs`, and NEW is a name that has not been used.
_RUN = """
run EVAL *
show
show --by digit
show --output report.html
show --output chart.svg
compare v2 v3
cases --failures
cases --format json
runs
boards
race sevenths
export sevenths --output EXPORT
show EXPORT
gate sevenths --baseline EXPORT
import EXPORT --board new --store new.db
copy STORE new.db
prompts add support --from-eval sevenths --variant v3 *
run EVAL --dry-run
run EVAL --resume
rescore EVAL *
reset sevenths --yes *
reset sevenths --undo *
reset sevenths --yes --purge *
"""
_TABLE = """
show TABLE
show TABLE --output report.html
compare variant-001 variant-002 TABLE
cases TABLE --failures
race TABLE
gate TABLE --baseline TABLE
import TABLE --board new --store new.db
"""
_LIVE = """
show bench
show bench --since 1d
compare profile-0 profile-1 bench
cases bench
cases bench --failures
export bench --output live.jsonl
serve --port 0
record bench profile-0 --success
rate bench ID up *
route bench
route bench --key NEW
prompts list bench
prompts best bench
prompts add bench NEW --prompt 'Be brief.'
experiment status bench
experiment fraction bench 0.3
experiment history bench
reset bench --yes *
reset bench --undo *
experiment stop bench *
experiment promote bench --force *
experiment rollback bench *
experiment start bench --challenger profile-2 *
reset bench --yes --purge *
"""
_STUDY = """
training report CURVES
training report CURVES --output report.html
training leaderboard CURVES --reference REFERENCE
training leaderboard FOLDERS --pattern {algo}/{env}_{seed}
"""
_TABLES: list[sizes.Table] = [
    ("An eval of 8 variants", sizes.RUN, _RUN.strip().splitlines()),
    ("Labelled outputs", sizes.CASES, ["agreement EVAL LABELLED"]),
    ("A CSV file of results", sizes.TABLE, _TABLE.strip().splitlines()),
    ("A live board", sizes.LIVE, _LIVE.strip().splitlines()),
    ("Training runs", sizes.STUDY, _STUDY.strip().splitlines()),
    ("With no input", ["Time"], ["init", "--help"]),
]


def main() -> None:
    sizes.require_rows(_TABLES, _names(cli), lambda name, line: f"{line} ".startswith(f"{name} "))
    sizes.print_tables(_TABLES, [dict(_column(size)) for size in sizes.SIZES])


def _names(group: click.Group) -> Iterator[str]:
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from (f"{name} {each}" for each in _names(command))
        else:
            yield name


def _column(size: sizes.Size) -> Iterator[tuple[str, str]]:
    with sizes.inputs(size) as words:
        for _, columns, lines in _TABLES:
            store = words["LIVE" if columns is sizes.LIVE else "STORE"]
            for line in lines:
                took = sizes.typical(line, partial(_run, words, store), rounds=3)
                yield line, f"{took.seconds:.2f} s, {took.megabytes:.0f} MB"


def _run(words: dict[str, str], store: str, line: str) -> Measure:
    words = words | {"NEW": uuid4().hex}
    command = [str(BAKEOFF), *(words.get(word, word) for word in shlex.split(line))]
    measured = _until_first_answer if command[1] == "serve" else process
    return measured(command, {"BAKEOFF_STORE": store})


def _until_first_answer(command: list[str], env: dict[str, str]) -> Measure:
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            host = server.stdout.readline().strip().removeprefix("http://")
            with closing(HTTPConnection(host)) as connection:
                connection.request("GET", "/boards/bench")
                page = connection.getresponse().read().decode()
            seconds = time.perf_counter() - start
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            assert peak and "profile-0" in page
            return Measure(seconds, int(peak[1]) / 1024, page)
        finally:
            server.kill()
