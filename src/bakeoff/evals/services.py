"""From a declared HTTP service to a variant that can be called."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any

from bakeoff.backends.api import open_session
from bakeoff.backends.service import ServiceApi, body_template
from bakeoff.evals.cases import Case, fields_of
from bakeoff.evals.cells import Variant
from bakeoff.records.service import Service


def check_bodies(services: Iterable[Service], cases: Sequence[Case], flags: dict[str, Any]) -> None:
    for template in map(body_template, services):
        for case in cases:
            template.render(case.fields, flags, case.id)


async def served(
    variants: list[Variant],
    services: Mapping[str, Service],
    flags: dict[str, Any],
    stack: AsyncExitStack,
) -> list[Variant]:
    if not services:
        return variants
    session = await stack.enter_async_context(open_session())

    def connected(name: str) -> Variant:
        api = ServiceApi(services[name], session, flags)

        async def ask(case: Any) -> Any:
            return await api(fields_of(case))

        return Variant.of(name, ask)

    return [connected(v.name) if v.name in services else v for v in variants]
