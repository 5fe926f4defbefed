"""What a project's rules add to the questions of a graph."""

from waypost.domain.project import ProjectConfig
from waypost.domain.reviews import Question, rule_for
from waypost.runtime.graphs import Graph
from waypost.runtime.paused_nodes import known_inner_nodes


def add_review_terms(questions: list[Question], config: ProjectConfig, graph_id: str, graph: Graph) -> None:
    for question in questions:
        question.known_inner_nodes = known_inner_nodes(graph, question.nodes)
        if rule := rule_for(config.reviews, graph_id, question.nodes):
            question.permission, question.expires_in = rule.permission, rule.expires_in
