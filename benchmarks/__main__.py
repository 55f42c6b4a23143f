"""python -m benchmarks [SUITE...]"""

import importlib
import os
import subprocess
import sys

from benchmarks.peers import install

SUITES = [
    "evals",
    "reading",
    "live",
    "races",
    "inspect_logs",
    "training",
    "tables",
    "sandbox",
    "page",
]
_INSIDE = "BENCH_ON_LOOPBACK"

suites = sys.argv[1:] or SUITES
if unknown := set(suites) - set(SUITES):
    sys.exit(f"Unknown suite {unknown.pop()!r}. Choose from: {', '.join(SUITES)}.")
modules = [importlib.import_module(f"benchmarks.{suite}") for suite in suites]
if _INSIDE not in os.environ:
    for module in modules:
        for peer in getattr(module, "PEERS", ()):
            install(peer)
    # promptfoo reports home even with telemetry off, so everything runs with loopback alone.
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"']
    command = [*isolated, "sh", sys.executable, "-m", "benchmarks", *suites]
    sys.exit(subprocess.run(command, env=os.environ | {_INSIDE: "1"}).returncode)
for module in modules:
    print(f"\n## {module.__doc__}\n", flush=True)
    module.main()
