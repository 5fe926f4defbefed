"""Reply in the customer's language, English or Chinese."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from langchain_core.messages import BaseMessage, HumanMessage

Language = Literal["en", "zh"]
LANGUAGE_NAMES: dict[Language, str] = {"en": "English", "zh": "Chinese"}

HAN = "\u4e00-\u9fff"
_WORD_ON_ITS_OWN = re.compile(r"(?:^|\s)[A-Za-z']{2,}[,.!?]*(?:\s|$)")


@dataclass(frozen=True)
class Phrase:
    """One sentence in both languages, with `str.format` fields."""

    en: str
    zh: str

    def render(self, language: Language, /, **fields: object) -> str:
        return (self.zh if language == "zh" else self.en).format(**fields)


def language_of(text: str) -> Language:
    return "zh" if re.search(f"[{HAN}]", text) else "en"


def conversation_language(messages: Sequence[BaseMessage]) -> Language:
    """The language of the customer's latest words. A bare order number or address has none."""
    for message in reversed(messages):
        if isinstance(message, HumanMessage) and (
            language_of(message.text) == "zh" or _WORD_ON_ITS_OWN.search(message.text)
        ):
            return language_of(message.text)
    return "en"
