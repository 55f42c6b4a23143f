"""From what an agent reported to a Reply or an Outage, whatever its exit code was."""

from msgspec.structs import replace

from bakeoff.backends.agents.adapter import Report, Trouble, total
from bakeoff.backends.amounts import amount
from bakeoff.backends.excerpts import excerpt
from bakeoff.backends.faults import outage_from_status, status_within, variant_fault
from bakeoff.backends.prices import cost_of, rates_of
from bakeoff.backends.providers import Endpoint
from bakeoff.backends.sandbox.job import Finished
from bakeoff.records.errors import Outage
from bakeoff.records.model import Reply
from bakeoff.records.outcome import TOKENS, USAGE
from bakeoff.records.secrets import redact

_LONGEST_TRANSCRIPT = 4 * 2**20


def reply_from(report: Report, done: Finished, endpoint: Endpoint | None) -> Reply:
    """The output, usage and transcript. A cost is unknown if any part of it is."""
    used = [_checked(each) for each in report.usage]
    reply = Reply(report.output, latency_ms=round(done.seconds * 1000, 3))
    for name in TOKENS:
        setattr(reply, name, total(*(getattr(each, name) for each in used)))
    costs = [_cost(each, endpoint) for each in used if each.input_tokens != 0 or each.cost_usd]
    reply.cost_usd = None if None in costs else total(*costs)
    if not (reply.input_tokens or reply.output_tokens):  # zeros stand for "not counted"
        reply = replace(reply, **dict.fromkeys(TOKENS))
    reply.model = max(used, key=lambda each: each.input_tokens or 0).model if used else None
    text = redact(done.stdout + (f"\n[stderr]\n{done.stderr}" if done.stderr.strip() else ""))
    if (excess := len(text) - _LONGEST_TRANSCRIPT) > 0:
        half = _LONGEST_TRANSCRIPT // 2
        text = f"{text[:half]}\n[{excess:,} characters left out]\n{text[-half:]}"
    reply.transcript = reply.raw = text
    return reply


def judged(reply: Reply, report: Report, done: Finished, is_built_in: bool) -> Reply:
    """Mark the reply as a failure, or raise the outage that spoiled it."""
    if trouble := report.trouble or report.waiting:
        reply.failure = _own_fault(trouble, reply)
    elif done.overrun or report.failure:
        reply.failure = done.overrun or excerpt(str(report.failure))
    elif is_built_in and done.code and not done.stdout.strip():
        message = f"the agent did not start ({done.ending}): {excerpt(done.stderr, from_end=True)}"
        raise Outage(message, retry=False, patience=3, spent=reply)
    elif report.output is None or (report.output == "" and not reply.diff):
        said = excerpt(done.stderr, from_end=True)
        reply.failure = f"it ended with no result ({done.ending})" + (f": {said}" if said else "")
    return reply


def _own_fault(trouble: Trouble, reply: Reply) -> str:
    text, said = trouble.message, excerpt(trouble.message)
    status = amount(trouble.status) or status_within(text)
    if cause := variant_fault(status, text):
        return f"{cause}: {said}"
    if trouble.status is None and status == 502:
        raise Outage(said, patience=8, spent=reply)
    outage = outage_from_status(status, {}, text, said)
    outage.spent = reply
    raise outage


def _checked(used: Reply) -> Reply:
    return replace(used, **{name: amount(getattr(used, name)) for name in USAGE})


def _cost(used: Reply, endpoint: Endpoint | None) -> float | None:
    """The user's price, else the agent's own figure, else the list price."""
    if endpoint is None or (used.cost_usd is not None and not endpoint.model.price):
        return used.cost_usd
    # The counts are sums over many calls, so they say nothing of a long prompt's higher rate.
    return cost_of(used, rates_of(endpoint._replace(name=used.model or endpoint.name))[-1:])
