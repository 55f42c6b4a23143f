"""Any other program: the prompt on stdin, and text or JSON back."""

from bakeoff.backends.agents.adapter import Invocation, Report, Route, Trouble, events_in
from bakeoff.backends.providers import PROVIDERS as _ALL
from bakeoff.backends.sandbox.job import Finished
from bakeoff.records.model import Reply
from bakeoff.records.outcome import USAGE

PROGRAM = PACKAGE = ""
PROVIDERS: tuple[str, ...] = ("", *_ALL)

_TRY_AGAIN_LATER = 75  # EX_TEMPFAIL


def invoke(route: Route, is_confined: bool) -> Invocation:
    """It is told of its model in the variables that the provider's own libraries read."""
    prefix = _ALL[route.provider or "openai"].variables
    env = {f"{prefix}_API_KEY": route.key, f"{prefix}_BASE_URL": route.base_url}
    env["BAKEOFF_MODEL"] = route.model
    return Invocation([], {name: value for name, value in env.items() if value})


def read(done: Finished) -> Report:
    text = done.stdout.strip()
    # One object, on however many lines; or the last line, after a log of any kind.
    found = events_in(text.replace("\n", " ")) or events_in(text.rpartition("\n")[2])
    data = found[0] if found and found[0].keys() & {"output", "failure", "outage"} else {}
    usage = Reply(**{name: data[name] for name in (*USAGE, "model") if name in data})
    report = Report(usage=[usage], failure=data.get("failure"))
    if data.get("outage") or done.code == _TRY_AGAIN_LATER:
        report.trouble = Trouble(str(data.get("outage") or done.stderr or done.ending), 503)
    elif not done.code:
        report.output = data.get("output") if data else text
    return report
