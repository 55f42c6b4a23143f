"""Claude Code."""

from bakeoff.backends.agents.adapter import (
    Event,
    Invocation,
    Report,
    Route,
    Trouble,
    events_in,
    last,
    option,
    total,
)
from bakeoff.backends.amounts import part
from bakeoff.backends.sandbox.job import Finished
from bakeoff.records.model import Reply

PROGRAM, PACKAGE = "claude", "@anthropic-ai/claude-code"
PROVIDERS: tuple[str, ...] = ("anthropic",)


def invoke(route: Route, is_confined: bool) -> Invocation:
    args = ["--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]
    args += ["--permission-mode", "bypassPermissions" if is_confined else "acceptEdits"]
    env = {"ANTHROPIC_API_KEY": route.key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    env |= {"IS_SANDBOX": "1"} if is_confined else {}  # or it refuses to bypass as root
    env |= {"ANTHROPIC_BASE_URL": route.base_url} if route.base_url else {}
    return Invocation([*args, *option("--model", route.model)], env)


def read(done: Finished) -> Report:
    events = events_in(done.stdout)
    result = last(events, "result")
    report = Report(usage=_usage(result))
    said = str(result.get("result") or result.get("errors") or "")
    if not result:
        if events and events[-1].get("subtype") == "api_retry":
            status = events[-1].get("error_status")
            cause = events[-1].get("error") if status else "no reply"
            report.waiting = Trouble(f"still retrying the model's API: {cause}", status)
    elif result.get("stop_reason") == "refusal":
        report.failure = f"refused: {said}"
    elif result.get("subtype", "success") != "success":
        report.failure = f"{result['subtype']} {said}".strip()
    elif not result.get("is_error"):
        report.output = said
    elif (
        result.get("api_error_status") or result.get("terminal_reason", "api_error") == "api_error"
    ):
        report.trouble = Trouble(said, result.get("api_error_status"))  # its subtype says "success"
    else:
        report.failure = said or str(result["terminal_reason"])
    return report


def _usage(result: Event) -> list[Reply]:
    """`usage` leaves out subagents, which `modelUsage` has."""
    names = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
    rows: list[tuple[str | None, list[int | None], float | None]] = [
        (model, [used.get(name) for name in names], used.get("costUSD"))
        for model, used in part(result, "modelUsage").items()
    ]
    if not rows:
        names = ("input", "cache_read_input", "cache_creation_input", "output")
        counts = [part(result, "usage").get(f"{name}_tokens") for name in names]
        rows = [(None, counts, result.get("total_cost_usd"))]
    return [
        Reply(None, total(fresh, read, written), output, cost, read, written, model)
        for model, (fresh, read, written, output), cost in rows
    ]
