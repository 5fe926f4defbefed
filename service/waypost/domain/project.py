"""The contents of langgraph.json."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    field_validator,
    model_validator,
)

from waypost.domain.durations import TEN_YEARS_IN_SECONDS
from waypost.domain.spelling import meant_by

Name = Annotated[str, StringConstraints(min_length=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

# They tell `langgraph build` how to make an image, or an editor how to check the file.
KEYS_WITHOUT_EFFECT = frozenset(
    {
        "$schema",
        "_INTERNAL_docker_tag",
        "api_version",
        "base_image",
        "dockerfile_lines",
        "image_distro",
        "keep_pkg_tools",
        "node_version",
        "pip_config_file",
        "pip_installer",
        "python_version",
        "source",
    }
)
_JAVASCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")


class Section(BaseModel):
    """Keeps unknown keys, so that a file written for a newer server starts, with a warning."""

    model_config = ConfigDict(extra="allow", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data

    def unknown_keys(self) -> Iterator[str]:
        yield from self.model_extra or ()
        for name in type(self).model_fields:
            value = getattr(self, name)
            if isinstance(value, Section):
                yield from (f"{name}.{key}" for key in value.unknown_keys())


class GraphEntry(Section):
    path: Name
    description: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str) else data

    @property
    def is_javascript(self) -> bool:
        return self.path.endswith(_JAVASCRIPT_SUFFIXES) or self.path.rpartition(":")[0].endswith(
            _JAVASCRIPT_SUFFIXES
        )


class AuthCacheConfig(Section):
    cache_keys: list[str] = []
    ttl_seconds: Positive | None = None
    max_size: int | None = Field(default=None, gt=0)


class AuthConfig(Section):
    path: Name
    disable_studio_auth: bool = False
    openapi: dict[str, Any] | None = None
    cache: AuthCacheConfig | None = None


class CorsConfig(Section):
    allow_origins: list[str] = []
    allow_origin_regex: str | None = None
    allow_methods: list[str] = []
    allow_headers: list[str] = []
    allow_credentials: bool = False
    expose_headers: list[str] = []
    max_age: int = 600


class HeaderPatterns(Section):
    includes: list[str] = Field(default=[], validation_alias=AliasChoices("includes", "include"))
    excludes: list[str] = Field(default=[], validation_alias=AliasChoices("excludes", "exclude"))

    def allows(self, name: str) -> bool:
        def matches(patterns: list[str]) -> bool:
            return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)

        return matches(self.includes) and not matches(self.excludes)


class HttpConfig(Section):
    app: str | None = None
    cors: CorsConfig = CorsConfig()
    mount_prefix: str = ""
    middleware_order: Literal["auth_first", "middleware_first"] = "middleware_first"
    enable_custom_route_auth: bool = False
    configurable_headers: HeaderPatterns = HeaderPatterns()
    logging_headers: HeaderPatterns = HeaderPatterns()
    disable_assistants: bool = False
    disable_threads: bool = False
    disable_runs: bool = False
    disable_store: bool = False
    disable_meta: bool = False
    disable_webhooks: bool = False
    # Waypost serves none of these three, so only an explicit `false` asks for something.
    disable_mcp: bool = True
    disable_a2a: bool = True
    disable_ui: bool = True

    @field_validator("mount_prefix")
    @classmethod
    def _with_leading_slash_only(cls, prefix: str) -> str:
        return f"/{prefix.strip('/')}".rstrip("/")


class AnnIndexConfig(Section):
    kind: Literal["hnsw", "ivfflat", "flat"] = "hnsw"
    vector_type: Literal["vector", "halfvec"] = "vector"
    m: int | None = None
    ef_construction: int | None = None
    nlist: int | None = None


class StoreIndexConfig(Section):
    dims: int = Field(gt=0)
    embed: Name
    fields: list[str] | None = None
    distance_type: Literal["cosine", "l2", "inner_product"] = "cosine"
    ann_index_config: AnnIndexConfig | None = None


class StoreTtlConfig(Section):
    default_ttl: Positive | None = None  # minutes
    refresh_on_read: bool = True
    sweep_interval_minutes: Positive = 5


class StoreConfig(Section):
    index: StoreIndexConfig | None = None
    ttl: StoreTtlConfig = StoreTtlConfig()
    path: str | None = None


class ThreadTtlConfig(Section):
    strategy: Literal["delete", "keep_latest"] = "delete"
    default_ttl: Positive | None = None  # minutes
    sweep_interval_minutes: Positive = 5
    sweep_limit: int = Field(default=1000, gt=0)


class SerdeConfig(Section):
    allowed_json_modules: list[tuple[str, ...]] | bool | None = None
    allowed_msgpack_modules: list[tuple[str, ...]] | bool | None = None
    pickle_fallback: bool = False


class CheckpointerConfig(Section):
    ttl: ThreadTtlConfig = ThreadTtlConfig()
    serde: SerdeConfig = SerdeConfig()
    path: str | None = None


class WebhookUrlPolicy(Section):
    require_https: bool = True
    allowed_domains: list[str] | None = None
    allowed_ports: list[int] | None = None
    max_url_length: int = Field(default=4096, gt=0)
    disable_loopback: bool = True


class WebhooksConfig(Section):
    headers: dict[str, str] = {}
    env_prefix: str = "LG_WEBHOOK_"
    url: WebhookUrlPolicy = WebhookUrlPolicy(require_https=False)  # as on the LangGraph server


class OnExpiry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    resume: JsonValue


class ReviewRule(BaseModel):
    """Who may answer the pauses of a graph, or of one of its nodes, and for how long."""

    # A misspelt `permission` would leave the approval open to everyone.
    model_config = ConfigDict(extra="forbid", frozen=True)

    graph: Name
    node: Name | None = None
    permission: Name | None = None
    expires_in: Positive | None = Field(default=None, le=TEN_YEARS_IN_SECONDS)  # seconds
    on_expiry: OnExpiry | None = None

    @model_validator(mode="after")
    def _expiry_has_a_deadline(self) -> Self:
        if self.on_expiry and self.expires_in is None:
            raise ValueError("`on_expiry` needs `expires_in`")
        return self


class ProjectConfig(Section):
    graphs: dict[Name, GraphEntry]
    dependencies: list[str] = []
    env: str | dict[str, str] = {}
    auth: AuthConfig | None = None
    http: HttpConfig = HttpConfig()
    store: StoreConfig = StoreConfig()
    checkpointer: CheckpointerConfig = CheckpointerConfig()
    webhooks: WebhooksConfig = WebhooksConfig()
    reviews: list[ReviewRule] = []
    encryption: Any = None
    priority: Any = None
    ui: Any = None
    ui_config: Any = None

    @field_validator("env", mode="before")
    @classmethod
    def _env_values_as_text(cls, env: Any) -> Any:
        if isinstance(env, str):
            return env
        if not isinstance(env, dict) or not all(isinstance(v, str | int | float) for v in env.values()):
            raise ValueError("expected the path of a .env file, or a map from names to text")
        return {name: value if isinstance(value, str) else str(value).lower() for name, value in env.items()}

    @model_validator(mode="after")
    def _can_be_served_safely(self) -> Self:
        if not self.python_graphs:
            raise ValueError('`graphs` names no Python graph. Add one, as in {"agent": "./agent.py:graph"}')
        if self.encryption:
            raise ValueError(
                "`encryption` is not supported, and data would be stored unencrypted. "
                "Remove the key to accept that"
            )
        for name, path in (("checkpointer", self.checkpointer.path), ("store", self.store.path)):
            if path:
                raise ValueError(
                    f"`{name}.path` is not supported, and data would go to Waypost's database "
                    f"instead of your own {name}. Remove the key to accept that"
                )
        for key, value in (self.model_extra or {}).items():
            if isinstance(value, dict | list) and (meant := meant_by(key, ("auth", "reviews"))):
                raise ValueError(f"`{key}` is unknown, and would protect nothing. Did you mean `{meant}`?")
        return self

    @property
    def python_graphs(self) -> dict[str, GraphEntry]:
        return {graph_id: entry for graph_id, entry in self.graphs.items() if not entry.is_javascript}

    def unsupported(self) -> list[str]:
        """One sentence for each thing that the file asks for and Waypost goes without."""
        asked_for = {
            "Generative UI (`ui`) is not supported.": self.ui or self.ui_config or not self.http.disable_ui,
            "The `priority` hook is not supported: callers take turns, each in its own order.": self.priority,
            "MCP (`http.disable_mcp: false`) is not supported.": not self.http.disable_mcp,
            "A2A (`http.disable_a2a: false`) is not supported.": not self.http.disable_a2a,
        }
        sentences = [sentence for sentence, wanted in asked_for.items() if wanted]
        unknown = [key for key in self.unknown_keys() if key not in KEYS_WITHOUT_EFFECT]
        for graph_id, entry in self.graphs.items():
            unknown += (f"graphs.{graph_id}.{key}" for key in entry.unknown_keys())
            if entry.is_javascript:
                sentences.append(f"Graph `{graph_id}` is not served: JavaScript graphs are not supported.")
        return sentences + [f"The key `{key}` is unknown and has no effect." for key in unknown]
