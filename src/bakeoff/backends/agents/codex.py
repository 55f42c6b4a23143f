"""Codex."""

import json

from bakeoff.backends.agents.adapter import (
    Invocation,
    Report,
    Route,
    Trouble,
    events_in,
    last,
    option,
    status_in,
)
from bakeoff.backends.amounts import part
from bakeoff.backends.sandbox.job import Finished
from bakeoff.records.model import Reply

PROGRAM, PACKAGE = "codex", "@openai/codex"
# Any server that speaks the Responses API.
PROVIDERS: tuple[str, ...] = ("openai", "openrouter", "ollama", "vllm", "llamacpp", "")

# Left to itself, it waits for ever for a server that is down.
_SETTINGS = "features.unbounded_connection_retries = false\nanalytics.enabled = false\n"
# It ignores OPENAI_BASE_URL.
_SERVER = """model_provider = "bakeoff"
[model_providers.bakeoff]
name = "bakeoff"
base_url = {}
env_key = "CODEX_API_KEY"
wire_api = "responses"
"""


def invoke(route: Route, is_confined: bool) -> Invocation:
    args = ["exec", "--json", "--skip-git-repo-check", *option("--model", route.model)]
    bypass = ["--dangerously-bypass-approvals-and-sandbox"]
    args += bypass if is_confined else ["--sandbox", "workspace-write"]
    settings = _SETTINGS + (_SERVER.format(json.dumps(route.base_url)) if route.base_url else "")
    return Invocation([*args, "-"], {"CODEX_API_KEY": route.key}, {".codex/config.toml": settings})


def read(done: Finished) -> Report:
    events = events_in(done.stdout)
    report, ending = Report(), last(events, "turn.completed", "turn.failed")
    if ending.get("type") == "turn.completed":
        items = [part(event, "item") for event in events if event.get("type") == "item.completed"]
        report.output = last(items, "agent_message").get("text", "")
        names = ("input", "output", "cached_input", "cache_write_input")
        asked, said, read, written = (part(ending, "usage").get(f"{n}_tokens") for n in names)
        report.usage = [Reply(None, asked, said, None, read, written)]
    elif ending:
        message = str(part(ending, "error").get("message"))
        if "context window" in message:
            report.failure = message
        else:
            report.trouble = Trouble(message, status_in(message))
    elif events and events[-1].get("type") == "error":  # which a run that succeeds may have too
        message = str(events[-1].get("message"))
        report.waiting = Trouble(message, status_in(message))
    return report
