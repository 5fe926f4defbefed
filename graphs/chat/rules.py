"""The chat without a model: spot facts by pattern, and answer by quoting memory or the documents."""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from common import search
from common.conversation import latest_request
from common.language import Phrase, conversation_language
from common.text import best_sentences, bullets, coverage, mentions, sentences

# A pattern, and the topic under which a match is kept. A later fact replaces an earlier one on its topic.
FACT_PATTERNS = {
    r"\b(?:my name is|call me) .+|我叫.+": "name 名字",
    r"\bI (?:live in|moved to) .+|我住在.+": "live 住在",
    r"\bI work (?:at|as|for|in) .+|我在.+工作": "work job 工作",
    r"\bmy ((?:\w+ ){1,3}?)(?:is|are) .+": r"\1",
    r"我的(.{1,8}?)是.+": r"\1",
    r"\bI(?: like| love| prefer| hate| am allergic to|'m allergic to) .+|我不?喜欢.+": r"\g<0>",
    r"(?:(?<=remember that )|(?<=记住)).+": r"\g<0>",
}
QUESTION = r"[?？]$|^(what|who|where|when|why|how|which|do|does|is|are|can)\b|什么|哪|谁|多少|多久|吗"

NOTED = Phrase("I will remember that:\n{facts}", "我记住了：\n{facts}")
RECALLED = Phrase("You told me:\n{facts}", "您告诉过我：\n{facts}")
UNKNOWN = Phrase("I found nothing on that in my memory or the documents.", "我的记忆和文档里都没有相关内容。")
LISTENING = Phrase(
    "I am listening. Tell me about yourself, or ask about the documents.",
    "我在听。您可以介绍一下自己，或者就文档提问。",
)


def facts_in(text: str) -> dict[str, str]:
    facts = {}
    for clause in re.split(r"(?i),? and (?=I\b|my\b)|，(?=我)|\n", "\n".join(sentences(text))):
        matches = (
            (re.search(pattern, clause, re.IGNORECASE), topic) for pattern, topic in FACT_PATTERNS.items()
        )
        match, topic = next((each for each in matches if each[0]), (None, ""))
        if match and not mentions(QUESTION, clause):
            facts[match.expand(topic).strip(" .!。").lower()] = match[0].strip(" .!。")
    return facts


async def respond(messages: Sequence[BaseMessage], facts: dict[str, str]) -> str:
    language, request = conversation_language(messages), latest_request(messages)
    if new_facts := facts_in(request):
        return NOTED.render(language, facts=bullets(new_facts.values()))
    is_question = mentions(QUESTION, request)
    if is_question and (recalled := _recall(request, messages[:-1], facts)):
        return RECALLED.render(language, facts=bullets(recalled))
    if passages := search.relevant(request, await search.search(request)):
        return search.as_evidence(passages[:1])
    return (UNKNOWN if is_question else LISTENING).render(language)


def _recall(request: str, earlier: Sequence[BaseMessage], facts: dict[str, str]) -> list[str]:
    if mentions(r"about me\b|who am i|关于我|我是谁", request):
        return list(facts.values())
    question = re.sub(r"(?i)\b(say|said|remember)\b|哪里?", " ", request).replace("叫什么", " 名字 ")
    enough = search.RELEVANT_COVERAGE
    if known := [fact for topic, fact in facts.items() if coverage(question, f"{topic} {fact}") >= enough]:
        return known
    said = [line for each in earlier if not isinstance(each, AIMessage) for line in sentences(each.text)]
    statements = [
        line for line in said if not mentions(QUESTION, line) and coverage(question, line) >= enough
    ]
    return best_sentences(question, statements, 2)
