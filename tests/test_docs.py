"""The code in the docs runs, each page from top to bottom in an empty folder.

Python blocks share a namespace. A block with `title="NAME"` is saved as that file. In shell blocks,
each `bakeoff` command is run.
"""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)


def program_of(page):
    steps = []
    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        if title:
            steps.append(f"__import__('pathlib').Path({title!r}).write_text({code!r}, 'utf-8')")
        elif language == "python":
            steps.append(code)
        elif language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            script = "\n".join(line for line in lines if re.match(r"(\w+=\$\()?bakeoff ", line))
            if script:
                steps.append(f"__import__('subprocess').run(['sh', '-ec', {script!r}], check=True)")
    return "\n".join(steps)


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(program_of, PAGES)], ids=lambda page: page.name)
def test_the_code_runs(page, server, monkeypatch):
    def echo(asked):
        if asked.path.endswith("/messages"):
            usage = {"input_tokens": 10, "output_tokens": 2}
            return {"content": [{"type": "text", "text": asked.prompt}], "usage": usage}
        return asked.prompt

    server.answer = echo
    for provider in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER", "OLLAMA", "VLLM", "LLAMACPP"):
        monkeypatch.setenv(f"{provider}_BASE_URL", server.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("page.py").write_text(program_of(page), "utf-8")
    done = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_that_of_today_s_source():
    written = runpy.run_path(ROOT / ".ci/reference.py")["page"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == written, "run `make reference`"
