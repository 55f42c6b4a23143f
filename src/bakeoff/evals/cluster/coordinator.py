"""The coordinator's side: it hands a run's plan to the workers, and then its calls and scoring."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.backends.agents.workshop import Workshop
from bakeoff.backends.raised import summary
from bakeoff.evals.callbacks import Context
from bakeoff.evals.calls import Unmeasured, interrupted
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Cell, Variant
from bakeoff.evals.cluster import site
from bakeoff.evals.cluster.files import Parcel, packed
from bakeoff.evals.cluster.pickling import Codec, pack, travelling
from bakeoff.evals.cluster.pool import Gone, Lost, Pool, Worker, joined
from bakeoff.evals.cluster.site import Plan
from bakeoff.evals.scoring import Scoring, Unjudged
from bakeoff.records.errors import InputError, Outage
from bakeoff.records.model import Reply
from bakeoff.records.outcome import Call

Agents = dict[str, dict[str, str]]
_SCORING_TRIES = 4
_LEAVE_WITHIN_S = 40


@asynccontextmanager
async def coordinating(address: str, folder: Path | None) -> AsyncIterator["Cluster"]:
    # A local worker can import the modules beside the eval, which is sturdier than sending them.
    with travelling(None if address.partition(":")[0] == "local" else folder):
        try:
            async with joined(address) as pool:
                cluster = Cluster(pool)
                try:
                    yield cluster
                finally:
                    await cluster.leave()
        except Gone as gone:
            raise InputError(f"Cannot start: {gone}.") from None


class Cluster:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._codec, self._name = pool, Codec([]), ""
        self._agents: Agents | None = None
        self._workshop: Workshop | None = None

    async def prepare(self, plan: Plan, workshop: Workshop | None) -> Agents:
        """Give every worker the plan, now or when it joins. Says what decides their agents' work,
        which must be the same on all."""
        if workshop:
            plan = plan._replace(workshop=(workshop.sandbox, workshop.folder, workshop.keep_in))
        variants = [replace(variant, ceiling=None) for variant in plan.variants]
        data, self._codec = _packed(plan._replace(variants=variants))
        self._workshop, self._name = workshop, f"bakeoff-{uuid.uuid4().hex}"
        self._pool.welcome = welcome = partial(self._welcome, data)
        while True:
            workers = await self._pool.present()
            for failure in await asyncio.gather(*map(welcome, workers), return_exceptions=True):
                if failure and not isinstance(failure, Lost):
                    raise failure
            if self._agents is not None:
                return self._agents

    def sent(self, variant: Variant) -> Variant:
        return replace(variant, elsewhere=self._call)

    async def score(
        self, scoring: Scoring, output: Any, diff: str | None, case: Case, ctx: Context | None
    ) -> Unjudged:
        parcel: Parcel = {}
        if scoring.code:
            parcel = await self._files(lambda w: [s.check(w, case.fields) for s in scoring.code])
        for _ in range(_SCORING_TRIES):
            try:
                async with self._pool.place(computes=True) as worker:
                    result: Unjudged = await self._ask(
                        worker, True, "score", case, ctx, parcel, output, diff
                    )
                    return result
            except Gone as gone:
                raise Unmeasured(str(gone)) from None
            except Lost:
                continue
        raise Unmeasured(f"scorer error on case {case.id!r}: {_SCORING_TRIES} workers died on it")

    async def leave(self) -> None:
        ready = [worker for worker in self._pool.workers.values() if worker.is_ready]
        self._pool.welcome = None
        leaving = [worker.at_once(site.leave, self._key(worker)) for worker in ready]
        with suppress(TimeoutError):
            async with asyncio.timeout(_LEAVE_WITHIN_S):
                await asyncio.gather(*leaving, return_exceptions=True)

    async def _call(
        self, cell: Cell, ctx: Context | None, timeout: float | None
    ) -> tuple[Call, Any]:
        variant, case = cell.variant, cell.case
        computes = variant.function is not None and not variant.function.is_async
        try:
            parcel = await self._files(lambda w: w.files(case.fields)) if variant.is_agent else {}
            async with self._pool.place(computes) as worker:
                try:
                    result: tuple[Call, Any] = await self._ask(
                        worker, computes, "call", case, ctx, parcel, variant.name, timeout
                    )
                except (asyncio.CancelledError, Unmeasured):
                    interrupted(cell)
                    raise
                return result
        except Lost:
            spent = Reply() if variant.may_charge else None
            raise Outage("its worker was lost", patience=8, spent=spent) from None
        except (Gone, InputError) as error:
            raise Outage(str(error), retry=False, patience=3) from None

    async def _ask(
        self, worker: Worker, computes: bool, method: str, case: Case, ctx: Any, *args: Any
    ) -> Any:
        try:
            bare = ctx and replace(ctx, flags={}, state=None)  # those went with the plan
            request = self._codec.dumps((method, case, bare, *args))
        except Exception as error:
            raise Unmeasured(f"it cannot be sent to a worker: {summary(error)}") from None
        answer = await worker.run(site.perform, self._key(worker), computes, request)
        if answer is None:
            worker.lose()
            raise Lost
        try:
            result = self._codec.loads(answer)
        except Exception as error:
            raise Unmeasured(f"a worker's answer cannot be read: {summary(error)}") from None
        if isinstance(result, Exception):
            raise result
        return result

    async def _files(self, look: Callable[[Workshop], object]) -> Parcel:
        assert self._workshop
        return await asyncio.to_thread(packed, self._workshop, look)

    async def _welcome(self, plan: bytes, worker: Worker) -> None:
        key = self._key(worker)
        try:
            found = await worker.run(site.prepare, key, site.VERSIONS, plan, keep=key)
        except (ImportError, RuntimeError) as error:  # as Dask reports what it cannot unpickle
            said = str(error).strip().partition("\n")[0].rstrip(".")
            found = f"{said}. It and the scheduler need bakeoff, with its extra `cluster`."
        if not isinstance(found, str):
            self._agents = found if self._agents is None else self._agents
            found = _difference(found, self._agents)
        if found:
            raise InputError(f"The worker at {worker.address} cannot take part: {found}")
        worker.is_ready = True

    def _key(self, worker: Worker) -> str:
        return f"{self._name}-{worker.id}"


def _difference(own: Agents, usual: Agents) -> str | None:
    for name, parts in usual.items():
        for part, value in parts.items():
            if own[name][part] != value:
                return f"for {name}, its {part} is {own[name][part]}, and another's is {value}."
    return None


def _packed(plan: Plan) -> tuple[bytes, Codec]:
    try:
        return pack(plan)
    except Exception as whole:
        parts: Sequence[tuple[str, Any]] = [
            *((f"Variant {variant.name!r}", variant) for variant in plan.variants),
            ("A scorer", plan.scoring),
            ("What `setup` returned", plan.ctx.state),
        ]
        culprit = next((name for name, part in parts if not _can_go(part)), "The eval")
        raise InputError(
            f"{culprit} cannot be sent to the cluster: {summary(whole)}. Make clients and "
            "connections inside a function with @functools.cache, so that each worker has its own."
        ) from None


def _can_go(part: Any) -> bool:
    with suppress(Exception):
        return bool(pack(part))
    return False
