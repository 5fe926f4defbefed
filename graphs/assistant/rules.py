"""The assistant without a model: choose tools by keyword, then report what they returned."""

import re
from collections.abc import Sequence
from itertools import takewhile
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from common.conversation import latest_request
from common.language import Language, Phrase, conversation_language
from common.text import EMAIL_ADDRESS, mentions, sentences
from common.tools import NOTHING_FOUND, tool_by_rules

SUBJECT_LENGTH = 60

ABILITIES = Phrase(
    "I found nothing on that. I can search the documents, do arithmetic, tell the time and send an email.",
    "我没有找到相关内容。我可以搜索文档、做算术、报时和发送邮件。",
)
WHICH_ADDRESS = Phrase(
    "Please repeat that with the email address to send it to.", "请再说一遍，并附上收件人的邮箱地址。"
)
EMAIL_SENT = Phrase("The email to {to} is in the outbox.", "发给 {to} 的邮件已放入发件箱。")
EMAIL_NOT_SENT = Phrase("The email was not sent.", "邮件没有发送。")


def respond(messages: Sequence[BaseMessage]) -> AIMessage:
    language = conversation_language(messages)
    latest = list(takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages)))
    if results := [message for message in reversed(latest) if isinstance(message, ToolMessage)]:
        return AIMessage("\n".join(_report(result, language) for result in results))

    request = latest_request(messages)
    addresses = list(dict.fromkeys(EMAIL_ADDRESS.findall(request)))
    if addresses and mentions(r"\b(e-?mail|send|write|tell)\b|发|邮件", request):
        return AIMessage("", tool_calls=[_call("send_email", _email(request, to)) for to in addresses])
    if mentions(r"^(please )?(send|write) .*\be-?mail\b|^(please )?e-?mail\b|发.{0,3}邮件", request):
        return AIMessage(WHICH_ADDRESS.render(language))
    return AIMessage("", tool_calls=[_call(*tool_by_rules(request))])


def _call(name: str, args: dict[str, str]) -> ToolCall:
    return ToolCall(name=name, args=args, id=f"call_{uuid4().hex}")


def _email(request: str, to: str) -> dict[str, str]:
    """The body is whatever follows the last address, less the words that introduce it."""
    introduction = r"^(?:[\s,:，：]|(?:saying|to say|that|about|and say)\b|发.{0,3}邮件|说|告诉[他她]们?)+"
    body = re.sub(introduction, "", EMAIL_ADDRESS.split(request)[-1]).strip()
    if not re.search(r"\w", body):
        body = request
    return {"to": to, "subject": sentences(body)[0][:SUBJECT_LENGTH], "body": body}


def _report(result: ToolMessage, language: Language) -> str:
    if result.name == "send_email":
        if result.artifact:
            return EMAIL_SENT.render(language, to=result.artifact["to"])
        return EMAIL_NOT_SENT.render(language)
    return ABILITIES.render(language) if result.text == NOTHING_FOUND else result.text
