"""The layout of plain lists, and of the cells of a run."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from bakeoff.records.encoding import as_text
from bakeoff.records.listing import CellListing, Item, Listing
from bakeoff.records.model import Message
from bakeoff.records.numbers import NONE, counted, dollars, duration, figure
from bakeoff.records.outcome import CellDetail, best_shot, has_passed
from bakeoff.records.times import as_datetime
from bakeoff.render.blocks import Column, Layout, Line, Quote, Table, Tone

_EXCERPT = 600
# The fields that are not shown by their own name and type.
_FIELDS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "at": ("When", lambda at: _cell(as_datetime(at) if isinstance(at, float) else at)),
    "commit": ("Commit", lambda commit: _cell(commit)[:8]),
    "cost_usd": ("Cost", dollars),
    "latency_ms": ("Latency", duration),
}


def lay_out_listing(listing: Listing) -> Layout:
    if not listing.rows:
        yield Line(listing.empty)
        return
    columns = []
    for name in listing.columns:
        values = [getattr(row, name) for row in listing.rows]
        if all(value in (None, "") for value in values):
            continue
        is_text = name == "at" or any(isinstance(value, str | datetime) for value in values)
        head, cell = _FIELDS.get(name, (name.replace("_", " ").capitalize(), _cell))
        columns.append(Column(head, list(map(cell, values)), "name" if is_text else "number"))
    yield Table(columns, title=listing.title)


def lay_out_item(item: Item) -> Layout:
    yield Line(item.text)


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return figure(value)
    return NONE if value is None else f"{value:,}" if isinstance(value, int) else as_text(value)


def lay_out_cells(listing: CellListing) -> Layout:
    yield Line(f"{listing.title} · {counted(listing.matched, 'case')}", "title")
    for cells in listing.cases:
        yield list(_case(cells, listing))
    if listing.shown < listing.matched:
        yield Line(
            f"Showing {listing.shown:,} of {listing.matched:,}; --limit 0 shows all.", "quiet"
        )


def _case(cells: list[CellDetail], listing: CellListing) -> Iterator[Line | Quote]:
    def quote(label: str, text: str, tone: Tone = "quiet") -> Quote:
        return Quote(label, excerpt(text, listing.full), tone)

    yield Line(f"Case {cells[0].outcome.case}", "title")
    prompts = {cell.outcome.variant: transcript(cell.messages or []) for cell in cells}
    for name, value in cells[0].fields.items():
        text = as_text(value)
        # The question is about to be shown again, inside the prompt.
        is_repeated = len(text) > 20 and any(text in prompt for prompt in prompts.values())
        if name.lower() != "id" and not is_repeated:
            yield quote(name, text)
    for prompt in dict.fromkeys(filter(None, prompts.values())):
        users = [variant for variant, text in prompts.items() if text == prompt]
        is_shared = len(users) == len(prompts)
        yield quote("prompt" if is_shared else f"prompt of {', '.join(users)}", prompt)
    has_reps = any(cell.outcome.rep for cell in cells)
    for cell in cells:
        outcome, call = cell.outcome, best_shot(cell.calls)
        passed = has_passed(outcome, listing.pass_score)
        facts = [
            f"{'✓' if passed else '·' if passed is None else '✗'} {outcome.variant}",
            f"rep {outcome.rep + 1}" if has_reps else "",
            f"score {outcome.score:.3g}" if outcome.status == "ok" else outcome.status,
            *(f"{name} {value:.3g}" for name, value in (outcome.dimensions or {}).items()),
            counted(outcome.shots, "shot") if outcome.shots > 1 else "",
            "cut off" if outcome.cut_off else "",
            duration(outcome.latency_ms),
            dollars(outcome.cost_usd),
        ]
        label = " · ".join(fact for fact in facts if fact not in ("", NONE))
        tone: Tone = "good" if passed else "unsure" if passed is None else "bad"
        yield quote(label, as_text(call.output) if call else "", tone)
        if call and call.reasoning and listing.full:
            yield quote("reasoning", call.reasoning)
        if call and call.diff is not None:
            yield quote("diff", call.diff.removesuffix("\n") or "nothing changed")
        if call and call.transcript and listing.full:
            yield quote("transcript", call.transcript)
        if call and call.workspace:
            yield quote("workspace", call.workspace)
        if call and call.notes:
            yield quote("notes", call.notes)
        if call and call.judge_calls and outcome.score is None:
            yield quote("the judge's last reply", as_text(call.judge_calls[-1].output))
        if outcome.error:
            yield quote("error", outcome.error)


def transcript(messages: list[Message]) -> str:
    if len(messages) == 1:
        return as_text(messages[0]["content"])
    return "\n".join(f"[{m['role']}] {as_text(m['content'])}" for m in messages)


def excerpt(text: str, full: bool) -> str:
    """Both ends, since an answer usually comes last."""
    if full or len(text) <= _EXCERPT + 100:
        return text
    half = _EXCERPT // 2
    return f"{text[:half]} … {len(text) - _EXCERPT:,} more characters … {text[-half:]}"
