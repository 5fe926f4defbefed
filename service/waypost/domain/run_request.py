"""The body that starts a run, as the protocol's clients send it."""

from itertools import islice
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    StringConstraints,
    field_validator,
    model_validator,
)
from pydantic_core.core_schema import custom_error_schema

from waypost.domain.durations import TEN_YEARS_IN_SECONDS
from waypost.domain.runs import Breakpoints, Durability, MultitaskStrategy, StreamMode
from waypost.domain.spelling import meant_by


def expected(words: str) -> GetPydanticSchema:
    """Follows a pattern in `Annotated`, so that a refusal says this and does not print the pattern."""
    return GetPydanticSchema(
        lambda source, schema_of: custom_error_schema(
            schema_of(source), "pattern", custom_error_message=f"expected {words}"
        )
    )


# An id has to fit in a URL's path and in an index. Some proxies tidy away a slash or a segment of dots.
ThreadId = Annotated[
    str,
    StringConstraints(
        min_length=1, max_length=255, pattern=r"^\.*[^/\x00-\x1f\x7f-\x9f.][^/\x00-\x1f\x7f-\x9f]*$"
    ),
    expected("text of 1 to 255 characters, with no slash or control character, and not only dots"),
]


class Body(BaseModel):
    """Clients send null for what they leave out, and fields that only newer servers know."""

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {key: value for key, value in data.items() if value is not None}
        return data


class SendTo(Body):
    node: str
    input: Any = None

    @model_validator(mode="before")
    @classmethod
    def _as_langgraph_names_it(cls, data: Any) -> Any:
        if isinstance(data, dict) and "input" not in data:
            return {**data, "input": data.get("arg", data.get("args"))}
        return data


class CommandBody(Body):
    resume: Any = Field(default=None, description="An answer, or a map from interrupt id to answer.")
    update: dict[str, Any] | list[Any] | None = None
    goto: list[str | SendTo] = []

    @field_validator("goto", mode="before")
    @classmethod
    def _as_list(cls, goto: Any) -> Any:
        return goto if isinstance(goto, list) else [goto] if goto else []


class CheckpointBody(Body):
    checkpoint_id: str | None = None
    checkpoint_ns: str = ""
    checkpoint_map: dict[str, str] | None = None

    def coordinates(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class ConfigBody(Body):
    model_config = ConfigDict(extra="allow")  # LangGraph reads other keys as `configurable`

    configurable: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    tags: list[str] = []
    recursion_limit: int | None = Field(default=None, ge=1)
    max_concurrency: int | None = Field(default=None, ge=1)
    run_name: str | None = None


class LangSmithTracer(Body):
    project_name: str | None = None
    example_id: UUID | None = None


class RunRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "assistant_id": "assistant",
                    "input": {"messages": [{"role": "user", "content": "What is 6 * 7?"}]},
                },
                {"command": {"resume": True}},
            ]
        }
    )

    assistant_id: str | None = Field(
        default=None,
        description="An assistant's or a graph's id. By default, the one that ran last on the thread.",
    )
    input: Any = None
    command: CommandBody | None = None
    checkpoint: CheckpointBody | None = None
    checkpoint_id: str | None = None

    config: ConfigBody = Field(default_factory=ConfigBody)
    context: dict[str, Any] = Field(default_factory=dict)
    metadata: dict[str, Any] = Field(default_factory=dict)
    interrupt_before: Breakpoints = None
    interrupt_after: Breakpoints = None
    durability: Durability | None = None
    checkpoint_during: bool | None = Field(default=None, description="`false` means `durability: exit`.")

    stream_mode: list[StreamMode] | StreamMode = "values"
    stream_subgraphs: bool = False
    on_disconnect: Literal["cancel", "continue"] = "continue"

    multitask_strategy: MultitaskStrategy = "enqueue"
    if_not_exists: Literal["create", "reject"] = "reject"
    on_completion: Literal["delete", "keep"] | None = None
    after_seconds: float = Field(default=0, ge=0, le=TEN_YEARS_IN_SECONDS)
    webhook: str | None = None
    langsmith_tracer: LangSmithTracer | None = None

    @model_validator(mode="before")
    @classmethod
    def _nothing_is_misplaced(cls, data: Any) -> Any:
        """A run with no input and no command passes a breakpoint, so a slip must not look like one."""
        if not isinstance(data, dict) or data.get("input") is not None or data.get("command") is not None:
            return data
        unknown = (key for key, value in data.items() if value is not None and key not in cls.model_fields)
        for key in islice(unknown, 20):  # comparing spellings is slow, and a body can have countless keys
            if key in CommandBody.model_fields:
                raise ValueError(f'`{key}` belongs inside `command`: {{"command": {{"{key}": ...}}}}')
            if meant := meant_by(key, ("input", "command")):
                raise ValueError(f"`{key}` is no field of a run. Did you mean `{meant}`?")
        return data
