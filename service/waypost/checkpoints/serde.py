"""How values become a checkpoint's bytes."""

from dataclasses import dataclass
from typing import Any

import structlog
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from waypost.checkpoints.rows import LARGE_TYPE_PREFIX
from waypost.domain.project import SerdeConfig

logger = structlog.get_logger()


@dataclass(slots=True)
class Reference:
    kind: str
    value_id: int


class Serializer(JsonPlusSerializer):
    """Leaves a large value as a reference, as the stock saver decodes where it cannot await."""

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        if data[0].startswith(LARGE_TYPE_PREFIX):
            return Reference(data[0].removeprefix(LARGE_TYPE_PREFIX), int(data[1]))
        return super().loads_typed(data)


def serializer_for(config: SerdeConfig) -> Serializer:
    """Unless `config` says otherwise, a checkpoint can name only safe types and each graph's own classes."""
    msgpack = config.allowed_msgpack_modules
    if config.pickle_fallback or msgpack is True or config.allowed_json_modules is True:
        logger.warning("`checkpointer.serde` lets whoever can write to the database run code in this server.")
    options: dict[str, Any] = {} if msgpack is None else {"allowed_msgpack_modules": msgpack or None}
    return Serializer(
        pickle_fallback=config.pickle_fallback,
        allowed_json_modules=config.allowed_json_modules or None,
        **options,
    )
