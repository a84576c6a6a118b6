"""A [models.NAME] table of arena.toml, and the models that exist without one."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator, model_validator

from arena.settings.section import Section


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("write a number, not true or false")
    return value


Dollars = Annotated[float, Field(ge=0), BeforeValidator(_not_a_flag)]
Count = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(_not_a_flag)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_a_flag)]

CONCURRENCY = {"openai": 16, "anthropic": 8, "vllm": 128, "local": 2, "http": 8, "python": 4, "cascade": 16}
# Providers that are no model server, with the keys that each needs.
SYSTEMS = {"http": ("base_url", "body", "answer"), "python": ("function",), "cascade": ("first", "then")}
_OWN_KEYS = {"http": ("body", "answer", "cost_usd"), "python": ("function",), "cascade": ("first", "then")}
_OF_SERVERS = ("reasoning", "min_token_limit", "extra_body", "batch")
_OF_MEMBERS = ("price", "concurrency", "requests_per_minute", "tokens_per_minute", "timeout", "max_model_len")
_UNUSED_KEYS = {
    "http": (*_OF_SERVERS, "temperature", "max_tokens"),
    "python": (*_OF_SERVERS, "temperature", "max_tokens", "base_url", "api_key_env"),
    "cascade": (*_OF_SERVERS, *_OF_MEMBERS, "base_url", "api_key_env"),
}
PROMPT, MESSAGES = "{prompt}", "{messages}"
LAUNCH_KEYS = ("tensor_parallel_size", "data_parallel_size", "gpu_memory_utilization", "devices", "vllm_args")
# Arena sets these itself, and its records and budgets rely on them.
OWN_FIELDS = {
    "model",
    "messages",
    "stream",
    "n",
    "temperature",
    "top_p",
    "max_tokens",
    "max_completion_tokens",
}


class Price(Section):
    """USD per million tokens, per hour of one GPU, or per call of an endpoint or a function."""

    input: Dollars | None = None
    output: Dollars | None = None
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None
    gpu_hour: Dollars | None = None
    gpus: Count | None = None  # of each server; a launched one has as many as its parallel sizes take
    # Left out of dumps when unset, since stored runs' fingerprints hash them.
    call: Dollars | None = Field(default=None, exclude_if=lambda usd: usd is None)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = {name for name, value in self if value is not None}
        by_tokens = given - {"cached_input", "cache_write"} == {"input", "output"}
        if not by_tokens and given - {"gpus"} != {"gpu_hour"} and given != {"call"}:
            raise ValueError("write { input = 0.15, output = 0.60 } or { gpu_hour = 2.50 }")
        if (self.cached_input or 0) > (self.input or 0):
            raise ValueError("cached_input is above input. Swap them")
        return self


class ModelSettings(Section):
    provider: Literal["openai", "anthropic", "vllm", "local", "http", "python", "cascade"]
    model: str = Field(min_length=1)
    extends: str | None = None  # whose keys it has taken over
    system: str | None = None
    temperature: Annotated[float, Field(ge=0, le=2), BeforeValidator(_not_a_flag)] | None = None
    max_tokens: Count | None = None
    revision: str | None = None  # part of its version, where the name and the server stay the same
    batch: bool = False  # send jobs' calls through the provider's batch API
    base_url: str | list[str] | None = None
    api_key_env: str | None = None
    price: Price | None = None
    concurrency: Count = 16  # the default depends on the provider
    requests_per_minute: Count | None = None
    tokens_per_minute: Count | None = None
    timeout: Positive = 600  # seconds, for one try
    max_model_len: Count | None = None
    reasoning: str | None = None  # the effort of requests that name none
    min_token_limit: Count | None = None  # raises lower limits that the user did not set, such as a judge's
    extra_body: dict[str, Any] = Field(default_factory=dict)
    family: str | None = None  # its maker or line, for identity leaks and a judge's self-preference
    threads: Count | None = None
    tensor_parallel_size: Count = 1
    data_parallel_size: Count = 1
    gpu_memory_utilization: Annotated[Positive, Field(le=1)] | None = None
    devices: list[int] = Field(default_factory=list)  # the GPUs that it may use; all by default
    vllm_args: list[str] = Field(default_factory=list)
    body: dict[str, Any] = Field(default_factory=dict)
    answer: str | None = None  # JMESPath, as is cost_usd
    cost_usd: str | None = None
    function: str | None = None
    first: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = Field(
        default_factory=list, max_length=100
    )
    then: str | None = None

    @property
    def members(self) -> list[str]:
        """A cascade's, with `then` last."""
        return [*self.first, self.then] if self.then else []

    @property
    def prompting(self) -> dict[str, Any]:
        """What it sets in every request."""
        given = {
            "system": self.system or None,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
        }
        return {key: value for key, value in given.items() if value is not None}

    @property
    def urls(self) -> list[str]:
        given = [self.base_url] if isinstance(self.base_url, str) else self.base_url or []
        return [url.strip() if self.provider == "http" else url.strip().rstrip("/") for url in given]

    @property
    def is_launched(self) -> bool:
        """Whether Arena starts this model's server."""
        return self.provider in ("local", "vllm") and not self.base_url

    @model_validator(mode="before")
    @classmethod
    def _provider_defaults(cls, values: Any) -> Any:
        provider = str(values.get("provider")).strip().lower() if isinstance(values, dict) else None
        if provider not in CONCURRENCY:
            return values
        if unused := [key for key in _UNUSED_KEYS.get(provider, ()) if key in values]:
            where = "set it for the members" if provider == "cascade" else "it would have no effect"
            raise ValueError(f'remove {unused[0]}: with provider = "{provider}", {where}')
        replicas = len(urls) if isinstance(urls := values.get("base_url"), list) and urls else 1
        on_this_cpu = {"timeout": 3600, "price": Price(input=0, output=0), "max_model_len": 8192}
        defaults = on_this_cpu if provider == "local" else {"model": provider} if provider in SYSTEMS else {}
        return {"concurrency": CONCURRENCY[provider] * replicas} | defaults | values | {"provider": provider}

    @field_validator("base_url", mode="before")
    @classmethod
    def _plain_urls(cls, given: Any) -> Any:
        if given is None:
            return None
        for url in given if given and isinstance(given, list) else [given]:
            if not is_plain_url(url):
                raise ValueError('write a URL such as "http://127.0.0.1:8000/v1", with no password or query')
        return given

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        # Some keys are valid variable names too, but those are long and have small letters.
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[A-Za-z_]\w{0,23}", name):
            raise ValueError(
                'write the name of an environment variable, such as "OPENAI_API_KEY", not the key'
            )
        return name

    @field_validator("extra_body")
    @classmethod
    def _leaves_own_fields(cls, body: dict[str, Any]) -> dict[str, Any]:
        if clash := sorted(OWN_FIELDS & body.keys()):
            raise ValueError(f"remove {', '.join(clash)}, which each run sets itself")
        return _as_json(body)

    @field_validator("body")
    @classmethod
    def _holds_the_question(cls, body: dict[str, Any]) -> dict[str, Any]:
        marked = {text for text in texts_in(_as_json(body)) if PROMPT in text or MESSAGES in text}
        if not marked or marked - {PROMPT, MESSAGES}:
            raise ValueError(
                'write "{prompt}" or "{messages}" as a whole value, with no text around it, '
                'such as body = { question = "{prompt}" }'
            )
        return body

    @field_validator("answer", "cost_usd")
    @classmethod
    def _is_jmespath(cls, path: str) -> str:
        import jmespath

        try:
            jmespath.compile(path)
        except ValueError:
            raise ValueError('write a JMESPath, such as "data.text" or "choices[0].text"') from None
        return path

    @field_validator("function")
    @classmethod
    def _names_a_function(cls, name: str) -> str:
        module, _, function = name.strip().partition(":")
        parts = [*module.split("."), *function.split(".")]
        if module.endswith(".py") or not all(part.isidentifier() for part in parts):
            raise ValueError('write "MODULE:FUNCTION", such as "my_app:answer" for answer() in my_app.py')
        return name.strip()

    @model_validator(mode="after")
    def _has_its_own_keys(self) -> Self:
        for provider, keys in _OWN_KEYS.items():
            if provider != self.provider and (stray := [key for key in keys if getattr(self, key)]):
                raise ValueError(f'remove {stray[0]}, which is for provider = "{provider}"')
        if missing := [key for key in SYSTEMS.get(self.provider, ()) if not getattr(self, key)]:
            raise ValueError(f'provider = "{self.provider}" needs {" and ".join(missing)}')
        if self.price and self.price.call is not None and self.provider not in SYSTEMS:
            raise ValueError('a price per call is for provider = "http" or "python". Give input and output')
        if self.first.count(self.then or "") == 1:
            raise ValueError("then is in first too, and would only repeat its reply. Name another model")
        return self

    @model_validator(mode="after")
    def _fits_provider(self) -> Self:
        launch = [key for key in LAUNCH_KEYS if key in self.model_fields_set]
        if launch and (self.provider != "vllm" or self.base_url):
            raise ValueError(f'remove {launch[0]}, which is for provider = "vllm" without a base_url')
        if self.provider == "local" and self.base_url:
            raise ValueError(
                'remove base_url, or use provider = "openai" for a server that is already running'
            )
        if self.provider != "local" and self.threads:
            raise ValueError('remove threads, which is for provider = "local"')
        if self.provider != "vllm" and len(self.urls) > 1:
            raise ValueError('give one base_url, or use provider = "vllm" for replicas')
        return self


def _as_json(body: dict[str, Any]) -> dict[str, Any]:
    try:
        json.dumps(body, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("JSON has no dates, nan or inf. Put the value in quotes") from None
    return body


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)


def is_plain_url(url: object) -> bool:
    """Messages show URLs, so one that could hold a secret is refused."""
    try:
        parts = urlsplit(url.strip() if isinstance(url, str) else "")
        is_http = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_http and not (parts.username or parts.password or parts.query)


BUILT_IN = {
    f"smollm2-{size.lower()}": ModelSettings(
        provider="local", model=f"HuggingFaceTB/SmolLM2-{size}-Instruct", family="SmolLM"
    )
    for size in ("135M", "360M")
}
BUILT_IN_JUDGE = "smollm2-360m"


def model_named(name: str, configured: Mapping[str, ModelSettings]) -> ModelSettings | None:
    """A configured or built-in model, or a hosted one written as openai/NAME or anthropic/NAME."""
    if found := configured.get(name) or BUILT_IN.get(name):
        return found
    provider, _, model = name.partition("/")
    if provider in ("openai", "anthropic") and model.strip():
        return ModelSettings.model_validate({"provider": provider, "model": model})
    return None
