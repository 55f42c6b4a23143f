"""python -m benchmarks [SUITE...]"""

import importlib
import os
import subprocess
import sys

from benchmarks.peers import install

SUITES = [
    "evals",
    "commands",
    "calls",
    "races",
    "live",
    "tables",
    "inspect_logs",
    "training",
    "sandbox",
    "api",
    "page",
    "postgres",
    "cluster",
    "scale",
]
_INSIDE = "BENCH_ON_LOOPBACK"
_LOOPBACK_ALONE = ["unshare", "--map-root-user", "--net", "sh", "-c"]

suites = sys.argv[1:] or SUITES
if unknown := set(suites) - set(SUITES):
    sys.exit(f"Unknown suite {unknown.pop()!r}. Choose from: {', '.join(SUITES)}.")
for suite in suites:
    module = importlib.import_module(f"benchmarks.{suite}")
    peers = getattr(module, "PEERS", ())
    if peers and _INSIDE not in os.environ:
        for peer in peers:
            install(peer)
        # promptfoo reports home even with telemetry off, so peers run with loopback alone.
        inside = ['ip link set lo up && exec "$@"', "sh", sys.executable, "-m", "benchmarks", suite]
        if subprocess.run([*_LOOPBACK_ALONE, *inside], env=os.environ | {_INSIDE: "1"}).returncode:
            sys.exit(1)
    else:
        print(f"\n## {module.__doc__}\n", flush=True)
        module.main()
