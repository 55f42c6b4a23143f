"""The coordinator's side: it hands a run's plan to the workers, and then its calls and scoring."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.util import find_spec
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
from bakeoff.evals.cluster.modules import Globals, globals_beside, settings_in, travelling
from bakeoff.evals.cluster.pickling import Codec, classes_in, pack
from bakeoff.evals.cluster.pool import Gone, Lost, Pool, Worker, is_local, joined
from bakeoff.evals.cluster.site import Plan
from bakeoff.evals.scoring import Scoring, Unjudged
from bakeoff.records.errors import InputError, Outage
from bakeoff.records.model import Reply
from bakeoff.records.outcome import Call

Agents = dict[str, dict[str, str]]
_TRIES = 4
# Work that was there at this many deaths runs alone, so that their cause takes no other along.
_SUSPECT_AFTER = 2
_LOST = "its worker was lost"
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
_LEAVE_WITHIN_S = 40


@asynccontextmanager
async def coordinating(
    address: str,
    plan: Plan,
    workshop: Workshop | None,
    folder: Path | None,
    *,
    cases: Sequence[Case] = (),
    before_setup: Globals | None = None,
    agents: Agents | None = None,
) -> AsyncIterator["Cluster"]:
    """A cluster whose workers have the plan. `agents` is what theirs must be like, if known."""
    if workshop:
        plan = plan._replace(workshop=(workshop.sandbox, workshop.folder, workshop.keep_in))
    if is_local(address):  # its workers can import the eval's modules, which is sturdier
        plan = plan._replace(settings=settings_in(globals_beside(folder), before_setup or {}))
    with travelling(None if is_local(address) else folder):
        data, codec = _packed(plan, cases)
        try:
            async with joined(address) as pool:
                cluster = Cluster(pool, codec, workshop, agents)
                try:
                    await cluster.prepare(data)
                    yield cluster
                finally:
                    await cluster.leave()
        except Gone as gone:
            raise InputError(f"Cannot start: {gone}.") from None


class Cluster:
    """`agents` is what decides their work, which must be the same on every worker."""

    def __init__(
        self, pool: Pool, codec: Codec, workshop: Workshop | None, agents: Agents | None
    ) -> None:
        self._pool, self._codec, self._workshop, self.agents = pool, codec, workshop, agents

    async def prepare(self, plan: bytes) -> None:
        """Give every worker the plan, now or when it joins."""
        for _ in range(_TRIES):
            workers = await self._pool.present()
            self._pool.welcome = welcome = partial(self._welcome, plan)
            for failure in await asyncio.gather(*map(welcome, workers), return_exceptions=True):
                if failure:
                    raise failure
            if any(worker.is_ready for worker in workers):
                return
            self._pool.welcome = None
        raise InputError("Each worker died as it loaded the eval. Its own log says why.")

    def sent(self, variant: Variant) -> Variant:
        return replace(variant, elsewhere=self._call)

    async def score(
        self, scoring: Scoring, output: Any, diff: str | None, case: Case, ctx: Context | None
    ) -> Unjudged:
        parcel: Parcel = {}
        if scoring.code:
            parcel = await self._files(lambda w: [s.check(w, case.fields) for s in scoring.code])
        for deaths in range(_TRIES):
            try:
                async with self._pool.place(True, alone=deaths >= _SUSPECT_AFTER) as worker:
                    result: Unjudged = await self._ask(
                        worker, True, "score", case, ctx, parcel, output, diff
                    )
                    return result
            except Gone as gone:
                raise Unmeasured(str(gone)) from None
            except Lost:
                continue
        raise Unmeasured(f"scorer error on case {case.id!r}: {_TRIES} workers died on it")

    async def leave(self) -> None:
        ready = [worker for worker in self._pool.workers.values() if worker.is_ready]
        self._pool.welcome = None
        leaving = [worker.at_once(site.leave, worker.key) for worker in ready]
        with suppress(TimeoutError):
            async with asyncio.timeout(_LEAVE_WITHIN_S):
                await asyncio.gather(*leaving, return_exceptions=True)

    async def _call(
        self, cell: Cell, ctx: Context | None, timeout: float | None
    ) -> tuple[Call, Any]:
        variant, case = cell.variant, cell.case
        computes = variant.function is not None and not variant.function.is_async
        spent = Reply() if variant.may_charge else None
        alone = computes and sum(call.error == _LOST for call in cell.calls) >= _SUSPECT_AFTER
        try:
            parcel = await self._files(lambda w: w.files(case.fields)) if variant.is_agent else {}
            async with self._pool.place(computes, alone) as worker:
                try:
                    call, returned = await self._ask(
                        worker, computes, "call", case, ctx, parcel, variant.name, timeout
                    )
                except (asyncio.CancelledError, Unmeasured):
                    interrupted(cell)
                    raise
        except Lost:
            raise Outage(_LOST, patience=8, spent=spent) from None
        except (Gone, InputError) as error:
            raise Outage(str(error), retry=False, patience=3) from None
        # A module that is imported only inside a function is not missed until then.
        if (missing := _NO_MODULE.match(call.error or "")) and find_spec(missing[1]):
            lack = f"the worker at {worker.address} lacks the module {missing[1]}"
            raise Outage(lack, retry=False, patience=3, spent=spent)
        try:
            if isinstance(returned, bytes):
                return call, self._codec.loads(returned)
        except Exception as error:
            returned = summary(error)
        cell.calls.append(call)  # it was paid for
        raise Unmeasured(f"its output cannot be sent from a worker: {returned}")

    async def _ask(
        self, worker: Worker, computes: bool, method: str, case: Case, ctx: Any, *args: Any
    ) -> Any:
        try:
            bare = ctx and replace(ctx, flags={}, state=None)  # those went with the plan
            request = self._codec.dumps((method, case, bare, *args))
        except Exception as error:
            raise Unmeasured(f"it cannot be sent to a worker: {summary(error)}") from None
        answer = await worker.run(site.perform, worker.key, computes, request)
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
        try:
            found = await worker.run(site.prepare, worker.key, site.VERSIONS, plan, keep=True)
        except Lost:
            worker.lose()
            return
        except (ImportError, RuntimeError) as error:  # as Dask reports what it cannot unpickle
            said = str(error).strip().partition("\n")[0].rstrip(".")
            found = f"{said}. It and the scheduler need bakeoff, with its extra `cluster`."
        if not isinstance(found, str):
            self.agents = found if self.agents is None else self.agents
            found = _difference(found, self.agents)
        if found:
            raise InputError(f"The worker at {worker.address} cannot take part: {found}")
        worker.is_ready = True


def _difference(own: Agents, usual: Agents) -> str | None:
    for name, parts in usual.items():
        for part, value in parts.items():
            if own[name][part] != value:
                return f"for {name}, its {part} is {own[name][part]}, and another's is {value}."
    return None


def _packed(plan: Plan, cases: Sequence[Case]) -> tuple[bytes, Codec]:
    plan = plan._replace(variants=[replace(variant, ceiling=None) for variant in plan.variants])
    try:
        return pack(plan._replace(case_classes=classes_in(cases)))
    except Exception as whole:
        parts: Sequence[tuple[str, Any]] = [
            *((f"Variant {variant.name!r}", variant) for variant in plan.variants),
            ("A scorer", plan.scoring),
            ("What `setup` returned", plan.ctx.state),
            *((f"What `setup` put in {name}", part) for name, part in plan.settings.items()),
            *((f"Case {case.id!r}", case) for case in cases),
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
