"""An installed bakeoff, and the examples, work outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import ROOT

pytestmark = pytest.mark.slow


def call(*command):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_starter_eval(source, tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if source == "wheel":
        call(*pip, "wheel", "--no-deps", copy)
        [target] = Path().glob("bakeoff-*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "--message=copy"]):
            call(*git, *step)
        target = f"git+{copy.as_uri()}"
    call(sys.executable, "-m", "venv", "--without-pip", "env")
    call(*pip, "--python", "env/bin/python", "install", "--no-compile", target)
    shutil.rmtree(copy)
    call("env/bin/bakeoff", "init")
    verdict = json.loads(call("env/bin/bakeoff", "run", "eval.py", "--format", "json"))["verdict"]
    assert verdict["variant"] == "spelling-rules"
    packages = sysconfig.get_path("purelib", "venv", {"base": "env"})
    assert Path(packages, "bakeoff/py.typed").exists()


def test_the_demo_ranks_real_functions(cli):
    done = cli("run", ROOT / "examples/demo/eval.py", "--limit", 60, "--format", "json")
    rows = json.loads(done.stdout)["rows"]
    assert (len(rows), rows[-1]["variant"]) == (4, "same-start")
    assert not any(row["failed"] for row in rows)


def test_the_local_models_example_runs_its_matrix(cli, server, monkeypatch):
    monkeypatch.setenv("LOCAL_MODELS_URL", server.url)
    cli("run", ROOT / "examples/local_models/eval.py")
    assert len({(asked.model, asked.prompt) for asked in server.asked}) == 2 * 2 * 50
