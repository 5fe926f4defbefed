"""States made of the project's own classes. After the pause, each graph uses their methods."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel


class Size(Enum):
    LARGE = "large"


class Line(BaseModel):
    price: Decimal
    size: Size

    def describe(self):
        return f"{self.size.name} at {self.price * 2}"


@dataclass
class Parcel:
    price: Decimal
    size: Size

    describe = Line.describe


class PydanticOrder(BaseModel):
    customer: str
    item: Line | None = None
    summary: str = ""


@dataclass
class DataclassOrder:
    customer: str
    item: Parcel | None = None
    summary: str = ""


def build(order_class, item_class):
    def pack(order):
        return {"item": item_class(price=Decimal("1.10"), size=Size.LARGE)}

    def confirm(order):
        answer = interrupt("Send it?")
        assert type(order) is order_class and type(order.item) is item_class
        return {"summary": f"{order.customer}: {order.item.describe()}, {answer}"}

    return StateGraph(order_class).add_sequence([pack, confirm]).add_edge(START, "pack").compile()


pydantic_graph = build(PydanticOrder, Line)
dataclass_graph = build(DataclassOrder, Parcel)
