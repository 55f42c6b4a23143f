"""From a declared HTTP service to a variant that can be called."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

from bakeoff.backends.api import open_session
from bakeoff.backends.service import ServiceApi, body_template
from bakeoff.evals.cases import Case, fields_of
from bakeoff.evals.cells import Variant
from bakeoff.evals.matrix import Matrix
from bakeoff.evals.options import Settings


async def served(
    variants: list[Variant],
    matrix: Matrix,
    cases: Sequence[Case],
    settings: Settings,
    stack: AsyncExitStack | None,
) -> list[Variant]:
    """Each body is checked against the cases. With a `stack`, the services are connected."""
    for template in map(body_template, matrix.services.values()):
        for case in cases:
            template.render(case.fields, settings.flags, case.id)
    if stack is None:
        return variants
    session = await stack.enter_async_context(open_session())

    def connected(name: str) -> Variant:
        api = ServiceApi(matrix.services[name], session, settings.flags)

        async def ask(case: Any) -> Any:
            return await api(fields_of(case))

        return Variant.of(name, ask)

    return [connected(v.name) if v.name in matrix.services else v for v in variants]
