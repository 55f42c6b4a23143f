"""An eval's cases and scorer, for a benchmark harness that does its own running."""

from collections.abc import Iterable
from contextlib import AsyncExitStack
from typing import Any

import msgspec

from bakeoff.evals.blocking import wait_for
from bakeoff.evals.callbacks import Context
from bakeoff.evals.cases import Case, choose_cases
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.prompts import Prompt
from bakeoff.evals.running import resolve_prompts, settings_for
from bakeoff.evals.session import runner_for, scoring_alone
from bakeoff.records.errors import unknown
from bakeoff.records.model import Message


class Task(msgspec.Struct, frozen=True):
    """A case with the eval's first prompt: its `messages`, and the last one's text as `prompt`."""

    id: str
    case: Any
    prompt: Any
    messages: list[Message]
    split: str | None


class Judgement(msgspec.Struct, frozen=True):
    """`resolved` means a pass; `detail` holds the score's dimensions and notes."""

    resolved: bool
    score: float
    detail: dict[str, Any]


class BenchmarkAdapter:
    """Calls no variant, stores nothing, and runs neither `setup` nor `teardown`."""

    def __init__(self, declared: Declaration, state: Any = None) -> None:
        self.name = declared.name
        self._declared, self._scoring = declared, declared.scoring()
        self._settings = settings_for(declared, None, {})
        self._ctx = Context(self._settings.flags, state, self._settings.runner.seed)
        self._cases: dict[str, Case] = {}

    def preflight(self) -> None:
        """Raise InputError on duplicate ids, a missing field or a broken prompt."""
        self.load_tasks()
        self._scoring.check(self._loaded().values())

    def load_tasks(
        self,
        ids: Iterable[str | int] | None = None,
        limit: int | None = None,
        split: str | None = None,
    ) -> list[Task]:
        cases = choose_cases(list(self._loaded().values()), ids, limit, split)
        sources = list(self._declared.prompt_sources().values())[:1]
        prompts = [Prompt("", source, self._declared.system) for source in sources]
        wait_for(resolve_prompts(prompts, cases, self._ctx, self._settings))
        return [_task(case) for case in cases]

    def judge(self, task: Task | str, artifact: Any) -> Judgement:
        """Score an output for a task. A scorer's error is raised, never turned into a 0."""
        return wait_for(self.judge_async(task, artifact))

    async def judge_async(self, task: Task | str, artifact: Any) -> Judgement:
        case_id, cases = task.id if isinstance(task, Task) else str(task), self._loaded()
        if case_id not in cases:
            raise unknown("task", case_id, cases)
        declared, settings, case = self._declared, self._settings, cases[case_id]
        async with AsyncExitStack() as stack:
            tools = await scoring_alone(declared, settings, [case], stack)
            runner = runner_for(declared, settings, self._ctx, *tools)
            score, dimensions, notes = await runner.score(artifact, case)
        detail = {"dimensions": dimensions or {}, "notes": notes}
        return Judgement(score >= self._settings.runner.pass_score, score, detail)

    def gold_artifact(self, task: Task | str) -> None:
        """An eval declares how to score an answer, not a model answer, so there is none."""

    def _loaded(self) -> dict[str, Case]:
        self._cases = self._cases or {case.id: case for case in self._declared.load_cases()}
        return self._cases


def _task(case: Case) -> Task:
    messages = case.prompts.get("", [])
    prompt = messages[-1]["content"] if messages else None
    return Task(case.id, case.copy(), prompt, messages, case.fields.get("split"))
