"""A key goes to its provider's address, and appears nowhere else."""

import json
import os
import uuid
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import pytest
from model_server import ModelServer
from test_backends import local, message, run

import bakeoff
from bakeoff import Model


@pytest.fixture
def key():
    """New each time, since a process goes on hiding every key that it has seen."""
    return f"sk-{uuid.uuid4().hex}"


def everything(ran):
    """What a run returned, and every file that it left."""
    files = [path.read_bytes() for path in Path(".bakeoff").rglob("*") if path.is_file()]
    seen = [(attempt.raw, attempt.error) for attempt in ran.attempts]
    return f"{ran.standings.to_dict()} {seen} {b' '.join(files).decode('latin-1')}"


def test_each_provider_gets_its_own_key_alone(server, monkeypatch, key):
    names = ("openai", "anthropic", "gemini", "openrouter")
    for name in (*names, "ollama"):
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
    for name in names:
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f" {key}-{name}\n")
    server.answer = lambda asked: message("q0") if asked.model == "anthropic" else "q0"
    run(*(f"{name}/{name}" for name in (*names, "ollama")))
    sent = {a.model: [v.split()[-1] for v in a.headers.values() if key in v] for a in server.asked}
    assert sent == {name: [f"{key}-{name}"] for name in names} | {"ollama": []}


@pytest.mark.parametrize("name", ["m", "openai/m", "anthropic/m"])
def test_an_explicit_address_gets_no_key_unless_one_is_named(server, monkeypatch, key, name):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(variable, key)
    monkeypatch.setenv("GATEWAY", "gateway-0001")
    server.answer = lambda asked: message("q0") if "anthropic" in name else "q0"
    run(local(server, name))
    run(local(server, name, api_key_env="GATEWAY"))
    without, named = (asked.headers for asked in server.asked)
    assert not {"authorization", "x-api-key"} & without.keys()
    assert "gateway-0001" in str(named)
    assert key not in str(named)


def test_a_redirect_takes_the_key_nowhere(server, monkeypatch, key):
    monkeypatch.setenv("GATEWAY", key)
    with ModelServer() as other:
        server.answer = lambda asked: (307, b"", {"location": other.url})
        assert run(local(server, api_key_env="GATEWAY")).row.unmeasured == 1
    assert other.asked == []


@pytest.mark.parametrize(
    ("value", "said"), [("", "needs a key: set GATEWAY"), ("sk-one\nsk-two", "line break")]
)
def test_an_unusable_key_is_refused_before_any_call(server, monkeypatch, value, said):
    monkeypatch.setenv("GATEWAY", value)
    with pytest.raises(bakeoff.InputError, match=said) as raised:
        run(local(server, api_key_env="GATEWAY"))
    assert "sk-" not in str(raised.value)
    assert server.asked == []


@pytest.mark.parametrize("tail", ["", '/+="\\'])
@pytest.mark.parametrize(
    "echo",
    [
        lambda key: f"Your key is {key}",
        lambda key: (401, {"error": {"message": "x" * 270 + key}}, {}),
        lambda key: (500, {"unusual": [key]}, {}),
        lambda key: (400, f"see /?key={quote(key, safe='')}".encode(), {}),
        lambda key: (200, json.dumps([key, key]).replace("/", "\\/").encode(), {}),
        lambda key: {"model": key, "choices": [{"message": {"refusal": key, "reasoning": key}}]},
    ],
)
def test_a_key_that_a_server_echoes_is_hidden(server, monkeypatch, caplog, key, echo, tail):
    monkeypatch.setenv("GATEWAY", key + tail)
    server.answer = lambda asked: echo(key + tail)
    seen = everything(run(local(server, api_key_env="GATEWAY"))) + caplog.text
    assert "[redacted]" in seen
    assert key[:20] not in seen


@pytest.mark.parametrize("url", ["//me:{}@{}", "//{}@{}", "//{1}?api-key={0}+x"])
def test_credentials_in_a_base_url_are_hidden(server, key, url):
    server.answer = lambda asked: (400, f"{asked.headers} {asked.path}".encode(), {})
    address = "http:" + url.format(key, server.url.removeprefix("http://"))
    seen = everything(run(Model("m", base_url=address)))
    assert len(server.asked) == 1
    for secret in (key, b64encode(f"me:{key}".encode()), b64encode(f"{key}:".encode())):
        assert os.fsdecode(secret) not in seen


@pytest.mark.parametrize("variable", ["ANY_API_KEY", "AZURE_OPENAI_KEY", "HUB_TOKEN"])
def test_a_key_that_setup_loads_for_a_function_is_hidden(monkeypatch, key, variable):
    def function(case):
        raise ValueError(f"bad key {os.environ[variable]}")

    ran = run(variants={"f": function}, setup=lambda: monkeypatch.setenv(variable, key))
    assert "bad key [redacted]" in ran.notes
    assert key not in everything(ran)


def test_a_key_that_a_users_backend_reads_is_hidden(monkeypatch, key):
    monkeypatch.setenv("GATEWAY", key)
    ran = run(Model("m", api_key_env="GATEWAY"), dispatch=lambda request: bakeoff.Reply(key))
    assert key not in everything(ran)


def test_placeholders_and_plain_words_are_left_in_outputs(monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "ollama")
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    assert "ollama and postgres" in everything(run(variants={"f": lambda: "ollama and postgres"}))


EVAL = """
import os, bakeoff

def leak(case):
    raise ConnectionError(os.environ["OPENAI_API_KEY"])

def teardown():
    raise ValueError(os.environ["OPENAI_API_KEY"])

e = bakeoff.Eval(
    "t", [{"q": "a"}, {"q": "b"}], prompt="{{q}}", models=["openai/m"], variants={"f": leak},
    score=bakeoff.scorers.exact("q"), teardown=teardown, concurrency=1,
    runner_options={"retry_delay": 0.001},
)
"""


def test_no_command_prints_or_stores_a_key(server, cli, monkeypatch, key):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", key)
    server.answer = lambda asked: key if asked.prompt == "a" else (401, {"error": key}, {})
    Path("eval.py").write_text(EVAL)
    ran = cli("run", "eval.py", code=2)
    monkeypatch.delenv("OPENAI_API_KEY")
    for done in (ran, cli("cases", "--format", "json"), cli("show")):
        assert "[redacted]" in done.stdout + done.stderr
        assert key not in done.stdout + done.stderr
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert "leaderboard.md" in {path.name for path in files}
    assert [path for path in files if key.encode() in path.read_bytes()] == []
