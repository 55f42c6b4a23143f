"""Choosing a task, a filter and a metric among those that the files offer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bakeoff.readers.results.parts import Measure, Part
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.numbers import some
from bakeoff.records.validation import selected


class Chosen(NamedTuple):
    """A part in which nothing was scored has no `metric`."""

    part: Part
    metric: str | None

    @property
    def measure(self) -> Measure:
        if self.metric is None:
            return Measure([None] * len(self.part.rows))
        return self.part.measures[self.metric]


def choose(title: str, parts: Sequence[Part], choices: Choices) -> tuple[list[Chosen], list[str]]:
    """The parts to rank, each with its metric, and notes on the choices made."""
    parts, notes = _rankable(parts)
    tasks = [task for task in dict.fromkeys(part.task for part in parts) if task]
    if choices.task is not None:
        wanted = selected("task", choices.task, tasks)
        parts = [part for part in parts if part.task in wanted]
        notes += _on_offer("task", wanted, tasks)
    elif len(tasks) > 1:
        notes.append(f"The cases of {len(tasks)} tasks count alike. --task chooses: {some(tasks)}.")
    by_filter = _pick("filter", choices.filter, parts, _filters, title, notes)
    parts = [part for part in parts if part.filter == by_filter.get(part.task, "")]
    by_task = _pick("metric", choices.metric, parts, _metrics, title, notes)
    chosen = []
    for part in parts:
        metric = by_task.get(part.task)
        if metric in part.measures:
            chosen.append(Chosen(part, metric))
        elif not part.measures:
            chosen.append(Chosen(part, None))
    return chosen, notes


def is_bounded(measure: Measure) -> bool:
    return not measure.loose and all(s is None or 0 <= s <= 1 for s in measure.scores)


def _rankable(parts: Sequence[Part]) -> tuple[list[Part], list[str]]:
    kept = [part for part in parts if not part.lack]
    if not kept:
        raise InputError(f"{parts[0].path}: {parts[0].lack}")
    return kept, [f"Left out {part.path.name}: it {part.lack}" for part in parts if part.lack]


def _filters(parts: list[Part]) -> list[list[str]]:
    """For each run, since every filter of one has a part of its own."""
    runs: dict[object, list[str]] = {}
    for part in parts:
        if part.filter:
            runs.setdefault(part.path, []).append(part.filter)
    return list(runs.values())


def _metrics(parts: list[Part]) -> list[list[str]]:
    """Those that lie between 0 and 1 come first."""
    loose = {name for p in parts for name, measure in p.measures.items() if not is_bounded(measure)}
    return [sorted(part.measures, key=loose.__contains__) for part in parts if part.measures]


def _pick(
    kind: str,
    wanted: str | None,
    parts: Sequence[Part],
    offers_of: Callable[[list[Part]], list[list[str]]],
    title: str,
    notes: list[str],
) -> dict[str, str]:
    """For each task: what was asked for, or else the first that all of its runs offer."""
    picks: dict[str, str] = {}
    every: dict[str, None] = {}
    for task in dict.fromkeys(part.task for part in parts):
        offers = offers_of([part for part in parts if part.task == task])
        names = dict.fromkeys(name for offer in offers for name in offer)
        every |= names
        if wanted is not None:
            if wanted in names:
                picks[task] = wanted
            if lacking := sum(wanted not in offer for offer in offers):
                which = f"{lacking} of {len(offers)} runs{f' of {task}' if task else ''}"
                notes.append(f"Left out {which}, with no {kind} {wanted}.")
        elif offers:
            common = [name for name in names if all(name in offer for offer in offers)]
            if not common:
                raise InputError(
                    f"{title}: the runs of {task or 'it'} have no {kind} in common. "
                    f"Choose one with --{kind}: {some(names)}."
                )
            picks[task] = common[0]
    if wanted is not None and not picks:
        raise unknown(kind, wanted, every, title)
    notes += _on_offer(kind, list(picks.values()), list(every))
    return picks


def _on_offer(kind: str, used: list[str], every: list[str]) -> list[str]:
    others = [name for name in every if name not in used]
    note = f"{kind.capitalize()}: {some(used)}. --{kind} also offers {some(others, 20)}."
    return [note] if others else []
