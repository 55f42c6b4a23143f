"""Prompts: templates, message lists and functions, each resolved to messages once per case."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from msgspec.structs import replace

from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.cases import Case
from bakeoff.evals.threads import Threads
from bakeoff.evals.workers import Workers
from bakeoff.records.errors import InputError
from bakeoff.records.model import Message

PromptSource: TypeAlias = str | Sequence[Mapping[str, Any]] | Mapping[str, Any] | Callable[..., Any]


def as_messages(prompt: Any, where: str) -> list[Message]:
    """Text is a user message; `{"system": ..., "user": ...}` is short for those messages."""
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    if isinstance(prompt, Mapping) and "user" in prompt and set(prompt) <= {"system", "user"}:
        return [{"role": r, "content": prompt[r]} for r in ("system", "user") if r in prompt]
    is_list = isinstance(prompt, Sequence) and prompt
    if is_list and all(isinstance(m, Mapping) and "role" in m and "content" in m for m in prompt):
        return [dict(message) for message in prompt]
    raise InputError(
        f"{where} must be text or a list of messages with a role and content, not {prompt!r:.80}."
    )


class Prompt:
    """One prompt of an eval. `system` goes first unless the prompt has its own system message."""

    def __init__(self, name: str, source: PromptSource, system: str | None = None) -> None:
        from bakeoff.records.templates import Template

        self.name = name
        self._where = f"Prompt {name!r}" if name else "The prompt"
        self.function = Callback(source, self._where, ("case",)) if callable(source) else None
        self._system = [] if system is None else [{"role": "system", "content": system}]
        self.templates = None
        if self.function is None:
            self.templates = _with_system(as_messages(source, self._where), self._system)
        self._template = Template(self.templates or self._system, self._where)

    async def resolve(
        self, cases: Sequence[Case], ctx: Context, threads: Threads, concurrency: int
    ) -> None:
        """Put this prompt's messages on each case."""
        remaining, workers = iter(cases), Workers()

        async def work() -> None:
            for case in remaining:
                messages = self._template.render(case.fields, ctx.flags, case.id)
                if self.function:
                    own = await self.function.call(
                        threads, (case.copy(),), replace(ctx, case_id=case.id)
                    )
                    where = f"{self._where}, for case {case.id!r},"
                    messages = _with_system(as_messages(own, where), messages)
                if workers.stopping:
                    return
                case.prompts[self.name] = messages

        await workers.run(work, concurrency if self.function else 1)


def _with_system(messages: list[Message], system: list[Message]) -> list[Message]:
    return messages if any(m["role"] == "system" for m in messages) else system + messages
