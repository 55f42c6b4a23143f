"""The HTTP API: 32 connections on loopback, beside an empty endpoint of the same server"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import bakeoff
from benchmarks.measuring import BAKEOFF, head, row

_CONNECTIONS, _SECONDS, _ROUNDS = 32, 2, 5
_TARGET = 1 / 3
_OUTCOME = '"success": true, "latency_ms": 840, "input_tokens": 1200, "output_tokens": 300'
# A title, a path, and a body in which %d is a number that no other request has.
_LOADS = [
    ("Empty (`/health`)", "/health", None),
    ("`route`", "/api/boards/bench/route", "{}"),
    ("`route`, each with a new key", "/api/boards/bench/route", '{"key": "user-%d"}'),
    ("`route`, by Thompson sampling", "/api/boards/bench/route?role=backend", "{}"),
    ("OFREP", "/ofrep/v1/evaluate/flags/bench", '{"context": {"targetingKey": "user-%d"}}'),
    ("`record`", "/api/boards/bench/record", f'{{"variant": "a", "id": "o-%d", {_OUTCOME}}}'),
]
_SCRIPT = """
local number = {first}
local headers = {{["Content-Type"] = "application/json"}}
function request()
  number = number + 1
  return wrk.format("POST", nil, headers, ('{body}'):format(number))
end
"""


def main() -> None:
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk: apt-get install wrk")
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store.db")
        board = bakeoff.Board("bench", store)
        board.start_experiment("a", "b", fraction=0.5, threshold=1e-6)
        board.role("backend").register_starters()
        command = [str(BAKEOFF), "serve", "--port", "0", "--store", str(store)]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                rounds, acknowledged = _take_turns(server.stdout.readline().strip(), Path(folder))
            finally:
                server.kill()
        stored = sum(each.outcomes for each in board.standings().rows)
    head("Endpoint", "Requests a second", "Against empty", "At least a third")
    for place, (title, _, _) in enumerate(_LOADS):
        rate = statistics.median(rates[place] for rates in rounds)
        share = statistics.median(rates[place] / rates[0] for rates in rounds)
        row(title, f"{rate:,.0f}", f"{share:.2f}×", "yes" if share >= _TARGET else "NO")
    print(f"\nAfter kill -9: {acknowledged:,} outcomes acknowledged, {stored:,} stored.")
    if stored < acknowledged:
        sys.exit("Acknowledged outcomes were lost.")


def _take_turns(url: str, folder: Path) -> tuple[list[list[float]], int]:
    """Each round's rates, and how many outcomes were acknowledged in all."""
    rounds, acknowledged = [], 0
    for turn in range(_ROUNDS):
        rates = []
        for place, (_, path, body) in enumerate(_LOADS):
            script = folder / "load.lua"
            first = (turn * len(_LOADS) + place) * 10**7
            script.write_text(_SCRIPT.format(first=first, body=body) if body else "")
            answered, rate = _load(url + path, script)
            acknowledged += answered if path.endswith("/record") else 0
            rates.append(rate)
        rounds.append(rates)
    return rounds, acknowledged


def _load(url: str, script: Path) -> tuple[int, float]:
    command = ["wrk", "-t1", f"-c{_CONNECTIONS}", f"-d{_SECONDS}s", "-s", str(script), url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    figures = re.search(r"(\d+) requests in.*Requests/sec: +([\d.]+)", report, re.S)
    if not figures or "Non-2xx" in report or "Socket errors" in report:
        sys.exit(f"Some requests failed:\n{report}")
    return int(figures[1]), float(figures[2])
