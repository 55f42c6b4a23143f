"""promptfoo's output: JSON of versions 2 and 3, and JSON Lines of the same rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from bakeoff.readers.results.documents import Amount, lines, typed, whole
from bakeoff.readers.results.naming import numbered, shortened
from bakeoff.readers.results.parts import Measure, Part, Story, finite, joined, status_after
from bakeoff.readers.results.sniffing import first_object
from bakeoff.records.encoding import as_text, digest
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import counted
from bakeoff.records.outcome import Call, Outcome

_ERROR = 2  # the failureReason that is not a failed assertion
_LONGEST_PROMPT = 32


class _Provider(msgspec.Struct):
    id: str = ""
    label: str | None = None


class _Prompt(msgspec.Struct):
    raw: Any = ""
    label: str | None = None
    display: str | None = None


class _Tokens(msgspec.Struct):
    total: Amount | None = None
    prompt: Amount | None = None
    completion: Amount | None = None


class _Response(msgspec.Struct, rename="camel"):
    output: Any = None
    token_usage: _Tokens | None = None
    cost: Amount | None = None
    cached: bool | None = None
    finish_reason: str | None = None


class _Grading(msgspec.Struct, rename="camel"):
    reason: Any = None
    metadata: dict[str, Any] | None = None
    component_results: "list[_Grading | None] | None" = None


class _Test(msgspec.Struct):
    vars: dict[str, Any] | None = None
    description: Any = None
    checks: Any = msgspec.field(default=None, name="assert")
    metadata: dict[str, Any] | None = None


class _Row(msgspec.Struct, rename="camel"):
    success: bool
    score: float | None = None
    provider: _Provider = msgspec.field(default_factory=_Provider)
    prompt: _Prompt = msgspec.field(default_factory=_Prompt)
    prompt_idx: int | None = None
    test_idx: int = 0
    vars: dict[str, Any] | None = None
    test_case: _Test = msgspec.field(default_factory=_Test)
    response: _Response | None = None
    grading_result: _Grading | None = None
    named_scores: dict[str, Any] | None = None
    error: str | None = None
    failure_reason: int | None = None
    latency_ms: Amount | None = None
    cost: Amount | None = None

    @property
    def heading(self) -> tuple[str, str]:
        prompt = self.prompt.label or self.prompt.display or ""
        return self.provider.label or self.provider.id, prompt

    @property
    def variables(self) -> dict[str, Any]:
        return self.test_case.vars or self.vars or {}


class _Metrics(msgspec.Struct, rename="camel"):
    test_pass_count: Amount = 0
    test_fail_count: Amount = 0
    test_error_count: Amount = 0
    score: float | None = None


class _Column(_Prompt):
    provider: str = ""
    metrics: _Metrics | None = None


class _Head(msgspec.Struct):
    prompts: list[_Column] = []


class _Table(msgspec.Struct):
    head: _Head = msgspec.field(default_factory=_Head)


class _Summary(msgspec.Struct):
    results: list[_Row]
    timestamp: str = ""
    prompts: list[_Column] = []
    table: _Table = msgspec.field(default_factory=_Table)


def read_parts(paths: Sequence[Path]) -> list[Part]:
    suites = numbered(path.stem for path in paths)
    parts = joined(
        [
            replace(part, task=suite)
            for path, suite in zip(paths, suites, strict=True)
            for part in _parts(path, _summary(path))
        ]
    )
    is_one_suite = len({part.task for part in parts if part.rows}) == 1
    return [replace(part, task="") for part in parts] if is_one_suite else parts


def _summary(path: Path) -> _Summary:
    if "promptIdx" in first_object(path):
        return _Summary([typed(row, _Row, where) for where, row in lines(path)])
    value = whole(None, path)
    is_nested = isinstance(value.get("results"), dict)
    return typed(value["results"] if is_nested else value, _Summary, path)


def _parts(path: Path, summary: _Summary) -> Iterator[Part]:
    rows, heads = summary.results, summary.prompts or summary.table.head.prompts
    if not rows:
        lack = "has totals but no rows to compare. Write it with `promptfoo eval --output FILE`."
        yield Part(path=path, model="", lack=lack)
        return
    headings = [(head.provider, head.label or head.display or "") for head in heads]
    if rows[0].prompt_idx is None and len(set(headings)) < len(headings):
        raise InputError(
            f"{path}: two columns have the same provider and prompt label, so their rows cannot "
            "be told apart. Give each a label."
        )
    places = {heading: place for place, heading in enumerate(headings)}
    columns: dict[int, list[tuple[str, _Row]]] = defaultdict(list)
    rows.sort(key=lambda row: row.test_idx)
    for case, row in zip(_case_ids(rows), rows, strict=True):
        place = row.prompt_idx
        place = places.setdefault(row.heading, len(places)) if place is None else place
        columns[place].append((case, row))
    order = sorted(columns)
    for place, name in zip(order, _names([columns[n][0][1].heading for n in order]), strict=True):
        part = _part(path, name, columns[place])
        part.time = summary.timestamp
        if 0 <= place < len(heads) and (totals := heads[place].metrics):
            _compare(part, totals)
        yield part


def _case_ids(rows: list[_Row]) -> list[str]:
    """By content, since testIdx shifts when a test is added, and differs for each repeat."""
    brief = [digest(row.variables) for row in rows]
    full = [digest([r.variables, r.test_case.description, r.test_case.checks]) for r in rows]
    tests = Counter(short for short, _ in set(zip(brief, full, strict=True)))
    return [short if tests[short] == 1 else long for short, long in zip(brief, full, strict=True)]


def _names(headings: list[tuple[str, str]]) -> list[str]:
    """PROVIDER, or PROVIDER:PROMPT where there are several prompts."""
    labels = list(dict.fromkeys(label for _, label in headings))
    if len(labels) == 1:
        return numbered(provider for provider, _ in headings)
    # A prompt from a file is labelled with the file's name and then all of its text.
    texts = (re.sub(r"^(\S+\.\w+): .*", r"\1", label, flags=re.S) for label in labels)
    short = numbered(shortened(text, _LONGEST_PROMPT) or "prompt" for text in texts)
    prompts = dict(zip(labels, short, strict=True))
    return numbered(f"{provider}:{prompts[label]}" for provider, label in headings)


def _part(path: Path, name: str, column: list[tuple[str, _Row]]) -> Part:
    rows, outcomes = [row for _, row in column], []
    reps: Counter[str] = Counter()
    for case, row in column:
        outcomes.append(_outcome(row, case, reps[case]))
        reps[case] += 1

    def scores(values: Iterator[Any]) -> list[float | None]:
        return [None if o.error else finite(v) for o, v in zip(outcomes, values, strict=True)]

    measures = {
        "score": Measure(scores(row.score for row in rows), passed=[row.success for row in rows]),
        "success": Measure(scores(row.success for row in rows)),
    }
    for key in dict.fromkeys(key for row in rows for key in row.named_scores or ()):
        named = scores((row.named_scores or {}).get(key) for row in rows)
        measures[f"named.{key}" if key in measures else key] = Measure(named, sparse=True)
    part = Part(
        path=path, model=name, rows=outcomes, measures=measures, story=lambda n: _story(rows[n])
    )
    if cached := sum(bool(row.response and row.response.cached) for row in rows):
        part.notes.append(
            f"{counted(cached, 'row')} came from the cache: such a row's tokens all count as "
            "output, and its latency may be the cache's or unknown."
        )
    return part


def _outcome(row: _Row, case: str, rep: int) -> Outcome:
    response = row.response or _Response()
    outcome = Outcome("", case, "ok", rep=rep, cut_off=response.finish_reason == "length")
    is_old = row.prompt_idx is None
    outcome.latency_ms = None if is_old and response.cached else row.latency_ms
    # A row's own cost is 0 where the price is unknown.
    outcome.cost_usd = row.cost or response.cost
    tokens = response.token_usage or _Tokens()
    if total := tokens.total or (tokens.prompt or 0) + (tokens.completion or 0):
        outcome.input_tokens = round(tokens.prompt) if tokens.prompt else None
        outcome.output_tokens = max(round(total) - (outcome.input_tokens or 0), 0)
    # `error` is also set by an ordinary failed assertion.
    if row.failure_reason == _ERROR or (
        row.error and not (row.failure_reason or row.grading_result)
    ):
        outcome.error = row.error or "an error with no message"
        has_answered = response.output is not None
        outcome.status = "unmeasured" if has_answered else status_after(outcome.error)
    elif not row.success and (broken := next(_grader_errors(row.grading_result), None)):
        outcome.status, outcome.error = "unmeasured", f"the grader failed: {broken}"
    return outcome


def _grader_errors(grading: _Grading | None) -> Iterator[str]:
    if grading:
        if (grading.metadata or {}).get("graderError"):
            yield as_text(grading.reason) or "no reason given"
        for component in grading.component_results or ():
            yield from _grader_errors(component)


def _compare(part: Part, totals: _Metrics) -> None:
    """Its totals are sums over rows, so they say something of our mean only with even reps."""
    count = round(totals.test_pass_count + totals.test_fail_count + totals.test_error_count)
    part.expect(count)
    if count and len(set(Counter(row.case for row in part.rows).values())) == 1:
        total = finite(totals.score)
        part.measures["score"].reported = None if total is None else total / count
        part.measures["success"].reported = totals.test_pass_count / count


def _story(row: _Row) -> Story:
    test, reason = row.test_case, row.grading_result and row.grading_result.reason
    about = {"description": test.description} if test.description else {}
    call = Call(
        output=row.response.output if row.response else None,
        notes=None if row.success else as_text(reason) or None,
    )
    messages = [{"role": "user", "content": as_text(row.prompt.raw)}]
    return Story(about | row.variables | (test.metadata or {}), messages, call)
