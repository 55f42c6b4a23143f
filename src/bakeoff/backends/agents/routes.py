"""Which harness can run which model, and the way from one to the other."""

import re
from typing import NamedTuple

from bakeoff.backends.agents import claude_code, codex, gemini, opencode, program
from bakeoff.backends.agents.adapter import Adapter, Route
from bakeoff.backends.providers import PROVIDERS, Endpoint, endpoint_of, provider_in
from bakeoff.records.harness import Harness
from bakeoff.records.model import Model

ADAPTERS: dict[str, Adapter] = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
}
_API_PATH = re.compile(r"(/v1/messages|(/v1beta/openai)?/chat/completions)(?=$|\?)")


class Pair(NamedTuple):
    """A harness, on a model or on its own default."""

    harness: Harness
    model: Model | None

    @property
    def adapter(self) -> Adapter:
        return ADAPTERS.get(self.harness.name, program)

    @property
    def provider(self) -> str:
        return provider_in(self.model) if self.model else self.adapter.PROVIDERS[0]

    def endpoint(self) -> Endpoint | None:
        """None for a program that is left to find its model by itself."""
        if self.adapter is program and not (self.provider or (self.model and self.model.base_url)):
            return None
        return endpoint_of(self.model or Model(f"{self.provider}/default"))

    def obstacle(self) -> str | None:
        """Why the two cannot work together."""
        name, model, providers = self.harness.name, self.model, self.adapter.PROVIDERS
        if model is None:
            return None if providers[0] or self.adapter is program else f"{name} needs a model"
        self.endpoint()  # a name that leads nowhere is a mistake, and no obstacle
        if self.provider not in providers:
            return f"{name} runs only {', '.join(filter(None, providers))} models"
        for setting in ("temperature", "max_tokens", "params"):
            if getattr(model, setting) is not None:
                return f"a harness makes its own calls, so it cannot be given `{setting}`"
        return None

    def route(self) -> Route:
        """Raises InputError if the key is missing."""
        endpoint = self.endpoint()
        if endpoint is None:
            return Route("", self.model.name if self.model else None, None, "")
        base_url = _API_PATH.sub("", endpoint.url)
        hosted = PROVIDERS[self.provider].base_url if endpoint.price_list else ""
        is_usual = self.provider != "openrouter" and base_url == hosted.removesuffix(
            "/v1beta/openai"
        )
        # Agents insist on some key, even for a server that wants none.
        key = endpoint.key() or "unused"
        return Route(
            self.provider,
            endpoint.name if self.model else None,
            None if is_usual else base_url,
            key,
        )
