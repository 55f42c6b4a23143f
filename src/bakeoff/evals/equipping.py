"""Getting a run's variants and scorers ready to be called, here or on a cluster."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bakeoff.evals.callbacks import Context
from bakeoff.evals.cases import Case
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.matrix import Matrix
from bakeoff.evals.models import connected
from bakeoff.evals.options import Settings
from bakeoff.evals.session import panel_for
from bakeoff.records.errors import missing_extra
from bakeoff.store.locations import Location

if TYPE_CHECKING:
    from bakeoff.backends.agents.workshop import Workshop
    from bakeoff.evals.cluster.coordinator import Cluster
    from bakeoff.evals.cluster.modules import Globals
    from bakeoff.evals.judging import Panel


class Equipment:
    """What is opened here closes with the `stack`. `agents` holds, by variant, what could be
    learned only by starting its harness."""

    def __init__(
        self, declared: Declaration, settings: Settings, matrix: Matrix, stack: AsyncExitStack
    ) -> None:
        self._declared, self._settings = declared, settings
        self._matrix, self._stack = matrix, stack
        self.variants = matrix.variants
        self.has_agents = any(variant.is_agent for variant in self.variants)
        self.agents: dict[str, dict[str, str]] = {}
        self.panel: Panel | None = None
        self.workshop: Workshop | None = None
        self.cluster: Cluster | None = None
        self._before_setup: Globals = {}

    def check(self, cases: Sequence[Case], store: Location) -> None:
        """All that needs no key, program or worker."""
        declared, settings = self._declared, self._settings
        self.panel = panel_for(declared, settings, cases)
        if self._matrix.services:
            from bakeoff.evals.services import check_bodies

            check_bodies(self._matrix.services.values(), cases, settings.flags)
        if self.has_agents or declared.scoring().code:
            from bakeoff.evals.workspaces import open_workshop

            self.workshop = open_workshop(declared, settings, store, self._stack)

    async def connect(self) -> None:
        matrix, settings, stack = self._matrix, self._settings, self._stack
        if settings.cluster:
            _need_dask()
            from bakeoff.evals.cluster.modules import globals_beside

            self._before_setup = globals_beside(self._declared.folder)
            return
        if self.panel:
            await self.panel.connect(stack)
        self.variants = await connected(self.variants, matrix.endpoints, stack)
        if matrix.services:
            from bakeoff.evals.services import served

            self.variants = await served(self.variants, matrix.services, settings.flags, stack)
        if workshop := self.workshop:
            from bakeoff.evals.harnesses import started
            from bakeoff.evals.workspaces import try_workshop

            await try_workshop(workshop, self._declared.scoring())
            self.variants = [started(v, workshop, settings.runner.timeout) for v in self.variants]

    async def meet_agents(self) -> None:
        if not (self.has_agents and self.workshop):
            return
        if address := self._settings.cluster:
            _need_dask()
            from bakeoff.evals.cluster.coordinator import coordinating
            from bakeoff.evals.cluster.site import Plan

            plan = Plan([variant for variant in self.variants if variant.is_agent])
            async with coordinating(address, plan, self.workshop, None) as cluster:
                self.agents = cluster.agents or {}
        else:
            from bakeoff.evals.harnesses import identities

            self.agents = await identities(self.variants, self.workshop)

    async def send(self, cases: Sequence[Case], ctx: Context) -> None:
        """To the cluster, if there is one. It comes after `setup`, so that its work goes too."""
        if not (address := self._settings.cluster):
            return
        from bakeoff.evals.cluster.coordinator import coordinating
        from bakeoff.evals.cluster.site import Plan

        panel, scoring = self.panel, self._declared.scoring()
        variants = [*self.variants, *(panel.variants if panel else ())]
        endpoints = self._matrix.endpoints | (panel.endpoints if panel else {})
        wants_ctx = scoring.wants_ctx or any(v.function and v.function.wants_ctx for v in variants)
        plan = Plan(
            variants,
            {name: endpoint.address for name, endpoint in endpoints.items()},
            self._matrix.services,
            None if scoring.is_light else scoring,
            ctx if wants_ctx else replace(ctx, state=None),
        )
        joining = coordinating(
            address,
            plan,
            self.workshop,
            self._declared.folder,
            cases=cases,
            before_setup=self._before_setup,
            agents=self.agents,
        )
        cluster = self.cluster = await self._stack.enter_async_context(joining)
        self.variants = [cluster.sent(variant) for variant in self.variants]
        if panel:
            panel.variants = [cluster.sent(variant) for variant in panel.variants]


def _need_dask() -> None:
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise missing_extra("A cluster", "cluster") from None
