"""Eval: a declaration, and the things that can be done with it."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from bakeoff.evals.blocking import wait_for
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.options import RunOptions
from bakeoff.evals.running import run_eval
from bakeoff.records.errors import InputError
from bakeoff.records.listing import Preview
from bakeoff.records.standings import Standings
from bakeoff.store.database import Location

if TYPE_CHECKING:
    from bakeoff.evals.adapter import BenchmarkAdapter

# The file that is being loaded to find its eval, during which nothing may be run and paid for.
loading: ContextVar[str | None] = ContextVar("loading", default=None)


@dataclass(eq=False, repr=False)  # again, so that a wrong keyword is blamed on Eval
class Eval(Declaration):
    """Cases, the variants to try on them, and how to score an output.

    >>> Eval("sums", cases="sums.csv", prompt="What is {{a}}+{{b}}?",
    ...      models=["openai/gpt-5-mini", "ollama/qwen3"], score=scorers.number("sum")).run()
    """

    @overload
    def run(self, *, dry_run: Literal[False] = ..., **options: Unpack[RunOptions]) -> Standings: ...
    @overload
    def run(self, *, dry_run: Literal[True], **options: Unpack[RunOptions]) -> Preview: ...
    def run(self, *, dry_run: bool = False, **options: Any) -> Standings | Preview:
        """Run the matrix and return its standings. Each flag of `bakeoff run` is a keyword."""
        _refuse_while_loading()
        return wait_for(run_eval(self, options, dry_run))

    @overload
    async def run_async(
        self, *, dry_run: Literal[False] = ..., **options: Unpack[RunOptions]
    ) -> Standings: ...
    @overload
    async def run_async(
        self, *, dry_run: Literal[True], **options: Unpack[RunOptions]
    ) -> Preview: ...
    async def run_async(self, *, dry_run: bool = False, **options: Any) -> Standings | Preview:
        """`run`, on the caller's event loop."""
        _refuse_while_loading()
        return await run_eval(self, options, dry_run)

    def rescore(
        self,
        run: int | str = "latest",
        *,
        store: Location = None,
        flags: Mapping[str, Any] | None = None,
        concurrency: int | None = None,
        budget: float | None = None,
        sandbox: Any = None,
        quiet: bool = False,
    ) -> Standings:
        """Score a run's stored outputs with today's scorer, as a new run. Generates nothing."""
        from bakeoff.evals.rescoring import rescore_eval

        _refuse_while_loading()
        given = {"flags": flags, "concurrency": concurrency, "budget": budget, "sandbox": sandbox}
        return wait_for(rescore_eval(self, run, store, quiet, given))

    def to_benchmark_adapter(self, state: Any = None) -> "BenchmarkAdapter":
        """The cases and the scorer alone. `state` stands in for what `setup` would return."""
        from bakeoff.evals.adapter import BenchmarkAdapter

        return BenchmarkAdapter(self, state)

    def __repr__(self) -> str:
        return f"Eval({self.name!r})"


def _refuse_while_loading() -> None:
    if file := loading.get():
        raise InputError(
            f'{file} runs its eval as it is loaded. Put that under `if __name__ == "__main__":`.'
        )
