"""Finds what would go wrong when a project is served, without a database."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches

from waypost.domain.errors import StartupError
from waypost.domain.project import ReviewRule
from waypost.domain.webhooks import operator_headers
from waypost.runtime.auth import ProjectAuth
from waypost.runtime.graphs import Graph, Graphs
from waypost.runtime.http_app import load_app
from waypost.runtime.introspection import node_names
from waypost.runtime.project import Project
from waypost.runtime.store_config import store_options


class NeedsUser(StartupError):
    """A factory builds its graph only for a signed-in user. That is no fault, but hides the graph from us."""


def check_project(project: Project) -> list[str]:
    """Every problem, each with its file and cause. Empty when the project can be served."""
    problems = []
    working = []
    for graph_id in project.config.python_graphs:
        try:
            build_for_inspection(Graphs(project, only=[graph_id]), graph_id)
        except NeedsUser:
            working.append(graph_id)
        except StartupError as error:
            problems.append(error.message)
        else:
            working.append(graph_id)
    problems += check_review_rules(project.config.reviews, Graphs(project, only=working))
    return problems + list(_check_other_code(project))


def check_review_rules(rules: Sequence[ReviewRule], graphs: Graphs) -> list[str]:
    """A sentence for each rule that would guard nothing, or that repeats another."""
    problems = []
    for position, rule in enumerate(rules):
        repeats = any((other.graph, other.node) == (rule.graph, rule.node) for other in rules[:position])
        problem = "an earlier rule has the same graph and node." if repeats else _rule_problem(rule, graphs)
        if problem:
            problems.append(f"{graphs.project.path.name}: `reviews[{position}]`: {problem}")
    return problems


def build_for_inspection(graphs: Graphs, graph_id: str) -> Graph:
    """The graph itself, or what its factory builds for a caller who only wants to look at it."""
    if (graph := graphs.static(graph_id)) is not None:
        return graph

    async def build() -> Graph:
        unattached = Graphs(graphs.project, only=[graph_id])  # the real store works on the caller's loop only
        async with unattached.open(
            graph_id, {"configurable": {"graph_id": graph_id}}, "assistants.read"
        ) as built:
            return built

    project = graphs.project
    try:
        with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop
            return thread.submit(asyncio.run, build()).result()
    except Exception as error:
        wants_user = isinstance(error, PermissionError) and error.errno is None
        cause = project.explain(error, project.config.graphs[graph_id].path)
        raise (NeedsUser if wants_user else StartupError)(f"Graph `{graph_id}`: {cause}") from error


def _rule_problem(rule: ReviewRule, graphs: Graphs) -> str | None:
    declared = graphs.project.config.python_graphs
    if rule.graph not in declared:
        return f"there is no graph `{rule.graph}`. {suggestion(rule.graph, declared)}"
    if rule.node is None or rule.graph not in graphs:  # a graph that failed to load is reported as that
        return None
    try:
        nodes = node_names(build_for_inspection(graphs, rule.graph))
    except StartupError as error:
        return f"cannot look for the node `{rule.node}`; a rule without `node` needs no look. {error.message}"
    if rule.node not in nodes:
        return (
            f"graph `{rule.graph}` has no node `{rule.node}`. {suggestion(rule.node, nodes)} "
            "For a `@task`, name the node or entrypoint that calls it."
        )
    return None


def _check_other_code(project: Project) -> Iterator[str]:
    config = project.config
    checks: list[tuple[str, Callable[[], object]]] = [
        ("`auth.path`: ", lambda: config.auth and ProjectAuth(project, config.auth)),
        ("", lambda: config.http.app and load_app(project, config.http.app)),
        ("", lambda: store_options(project)),
        ("", lambda: operator_headers(config.webhooks, os.environ)),
    ]
    for place, check in checks:
        try:
            check()
        except StartupError as error:
            yield place + error.message


def suggestion(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(names)}."
