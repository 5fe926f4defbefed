"""The planner without a model: a subtask for each clause."""

import re

from common.text import mentions, sentences
from common.tools import search_documents, tool_by_rules

TASK_VERBS = r"\b(?:find|look up|search|check|calculate|compute|work out|multiply|divide)\b|查|搜索|计算"
CLAUSE_BREAK = rf"(?i)[;；]|,? (?:and )?then |,? and (?={TASK_VERBS}|what|how|tell)|，?(?:然后|接着)|，再"
SPOKEN_ARITHMETIC = {
    r"multiply (\S+) by": r"\1 *",
    r"divide (\S+) by": r"\1 /",
    r"add (\S+) to": r"\1 +",
    r"subtract (\S+) from (\S+)": r"\2 - \1",
}


def split(task: str) -> list[str]:
    """No subtasks means that the message is conversation, not a task."""
    clauses = [part.strip(" ,.。") for each in sentences(task) for part in re.split(CLAUSE_BREAK, each)]
    asks_for_work = mentions(TASK_VERBS, task) or tool_by_rules(task)[0] != search_documents.name
    return [clause for clause in clauses if clause] if asks_for_work else []


def choose_tool(subtask: str, previous_result: str) -> tuple[str, str]:
    """A tool and its one argument. "That" stands for the number that the previous subtask worked out."""
    query = " ".join(re.sub(f"(?i){TASK_VERBS}", " ", subtask).split())
    if number := re.search(r"= (-?[\d.]+)$", previous_result):
        subtask = re.sub(r"(?i)\b(the result|that|it)\b(?! in\b)|把?结果", number[1], subtask)
    for words, symbols in SPOKEN_ARITHMETIC.items():
        subtask = re.sub(words, symbols, subtask, flags=re.IGNORECASE)
    name, arguments = tool_by_rules(subtask)
    return name, query if name == search_documents.name else next(iter(arguments.values()))


def uses_previous_result(subtask: str) -> bool:
    """Whether a number would change the call, as in "multiply that by 2" but not in "what time is it"."""
    return choose_tool(subtask, "= 1") != choose_tool(subtask, "")
