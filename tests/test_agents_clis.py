"""The four built-in agents, replayed from what the real ones printed for record.py."""

import json
import sys
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price
from sandboxed import SANDBOXES, agent_eval, cells, tools  # noqa: F401

import bakeoff

FIXTURES = Path(__file__).parent / "fixtures/agents"
PROGRAMS = {"claude-code": "claude", "codex": "codex", "gemini": "gemini", "opencode": "opencode"}
BYPASSES = {
    "claude-code": "bypassPermissions",
    "codex": "--dangerously-bypass-approvals-and-sandbox",
    "gemini": "yolo",
    "opencode": "--auto",
}
_REPLAY = """#!{python} -S
import json, os, sys, time
scene = {scene!r}
if "--version" in sys.argv:
    sys.exit(print(scene["version"]))
with open("seen", "w") as file:
    json.dump({{"args": sys.argv[1:], "env": dict(os.environ), "stdin": sys.stdin.read()}}, file)
print(scene["stdout"], end="", flush=True)
time.sleep(0.05 if scene["stderr"] else 0)
print(scene["stderr"], end="", file=sys.stderr, flush=True)
time.sleep(60 if scene["code"] is None else 0)
sys.exit(scene["code"])
"""


@pytest.fixture
def replay(tools, monkeypatch):  # noqa: F811
    """Installs a stand-in for an agent, and returns the model that the scene was played with."""
    for provider in ("OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", f"made-up-key-of-{provider}")

    def install(name, title="edit", **changes):
        scene = json.loads((FIXTURES / name / f"{title}.json").read_text()) | changes
        (tools / PROGRAMS[name]).write_text(_REPLAY.format(python=sys.executable, scene=scene))
        (tools / PROGRAMS[name]).chmod(0o755)
        return scene["model"]

    return install


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_finished_run_is_read_and_checks_are_lifted_only_in_a_sandbox(name, sandbox, replay):
    model = bakeoff.Model(replay(name), price=(1, 10, 0.1, 1))
    [cell] = cells(agent_eval(name, models=[model], sandbox=sandbox), keep_workspaces=True)
    assert (cell["variant"], cell["output"]) == (f"{name}:{model.name}", "I wrote greeting.txt.")
    assert (cell["input_tokens"], cell["cache_read_tokens"], cell["output_tokens"]) == (200, 80, 40)
    assert cell["cost_usd"] == pytest.approx((120 + 8 + 400) / 1e6)
    assert "echo hello" in cell["calls"][0]["transcript"]
    seen = json.loads(Path(cell["calls"][0]["workspace"], "seen").read_text())
    assert (BYPASSES[name] in seen["args"]) == (sandbox != "none")
    assert seen["stdin"] == "Do it." and seen["env"]["HOME"] != str(Path.home())
    assert json.dumps(seen).count("made-up-key") == (name != "opencode")


def test_cost_is_the_agent_s_own_or_the_list_s_and_never_a_made_up_zero(replay):
    usage = Usage(input_tokens=200, cache_read_tokens=80, output_tokens=40)
    costs = {
        "claude-code": 984e-6,
        "codex": float(calc_price(usage, "gpt-5-mini", provider_id="openai").total_price),
        "gemini": float(calc_price(usage, "gemini-2.5-pro", provider_id="google").total_price),
        "opencode": None,
    }
    for name, cost in costs.items():
        [cell] = cells(agent_eval(name, models=[replay(name)], sandbox="none"))
        assert cell["cost_usd"] == (cost and pytest.approx(cost))


@pytest.mark.parametrize(
    ("scene", "status", "error"),
    [
        ("bad_key", "unmeasured", "the key was refused"),
        ("too_long", "failed", "prompt is too long"),
        ("overloaded", "unmeasured", "overloaded"),
        pytest.param("down", "unmeasured", "", marks=pytest.mark.slow),
    ],
)
def test_failures_and_outages_are_told_apart_whatever_the_exit_code(scene, status, error, replay):
    changes = {"code": None if scene == "down" else 0}  # "down" was stopped while it retried
    models = [replay(name, scene, **changes) for name in PROGRAMS]
    declared = agent_eval(list(PROGRAMS), models=models, sandbox="none")
    variants = [f"{name}:{model}" for name, model in zip(PROGRAMS, models, strict=True)]
    run = cells(declared, variants=variants, timeout=3 if scene == "down" else None)
    found = [(c["status"], error in c["error"], c["cost_usd"], c["input_tokens"]) for c in run]
    assert found == [(status, True, None, None)] * 4, [cell["error"] for cell in run]


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_result_is_an_error(name, replay):
    for code, status in ((0, "failed"), (2, "unmeasured")):
        model = replay(name, stdout="", stderr="unknown option", code=code)
        [cell] = cells(agent_eval(name, models=[model], sandbox="none"))
        assert (cell["status"], "unknown option" in cell["error"]) == (status, True)


def test_a_container_that_shares_the_home_folder_leaves_its_settings_alone(
    replay, tmp_path, monkeypatch
):
    (settings := tmp_path / "home/.codex/config.toml").parent.mkdir(parents=True)
    settings.write_text("mine")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home/.config"))
    declared = agent_eval("codex", models=[replay("codex")], sandbox=["/usr/bin/env"])
    [cell] = cells(declared, keep_workspaces=True)
    seen = json.loads(Path(cell["calls"][0]["workspace"], "seen").read_text())["env"]
    assert settings.read_text() == "mine"
    assert not Path(seen["HOME"]).exists() and "XDG_CONFIG_HOME" not in seen


def test_pairs_that_cannot_work_are_listed(replay, cli):
    models = ",".join([replay("claude-code"), replay("codex")])
    Path("eval.yaml").write_text(
        "cases: [{id: a}]\nprompts: {short: Go., long: Go on.}\n"
        "score: {regex: wrote}\nsandbox: none"
    )
    flags = ["--harnesses", "claude-code,codex", "--models", models, "--format", "json"]
    done = cli("run", "eval.yaml", *flags)
    assert {row["variant"] for row in json.loads(done.stdout)["rows"]} == {
        f"{pair}:{prompt}"
        for pair in ("claude-code:anthropic/claude-sonnet-4-5", "codex:openai/gpt-5-mini")
        for prompt in ("short", "long")
    }
    assert "claude-code:openai/gpt-5-mini" in done.stderr and "only anthropic" in done.stderr
    assert "codex:anthropic/claude-sonnet-4-5" in done.stderr
    with pytest.raises(bakeoff.InputError, match="opencode needs a model"):
        agent_eval("opencode", sandbox="none").run()


def test_a_new_version_is_another_variant(replay):
    calls = []
    declared = agent_eval("codex", sandbox="none", on_attempt=calls.append)
    for resume, version, count in ((False, "1.0", 1), (True, "1.0", 1), (True, "1.1", 2)):
        replay("codex", version=version)
        declared.run(resume=resume)
        assert len(calls) == count
