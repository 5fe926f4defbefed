"""How values become a checkpoint's bytes."""

from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from waypost.checkpoints.rows import LARGE_TYPE_PREFIX
from waypost.domain.project import SerdeConfig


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
    return Serializer()
