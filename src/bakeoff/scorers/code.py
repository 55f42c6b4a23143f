"""Scorers that run code in the sandbox: a check in the workspace, or tests of a model's code."""

import secrets
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta

from bakeoff.records.errors import InputError
from bakeoff.records.score import Score
from bakeoff.records.secrets import redact
from bakeoff.records.validation import validated
from bakeoff.scorers.base import text_of, value_of
from bakeoff.scorers.python_code import DRIVER, check_tests, code_in

if TYPE_CHECKING:
    from bakeoff.backends.agents.sources import Source
    from bakeoff.backends.agents.workshop import Workshop
    from bakeoff.backends.sandbox.job import Finished
    from bakeoff.records.templates import Template

_NOTES = 4000


class CodeScorer(msgspec.Struct, frozen=True, kw_only=True):
    """A run gives it its own workshop. Awaited on its own, it uses the default sandbox."""

    timeout: Annotated[float, Meta(gt=0, le=1e9)]
    memory_mb: Annotated[int, Meta(ge=16)]

    async def __call__(self, output: Any, case: Any) -> Score:
        from bakeoff.backends.agents.workshop import Workshop

        with Workshop() as workshop:
            return await self.score(workshop, "", output, case)

    async def score(self, workshop: "Workshop", diff: str, output: Any, case: Any) -> Score:
        from bakeoff.backends.sandbox.running import on_thread

        async with workshop.checks:
            return await on_thread(partial(self._run, workshop, diff, text_of(output), case))

    def check(self, workshop: "Workshop", case: Any) -> str | None:
        """Raise InputError if the case cannot be scored. Returns a digest of any files it uses."""
        raise NotImplementedError

    def program(self) -> str | None:
        """What must be installed."""
        raise NotImplementedError

    def _run(self, workshop: "Workshop", diff: str, output: str, case: Any, stop: Event) -> Score:
        raise NotImplementedError


class Command(CodeScorer, frozen=True):
    arguments: Annotated[list[str], Meta(min_length=1)]
    hidden: str | dict[str, str] | None

    def check(self, workshop: "Workshop", case: Any) -> str:
        _filled(self.arguments, case)
        hidden, shown = self._hidden(workshop, case), workshop.files(case)
        if hidden.folder and shown.folder and hidden.folder.is_relative_to(shown.folder):
            raise InputError(f"{hidden.folder} is inside the workspace, so it is not hidden.")
        return f"{shown.digest} {hidden.digest}"

    def program(self) -> str | None:
        return None if "{" in self.arguments[0] else self.arguments[0]

    def _hidden(self, workshop: "Workshop", case: Any) -> "Source":
        if isinstance(self.hidden, dict):
            files = dict(zip(self.hidden, _filled(self.hidden.values(), case), strict=True))
            return workshop.sources.of(files, "hidden")
        if self.hidden:
            value_of(case, self.hidden)
        return workshop.files(case, self.hidden or "hidden")

    def _run(self, workshop: "Workshop", diff: str, output: str, case: Any, stop: Event) -> Score:
        from bakeoff.backends.agents.diffs import patched
        from bakeoff.backends.agents.trees import overlaid
        from bakeoff.backends.agents.workshop import workspace_with
        from bakeoff.backends.sandbox.job import Job

        tree = patched(workshop.files(case).read(), diff)
        with workspace_with(overlaid(tree, self._hidden(workshop, case).read())) as folder:
            words, stdin = _filled(self.arguments, case), output.encode(errors="replace")
            job = Job(words, folder, stdin, timeout=self.timeout, memory_mb=self.memory_mb)
            done = workshop.run(job, stop)
        return _verdict(done, done.code == 0)


class PythonTests(CodeScorer, frozen=True):
    __name__ = "python_tests"  # as a dimension

    tests: str
    before: str

    def check(self, workshop: "Workshop", case: Any) -> None:
        check_tests(_filled([self.tests, self.before], case)[0])

    def program(self) -> str:
        return sys.executable

    def _run(self, workshop: "Workshop", diff: str, output: str, case: Any, stop: Event) -> Score:
        from bakeoff.backends.agents.trees import empty_workspace
        from bakeoff.backends.sandbox.job import Job

        tests, before = _filled([self.tests, self.before], case)
        mark, code = secrets.token_hex(16), code_in(output)
        stdin = "\0".join((mark, tests, f"{before}\n{code}" if before else code))
        with empty_workspace() as folder:
            job = Job(
                [sys.executable, "-B", "-c", DRIVER],
                folder,
                stdin.encode(errors="replace"),
                # The same order of sets each time, and no thread pool to fill the memory limit.
                {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                strict=True,
                timeout=self.timeout,
                memory_mb=self.memory_mb,
            )
            done = workshop.run(job, stop)
        return Score(1.0) if mark in done.stdout and not done.overrun else _verdict(done, False)


def command(
    arguments: Sequence[str],
    *,
    hidden: str | Mapping[str, str] | None = None,
    timeout: float = 300,
    memory_mb: int = 4096,
) -> Command:
    """Pass if the command exits with 0, in the case's workspace as the variant left it.

    `hidden` files are put in first: those of the case's field of that name (by default `hidden`,
    if it has one), or files by name. The output is on stdin. Arguments may hold `{{field}}`.
    """
    if isinstance(arguments, str):
        raise InputError(f"command takes a list of arguments, such as {arguments.split()!r:.80}.")
    settings = {"arguments": list(map(str, arguments or ())), "hidden": hidden}
    return validated(settings | {"timeout": timeout, "memory_mb": memory_mb}, Command, "command")


def python_tests(
    tests: str, *, before: str = "", timeout: float = 10, memory_mb: int = 1024
) -> PythonTests:
    """Pass if the output's code, and then `tests`, run to their end.

    `before` goes ahead of the code, for models that complete it. Both may hold `{{field}}`.
    """
    settings = {"tests": tests, "before": before, "timeout": timeout, "memory_mb": memory_mb}
    return validated(settings, PythonTests, "python_tests")


def _verdict(done: "Finished", passed: bool) -> Score:
    said = redact(f"{done.stdout.strip()}\n{done.stderr.strip()}").strip()[-_NOTES:]
    if passed and not done.overrun:
        return Score(1.0, notes=said or None)
    return Score(0.0, notes=f"{done.ending}\n{said}".strip())


def _filled(sources: Iterable[str], case: Any) -> list[str]:
    return [_template(source).render(case, {}) for source in sources]


@lru_cache(256)
def _template(source: str) -> "Template":
    from bakeoff.records.templates import Template

    return Template(source, "The scorer's template")
