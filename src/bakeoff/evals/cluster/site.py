"""A run as one worker has it: its variants, connected with this worker's own keys, and scorers."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from distributed import get_worker, secede
from msgspec.structs import replace

from bakeoff import __version__
from bakeoff.backends.agents.workshop import Workshop
from bakeoff.backends.providers import endpoint_of
from bakeoff.backends.raised import summary
from bakeoff.evals import harnesses
from bakeoff.evals.callbacks import Context
from bakeoff.evals.calls import USER_ERRORS, Unmeasured, call_here, scorer_error
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Cell, Variant
from bakeoff.evals.cluster.files import Parcel, unpacked
from bakeoff.evals.cluster.modules import Globals, adopt
from bakeoff.evals.cluster.pickling import unpack
from bakeoff.evals.models import connected
from bakeoff.evals.scoring import Scoring
from bakeoff.evals.services import served
from bakeoff.evals.threads import Threads
from bakeoff.evals.workspaces import try_workshop
from bakeoff.records.errors import BakeoffError, InputError, Outage
from bakeoff.records.model import Reply
from bakeoff.records.outcome import Call
from bakeoff.records.secrets import protect_environment, redact
from bakeoff.records.service import Service

VERSIONS = f"bakeoff {__version__} on Python {sys.version_info.major}.{sys.version_info.minor}"
_sites: dict[str, "_Site"] = {}


class Plan(NamedTuple):
    """`addresses` are where the coordinator expects each variant's model to be called.
    `workshop` is the sandbox, the eval's folder and where workspaces are kept, if any is needed.
    `settings` are for the eval's own modules, where the worker imports those."""

    variants: list[Variant]
    addresses: dict[str, str] = {}
    services: dict[str, Service] = {}
    scoring: Scoring | None = None
    ctx: Context = Context()
    workshop: tuple[Any, Path | None, Path | None] | None = None
    case_classes: set[type] = set()
    settings: Globals = {}


def prepare(key: str, versions: str, plan: bytes) -> dict[str, dict[str, str]] | str:
    """What decides the work of this worker's agents, or why it cannot take part."""
    if versions != VERSIONS:
        return f"it has {VERSIONS}, not {versions}."
    try:
        site = _Site(key, plan)
        return site.started.result()
    except BakeoffError as error:
        return redact(str(error))
    except (Exception, SystemExit) as error:
        return f"it cannot load the eval: {redact(summary(error))}. Install what that needs there."


def perform(key: str, computes: bool, request: bytes) -> bytes | None:
    """None if the run is not here: it has ended, or this is a new worker at an old address."""
    if (site := _sites.get(key)) is None:
        return None
    if not computes:
        secede()  # waiting for a server needs none of the worker's threads
    with suppress(CancelledError):
        return asyncio.run_coroutine_threadsafe(site.answer(request), site.loop).result()
    return None


async def leave(key: str) -> None:
    """Returns once the run's calls are cancelled, and its agents are gone."""
    if site := _sites.get(key):
        site.loop.call_soon_threadsafe(site.ending.set)
        await asyncio.to_thread(site.thread.join, 30)


class _Site:
    """It has an event loop of its own, so that users' code cannot stall the worker's."""

    def __init__(self, key: str, plan: bytes) -> None:
        self._key, self._worker = key, get_worker()
        self._plan: Plan
        self._plan, self._codec = unpack(plan)
        adopt(self._plan.settings)
        self.started: Future[dict[str, dict[str, str]]] = Future()
        self.thread = threading.Thread(target=asyncio.run, args=(self._live(),), daemon=True)
        self.thread.start()

    async def _live(self) -> None:
        self.loop, self.ending = asyncio.get_running_loop(), asyncio.Event()
        async with AsyncExitStack() as stack:
            try:
                agents = await self._connect(stack)
            except Exception as error:
                self.started.set_exception(error)
                return
            _sites[self._key] = self
            self.started.set_result(agents)
            # The scheduler drops the key when its coordinator goes, even by `kill -9`.
            while self._key in self._worker.state.tasks and not self.ending.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.ending.wait(), 1)
            del _sites[self._key]
            for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _connect(self, stack: AsyncExitStack) -> dict[str, dict[str, str]]:
        plan, endpoints = self._plan, {}
        protect_environment()
        self._threads = stack.enter_context(closing(Threads()))
        for variant in plan.variants:
            if variant.model and (expected := plan.addresses.get(variant.name)):
                endpoint = endpoints[variant.name] = endpoint_of(variant.model)
                if endpoint.address != expected:  # its key is meant for its own address
                    raise InputError(
                        f"it would call {variant.model.name} at {endpoint.address}, not at "
                        f"{expected}. Set the provider's base URL alike on both."
                    )
        variants = await connected(plan.variants, endpoints, stack)
        variants = await served(variants, plan.services, plan.ctx.flags, stack)
        self._variants = {variant.name: variant for variant in variants}
        if plan.workshop is None:
            return {}
        sandbox, folder, keep_in = plan.workshop
        self._workshop = workshop = stack.enter_context(Workshop(sandbox, folder))
        workshop.keep_in = keep_in
        await try_workshop(workshop, plan.scoring)
        for variant in variants:
            harnesses.started(variant, workshop, None)  # which refuses a missing key
        return await harnesses.identities(variants, workshop)

    async def answer(self, request: bytes) -> bytes:
        """A result, or the Outage or Unmeasured to raise. None holds a key of this worker's."""
        try:
            method, case, ctx, parcel, *args = self._codec.loads(request)
            if ctx is not None:
                ctx = replace(ctx, flags=self._plan.ctx.flags, state=self._plan.ctx.state)
            work: Callable[..., Awaitable[Any]] = getattr(self, method)
            return self._codec.dumps(await work(case, ctx, parcel, *args), keyless=True)
        except Outage as outage:
            error: Exception = Outage(str(outage))  # a subclass may not survive pickling
            vars(error).update({name: self._fit(getattr(outage, name)) for name in vars(error)})
        except Unmeasured as reason:
            error = reason
        except Exception as cause:
            error = Unmeasured(f"it cannot be sent to or from a worker: {summary(cause)}")
        return self._codec.dumps(error, keyless=True)

    async def call(
        self, case: Case, ctx: Context | None, parcel: Parcel, name: str, timeout: float | None
    ) -> tuple[Call, bytes | str]:
        """What was returned is packed apart, or why it cannot be, so that the call is kept."""
        variant = self._variants[name]
        if variant.is_agent:
            variant = harnesses.started(variant, unpacked(self._workshop, parcel), timeout)
        call, returned = await call_here(self._threads, Cell(variant, case), ctx, timeout)
        try:
            return call, self._codec.dumps(self._fit(returned), keyless=True)
        except Exception as error:
            return call, summary(error)

    async def score(
        self, case: Case, ctx: Context | None, parcel: Parcel, output: Any, diff: str | None
    ) -> Any:
        scoring = self._plan.scoring
        assert scoring
        workshop = unpacked(self._workshop, parcel) if scoring.code else None
        try:
            return await scoring.unjudged(self._threads, workshop, output, diff, case, ctx)
        except USER_ERRORS as error:
            raise Unmeasured(scorer_error(case, error)) from None

    def _fit(self, value: Any) -> Any:
        """A client's `raw` response often holds its connection, and no score depends on it."""
        if isinstance(value, Reply):
            try:
                self._codec.dumps(value.raw)
            except Exception:
                return replace(value, raw=None)
        return value
