"""The tools that bakeoff is timed against, each in an environment of its own."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
FOLDER = Path(os.environ.get("BENCH_PEERS", ROOT / ".venv-peers"))

_PACKAGES = {
    "axiomrl": ["--no-deps", "axiomrl==1.0.3", "pyyaml"],
    "rliable": ["rliable==1.2.0", "pandas<3"],
    "bare-loop": ["aiohttp"],
    "pandas": ["pandas==3.1.2"],
    "pydantic-evals": ["pydantic-evals==2.85.0", "pydantic-ai-slim[openai]==2.85.0"],
    "inspect": ["inspect-ai==0.3.299", "openai"],
}


def program(peer: str, name: str = "python") -> Path:
    return FOLDER / peer / ("node_modules/.bin" if peer == "promptfoo" else "bin") / name


def install(peer: str) -> None:
    done = FOLDER / peer / "installed"
    if done.exists():
        return
    if peer == "promptfoo":
        command = [
            "npm",
            "install",
            "--ignore-scripts",
            "--prefix",
            done.parent,
            "promptfoo@0.126.0",
        ]
    else:
        subprocess.run([sys.executable, "-m", "venv", done.parent], check=True)
        command = [program(peer, "pip"), "install", "--quiet", *_PACKAGES[peer]]
    subprocess.run(command, check=True)
    done.touch()
