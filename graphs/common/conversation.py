"""Read a list of messages."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage


def latest_request(messages: Sequence[BaseMessage]) -> str:
    """What the user said last, or nothing if they have not spoken."""
    return next((message.text for message in reversed(messages) if isinstance(message, HumanMessage)), "")


def transcript(messages: Sequence[BaseMessage]) -> str:
    return "\n".join(f"{message.type}: {message.text}" for message in messages)


def required_request(messages: Sequence[BaseMessage], what: str) -> str:
    if request := latest_request(messages).strip():
        return request
    raise ValueError(f'Send the {what} as a message: {{"input": {{"messages": "..."}}}}')
