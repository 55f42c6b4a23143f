"""opencode."""

import json
import re
from typing import Any

from bakeoff.backends.agents.adapter import (
    Event,
    Invocation,
    Report,
    Route,
    Trouble,
    events_in,
    last,
    status_in,
    total,
)
from bakeoff.backends.amounts import part
from bakeoff.backends.providers import PROVIDERS as _ALL
from bakeoff.backends.sandbox.job import Finished
from bakeoff.records.model import Reply

PROGRAM, PACKAGE = "opencode", "opencode-ai"
PROVIDERS: tuple[str, ...] = ("", *_ALL)

# Its own name for each provider that it knows, and what it wants after the base URL.
_NATIVE = {
    "openai": ("openai", ""),
    "anthropic": ("anthropic", "/v1"),
    "gemini": ("google", "/v1beta"),
    "openrouter": ("openrouter", ""),
}


def invoke(route: Route, is_confined: bool) -> Invocation:
    name, version = _NATIVE.get(route.provider, ("bakeoff", ""))
    options = {"apiKey": "{env:MODEL_API_KEY}"}
    options |= {"baseURL": route.base_url + version} if route.base_url else {}
    provider: dict[str, Any] = {"options": options, "models": {route.model: {}}}
    provider |= {} if route.provider in _NATIVE else {"npm": "@ai-sdk/openai-compatible"}
    settings = {"provider": {name: provider}, "autoupdate": False, "share": "disabled"}
    # By default it runs any command without asking.
    settings |= {} if is_confined else {"permission": {"bash": "deny", "webfetch": "deny"}}
    # A title saves a call to name the session. Only its log tells of an error that it retries.
    args = ["run", "--format", "json", "--title", "bakeoff", "--print-logs", "--log-level", "ERROR"]
    args += ["--model", f"{name}/{route.model}", *(["--auto"] if is_confined else [])]
    env = {"MODEL_API_KEY": route.key, "OPENCODE_CONFIG_CONTENT": json.dumps(settings)}
    # Its list of models, and so what it sends them, then depends on its version alone.
    return Invocation(args, env | {"OPENCODE_DISABLE_MODELS_FETCH": "1"})


def read(done: Finished) -> Report:
    events = events_in(done.stdout)
    steps = [part(event, "part") for event in events if event.get("type") == "step_finish"]
    report, ending = Report(usage=list(map(_usage, steps))), last(events, "error", "text")
    if error := part(ending, "error"):
        data = part(error, "data")
        message = f"{error.get('name')}: {data.get('message')} {data.get('responseBody', '')}"
        if re.search("API|Auth|ModelNotFound|Unknown", str(error.get("name"))):
            report.trouble = Trouble(message.strip(), data.get("statusCode"))
        else:
            report.failure = message.strip()
    elif not done.overrun and (ending or (steps and steps[-1].get("reason") == "stop")):
        report.output = part(ending, "part").get("text", "")
        if events[-1].get("type") != "step_finish":  # it may exit before its last count is out
            report.usage.append(Reply())
    elif retries := re.findall(r".*stream error.*", done.last_words):
        report.waiting = Trouble(retries[-1].rpartition("error.error=")[2], status_in(retries[-1]))
    return report


def _usage(step: Event) -> Reply:
    tokens = part(step, "tokens")
    read, written = part(tokens, "cache").get("read"), part(tokens, "cache").get("write")
    asked = total(tokens.get("input"), read, written)
    said = total(tokens.get("output"), tokens.get("reasoning"))
    # It writes 0 for a model whose price it does not know.
    return Reply(None, asked, said, step.get("cost") or None, read, written)
