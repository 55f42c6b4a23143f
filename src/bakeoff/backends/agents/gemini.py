"""Gemini CLI."""

import json
import re

from bakeoff.backends.agents.adapter import (
    Event,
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

PROGRAM, PACKAGE = "gemini", "@google/gemini-cli"
PROVIDERS: tuple[str, ...] = ("gemini",)

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
}


def invoke(route: Route, is_confined: bool) -> Invocation:
    args = ["--output-format", "stream-json", "--skip-trust", *option("--model", route.model)]
    args += ["--approval-mode", "yolo" if is_confined else "auto_edit"]
    env = {"GEMINI_API_KEY": route.key}
    env |= {"GOOGLE_GEMINI_BASE_URL": route.base_url} if route.base_url else {}
    return Invocation(args, env, {".gemini/settings.json": json.dumps(_SETTINGS)})


def read(done: Finished) -> Report:
    events = events_in(done.stdout)
    result = last(events, "result")
    models = part(part(result, "stats"), "models")
    report = Report(usage=[_usage(model, used) for model, used in models.items()])
    if result.get("status") == "success":
        report.output = _final_text(events)
    elif result:
        message = str((part(result, "error") or last(events, "error")).get("message"))
        if "API Error" in message:  # whose status is only in the stack trace
            trace = done.stderr.rpartition("Error when talking to")[2]
            report.trouble = Trouble(message, status_in(message) or status_in(trace))
        else:
            report.failure = message
    elif retries := re.findall(r"^Attempt \d+ failed.*", done.last_words, re.M):
        report.waiting = Trouble(retries[-1], status_in(retries[-1]))
    return report


def _usage(model: str, used: Event) -> Reply:
    asked, said = used.get("input_tokens"), used.get("output_tokens")
    if asked and used.get("total_tokens"):  # thinking is in the total alone
        said = used["total_tokens"] - asked
    return Reply(None, asked, said, None, used.get("cached"), model=model)


def _final_text(events: list[Event]) -> str:
    text = ""
    for event in events:
        if event.get("type") == "tool_use":
            text = ""
        elif event.get("role") == "assistant":
            text += event.get("content", "")
    return text
