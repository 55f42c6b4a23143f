"""Asking judges, through the same backends, retries and budget as the variants."""

from collections.abc import Iterable
from contextlib import AsyncExitStack
from typing import Any

from msgspec.structs import replace

from bakeoff.backends.providers import Endpoint, endpoint_of
from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.calling import Caller
from bakeoff.evals.calls import Unmeasured
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Cell, Variant
from bakeoff.evals.models import as_model, connected, model_variant
from bakeoff.records.model import Message
from bakeoff.records.outcome import Call
from bakeoff.records.score import Score
from bakeoff.records.templates import Template
from bakeoff.scorers.judges import Judge

_ASKS = 3
# Room for a reasoning model to think, and a bound for the budget.
_MAX_TOKENS = 4096


class Panel:
    """The judges of a run. `backend` is the user's own way to make calls, if there is one."""

    def __init__(
        self, judges: Iterable[Judge], backend: Callback | None, flags: dict[str, Any]
    ) -> None:
        self._flags = flags
        self._judges = {id(judge): judge for judge in judges}
        self._rubrics = {key: Template(j.rubric, "The rubric") for key, j in self._judges.items()}
        self.variants: list[Variant] = []
        self.endpoints: dict[str, Endpoint] = {}
        for number, judge in enumerate(self._judges.values(), 1):
            model = as_model(judge.model)
            model = replace(model, max_tokens=model.max_tokens or _MAX_TOKENS)
            name = (
                f"judge {number} ({model.name})"
                if len(self._judges) > 1
                else f"judge ({model.name})"
            )
            if backend is None and judge.structured and endpoint_of(model).protocol == "chat":
                model = replace(
                    model, params={"response_format": judge.schema(), **(model.params or {})}
                )
            self.variants.append(model_variant(name, model, "", backend, self.endpoints))

    async def connect(self, stack: AsyncExitStack) -> None:
        self.variants = await connected(self.variants, self.endpoints, stack)

    def questions(self, output: Any, case: Case) -> list[tuple[Variant, list[Message]]]:
        """What each judge would be asked."""
        return [self._question(judge, output, case) for judge in self._judges.values()]

    def long_output(self, variant: Variant) -> str:
        """As long as the variant's usually can be, at four bytes a token."""
        return "word" * ((variant.model and variant.model.max_tokens) or 0)

    def allowance(self, cell: Cell) -> float:
        """About the most that judging a cell will cost, before its output is known."""
        asked = self.questions(self.long_output(cell.variant), cell.case)
        return sum(variant.ceiling(messages) for variant, messages in asked if variant.ceiling)

    async def grade(
        self, caller: Caller, call: Call, ctx: Context, judge: Judge, output: Any, case: Case
    ) -> Score:
        """Every reply is kept on the call. One that cannot be read is asked for again."""
        variant, messages = self._question(judge, output, case)
        call.judge_calls = call.judge_calls or []
        cell = Cell(variant, replace(case, prompts={"": messages}), ctx.rep, call.judge_calls)
        for _ in range(_ASKS):
            try:
                reply, _ = await caller.shoot(cell, ctx)
            except Unmeasured as cause:
                raise Unmeasured(f"{variant.name}: {cause}") from None
            if reply.kind == "answer" and (score := judge.read(reply.output)) is not None:
                return score
        problem = reply.error or f"it said {str(reply.output)[:200]!r}"
        raise Unmeasured(f"{variant.name} gave no readable verdict in {_ASKS} tries: {problem}")

    def _question(self, judge: Judge, output: Any, case: Case) -> tuple[Variant, list[Message]]:
        rubric = self._rubrics[id(judge)].render(case.fields, self._flags, case.id)
        variant = self.variants[list(self._judges).index(id(judge))]
        return variant, judge.messages(rubric, output, case.fields)
