"""Drawings, schemas and node names of graphs that are awkward to describe."""

import threading
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langchain_core.tools import tool
from langgraph.channels import LastValue
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel.remote import RemoteGraph

from tests.support.ports import free_port
from waypost.runtime.introspection import drawing, node_names, schemas, subgraphs


def single(name, node=lambda state: None, state=MessagesState, **options):
    return StateGraph(state, **options).add_node(name, node).add_edge(START, name).compile()


def test_an_exotic_field_costs_only_its_own_schema():
    class State(TypedDict):
        name: str
        lock: threading.Event

    @dataclass
    class Context:
        limit: int
        lock: threading.Event

    described = schemas(single("a", state=State, context_schema=Context), "exotic")

    for key in ("input_schema", "output_schema", "state_schema"):
        assert described[key]["properties"]["name"]["type"] == "string"
        assert "lock" in described[key]["properties"]
    assert described["context_schema"]["properties"]["limit"]["type"] == "integer"


def test_subgraphs_are_found_by_depth_and_namespace():
    graph = single("outer", single("inner", single("leaf")))

    assert list(subgraphs(graph, "g")) == ["outer"]
    assert list(subgraphs(graph, "g", recurse=True)) == ["outer", "outer|inner"]
    assert "messages" in subgraphs(graph, "g", "outer|inner")["outer|inner"]["state_schema"]["properties"]
    assert "outer:inner:leaf" in [node["id"] for node in drawing(graph, xray=True)["nodes"]]


def test_a_remote_subgraph_is_drawn_without_calling_it():
    graph = single("remote", RemoteGraph("other", url=f"http://127.0.0.1:{free_port()}"))

    assert {"source": "remote", "target": "__end__"} in drawing(graph, xray=True)["edges"]


def test_a_graph_that_fails_a_dry_run_is_drawn_as_declared():
    class NeverEmpty(LastValue):
        def from_checkpoint(self, checkpoint):
            raise ValueError("needs a saved value")

    class State(TypedDict):
        total: Annotated[int, NeverEmpty]

    graph = single("add", state=State)

    assert drawing(graph)["edges"] == [{"source": "__start__", "target": "add"}]


def test_node_names_follow_helpers_tables_tools_and_tasks():
    teams = {"refunds": single("approve_refund")}
    researcher = single("search")

    def delegate(team, state):
        return teams[team].invoke(state)

    @tool
    def research():
        """Look something up."""
        return researcher.invoke({})

    notary = single("countersign")

    @task
    def sign():
        return notary.invoke({})

    @entrypoint()
    def paperwork(request):
        return sign().result()

    builder = StateGraph(MessagesState).add_edge(START, "route")
    builder.add_node("route", lambda state: delegate("refunds", state))
    builder.add_node("tools", ToolNode([research]))
    builder.add_node("file", paperwork)

    expected = {"route", "approve_refund", "tools", "search", "file", "paperwork", "countersign"}
    assert node_names(builder.compile()) == expected


def test_a_subgraph_with_an_error_handler_opens_up():
    inner = StateGraph(MessagesState).add_edge(START, "look_up")
    inner.add_node("look_up", lambda state: {}, error_handler=lambda state: {})
    outer = StateGraph(MessagesState).add_node("parcels", inner.compile()).add_edge(START, "parcels")

    assert "parcels:look_up" in [node["id"] for node in drawing(outer.compile(), xray=True)["nodes"]]
