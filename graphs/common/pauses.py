"""Pauses that several graphs use. Each carries a `question` and a schema, from which a form can be built."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage
from langgraph.types import interrupt
from pydantic import BaseModel, Field


class StaffReply(BaseModel):
    reply: str = Field(min_length=1, description="Sent to the customer as written")


def ask_user(question: str) -> str:
    return interrupt({"question": question}, response_schema=str)


def hand_over(reason: str, history: Sequence[BaseMessage], **details: object) -> AIMessage:
    """Wait for a person to take over, and return their reply to the customer."""
    answer = interrupt(
        {
            "question": "A customer needs a person. What is your reply?",
            "reason": reason,
            "history": [{"role": message.type, "content": message.text} for message in history],
            **details,
        },
        response_schema=StaffReply,
    )
    return AIMessage(answer.reply, name="staff")
