"""Where a model's name leads: an address, a protocol, and the one key that may go there."""

import os
import re
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from bakeoff.records.errors import InputError
from bakeoff.records.model import Model
from bakeoff.records.secrets import protect, protect_url
from bakeoff.records.service import is_url


class Provider(NamedTuple):
    """`variables` is the prefix of its `_BASE_URL` and `_API_KEY`; `price_list` is its id in
    genai-prices, which only hosted providers have."""

    base_url: str
    variables: str
    price_list: str | None = None
    protocol: Literal["chat", "messages"] = "chat"


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI", "openai"),
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC", "anthropic", "messages"),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI", "google"
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER", "openrouter"),
    "ollama": Provider("http://127.0.0.1:11434/v1", "OLLAMA"),
    "vllm": Provider("http://127.0.0.1:8000/v1", "VLLM"),
    "llamacpp": Provider("http://127.0.0.1:8080/v1", "LLAMACPP"),
}
_OPENAI_FAMILY = re.compile(r"gpt-(?!oss)|o\d|chatgpt|ft:")


class Endpoint(NamedTuple):
    """A model resolved against the environment. `name` is what the server calls it."""

    model: Model
    name: str
    url: str
    protocol: Literal["chat", "messages"]
    limit_field: str
    price_list: str | None
    key_variable: str | None
    needs_key: bool

    @property
    def address(self) -> str:
        """The URL without anything that could be a credential."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def key(self) -> str | None:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.needs_key and not key:
            raise InputError(f"{self.model.name} needs a key: set {self.key_variable}.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds a line break or a non-ASCII character.")
        protect(key)
        return key or None


def provider_in(model: Model) -> str:
    """The one of the PROVIDERS that its name begins with, or else the empty string."""
    prefix, _, name = model.name.partition("/")
    prefix = prefix.lower().replace(".", "")
    return prefix if name and prefix in PROVIDERS else ""


def endpoint_of(model: Model) -> Endpoint:
    provider, name = PROVIDERS.get(provider_in(model)), model.name.partition("/")[2]
    if provider is None:
        if not model.base_url:
            raise InputError(
                f"Model {model.name!r} names no provider. Write it as PROVIDER/NAME, with one of "
                f"{', '.join(PROVIDERS)}; or give the model a base_url."
            )
        provider, name = Provider(model.base_url, ""), model.name
    base_url = model.base_url or os.environ.get(f"{provider.variables}_BASE_URL")
    own_key = None if model.base_url else f"{provider.variables}_API_KEY"
    url = _request_url(model, base_url or provider.base_url, provider)
    return Endpoint(
        model=model,
        name=name,
        url=url,
        protocol=provider.protocol,
        limit_field=_limit_field(model, name, url, provider),
        price_list=provider.price_list,
        key_variable=model.api_key_env or own_key,
        needs_key=bool(model.api_key_env or (provider.price_list and not base_url)),
    )


def _limit_field(model: Model, name: str, url: str, provider: Provider) -> str:
    """OpenAI's newer models reject max_tokens; Ollama and others ignore its replacement."""
    if provider.variables not in ("OPENAI", ""):
        return "max_tokens"
    is_openai = not model.base_url or urlsplit(url).hostname == "api.openai.com"
    return "max_completion_tokens" if is_openai or _OPENAI_FAMILY.match(name) else "max_tokens"


def _request_url(model: Model, base_url: str, provider: Provider) -> str:
    if not is_url(base_url := base_url.strip()):
        raise InputError(f"The base URL of {model.name} must look like http://HOST:PORT/v1.")
    protect_url(base_url)
    parts = urlsplit(base_url)
    path = parts.path.rstrip("/")
    if provider.protocol == "messages":
        path = path.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"
    else:
        path = path.removesuffix("/chat/completions") + "/chat/completions"
    return parts._replace(path=path).geturl()
