"""Names for variants: the model's own, with what tells its runs apart where it has several."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from bakeoff.readers.results.parts import Part
from bakeoff.records.encoding import as_text

_LONGEST_MODEL = 140
_LONGEST_LABEL = 50
# Names are printed, stored and pasted into pull requests.
_PRIVATE = re.compile(r"(key|token|secret|password|auth|url|headers?)$", re.I)


def variant_names(parts: Sequence[Part]) -> list[str]:
    by_model: dict[str, list[int]] = defaultdict(list)
    for place, part in enumerate(parts):
        by_model[part.model].append(place)
    names = [""] * len(parts)
    models = numbered(shortened(model, _LONGEST_MODEL) or "model" for model in by_model)
    for model, places in zip(models, by_model.values(), strict=True):
        for place, label in zip(places, _labels([parts[place] for place in places]), strict=True):
            names[place] = f"{model}@{label}" if label else model
    return names


def _labels(parts: list[Part]) -> list[str]:
    """The first labelling that has no task twice in a variant, and no more variants than needed."""
    tasks = [part.task for part in parts]
    runs = max(Counter(tasks).values())
    for labels in _labellings(parts):
        if len(set(labels)) == runs and len(set(zip(labels, tasks, strict=True))) == len(parts):
            return labels
    return _by_time(parts)


def _labellings(parts: list[Part]) -> Iterator[list[str]]:
    yield [""] * len(parts)
    differing = []
    for key in dict.fromkeys(key for part in parts for key in part.settings):
        values = [shortened(as_text(part.settings.get(key)), 1000) for part in parts]
        is_short = max(map(len, values)) <= _LONGEST_LABEL - len(key)
        if len(set(values)) > 1 and is_short and not _PRIVATE.search(key):
            if any(isinstance(part.settings.get(key), dict) for part in parts):
                continue
            differing.append([f"{key}={value}" if key and value else value for value in values])
    yield from differing
    together = ["+".join(filter(None, each)) for each in zip(*differing, strict=True)]
    if together and max(map(len, together)) <= _LONGEST_LABEL:
        yield together
    # File names that hold a time were made by the tool, and the time alone says as much.
    if not any(re.search(r"\d{4}-\d\d-\d\d", part.path.name) for part in parts):
        yield [shortened(part.path.stem, _LONGEST_LABEL) for part in parts]
    yield telling([part.path.parent for part in parts])


def _by_time(parts: list[Part]) -> list[str]:
    """In order of time, a run joins the variant before it unless that has one of its tasks."""
    runs: dict[tuple[str, int], list[int]] = defaultdict(list)
    copies: Counter[tuple[str, str]] = Counter()
    for place, part in sorted(enumerate(parts), key=lambda p: (p[1].time, p[1].path)):
        run = part.run or str(place)
        copies[run, part.task] += 1
        runs[run, copies[run, part.task]].append(place)
    groups: list[list[int]] = []
    for run_places in runs.values():
        tasks = {parts[place].task for place in run_places}
        if not groups or any(parts[place].task in tasks for place in groups[-1]):
            groups.append([])
        groups[-1] += run_places
    times = numbered(shortened(parts[group[0]].time[:19], 19) or "run" for group in groups)
    labels = {place: time for time, group in zip(times, groups, strict=True) for place in group}
    return [labels[place] for place in range(len(parts))]


def telling(paths: Sequence[Path]) -> list[str]:
    """The fewest steps that tell the paths apart, ending with the last in which they differ."""
    steps = [path.resolve().parts for path in paths]
    while min(map(len, steps)) > 1 and len({each[-1] for each in steps}) == 1:
        steps = [each[:-1] for each in steps]
    kept = next(n for n in count(1) if len({each[-n:] for each in steps}) == len(set(steps)))
    return [shortened("/".join(each[-kept:]), _LONGEST_LABEL) for each in steps]


def numbered(names: Iterable[str]) -> list[str]:
    """With #2, #3 and so on after a name that was taken."""
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        free = name
        while free in taken:
            copies[name] += 1
            free = f"{name}#{copies[name] + 1}"
        taken[free] = None
    return list(taken)


def shortened(text: str, most: int) -> str:
    """On one line, and of characters that print."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text[: 20 * most]).split())
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"
