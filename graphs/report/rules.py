"""The report without a model: standard sub-questions, and sentences quoted from the sources."""

import re

from common import search
from common.language import Phrase, language_of
from common.text import bullets, coverage, terms
from report.schemas import Analysis, Conclusion, Finding, Plan, Search

CLAIMS_PER_QUESTION = 2

# Each side of a topic, with other words to try when the first search finds nothing.
ASPECTS = {
    Phrase("Benefits of {topic}", "{topic} 的好处"): Phrase(
        "{topic} advantage improve save", "{topic} 优点 优势"
    ),
    Phrase("Risks of {topic}", "{topic} 的风险"): Phrase(
        "{topic} problem drawback damage", "{topic} 缺点 问题"
    ),
    Phrase("Costs of {topic}", "{topic} 的成本"): Phrase(
        "{topic} price fee expense", "{topic} 费用 运费 价格"
    ),
}


def topic_of(request: str) -> str:
    preamble = r"(?i)^.*?\b(report|research)( on| about| into)\b|^请?(帮我)?写.{0,3}关于|的报告"
    return re.sub(preamble, "", request).strip(" .?。？") or request


def plan(topic: str) -> Plan:
    questions = [topic, *(aspect.render(language_of(topic), topic=topic) for aspect in ASPECTS)]
    return Plan(searches=[Search(question=question, query=question) for question in questions])


def analyse(topic: str, findings: list[Finding]) -> Analysis:
    conclusions = [
        Conclusion(
            question=finding["question"],
            claim=search.key_sentence(finding["query"], passage),
            source=passage["source"],
        )
        for finding in findings
        for passage in _on_point(topic, finding)[:CLAIMS_PER_QUESTION]
    ]
    language = language_of(topic)
    other_words = [
        Search(question=aspect.render(language, topic=topic), query=query.render(language, topic=topic))
        for aspect, query in ASPECTS.items()
    ]
    return Analysis(conclusions=conclusions, further_searches=other_words)


def write(topic: str, conclusions: list[Conclusion]) -> str:
    sections: dict[str, list[str]] = {}
    # A claim that answers two questions is stated once, under the later and narrower one.
    for each in {each["claim"]: each for each in conclusions}.values():
        sections.setdefault(each["question"], []).append(search.cited(each["claim"], each["source"]))
    opening = [bullets(sections.pop(topic))] if topic in sections else []
    body = [f"## {question}\n\n{bullets(claims)}" for question, claims in sections.items()]
    return "\n\n".join([f"# {topic}", *opening, *body])


def _on_point(topic: str, finding: Finding) -> list[search.Passage]:
    """Passages about the topic that also touch what this search adds to it."""
    angle = set(terms(finding["query"])) - set(terms(topic))
    return [
        passage
        for passage in finding["passages"]
        if coverage(topic, text := f"{passage['title']} {passage['text']}") >= search.RELEVANT_COVERAGE
        and (not angle or angle & set(terms(text)))
    ]
