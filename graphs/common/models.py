"""Call the model that `GRAPHS_MODEL` names.

Every call brings a `by_rules` result, worked out from the same input by keyword rules. It is used when no
model is set, when the model's reply is unusable, and when the call would overrun a token budget. A provider's
error is not papered over: once its client has given up retrying, the run fails and names the cause.
"""

import asyncio
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.exceptions import ModelError, ModelRefusalError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.runnables import Runnable
from langgraph.constants import TAG_NOSTREAM
from pydantic import BaseModel

from common.rule_model import say

logger = logging.getLogger("graphs.models")
Decision = TypeVar("Decision", bound=BaseModel)
Reply = TypeVar("Reply")

SHORTEST_USEFUL_REPLY_TOKENS = 50


@dataclass
class TokenBudget:
    """The tokens, prompts and replies together, that a series of calls may still use."""

    left: int


async def configured_model(*, small: bool = False) -> BaseChatModel | None:
    name = (small and os.environ.get("GRAPHS_SMALL_MODEL")) or os.environ.get("GRAPHS_MODEL")
    # Importing a provider's package takes seconds: not at start, and not on the event loop.
    return await asyncio.to_thread(_load, name) if name else None


@cache
def _load(name: str) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    if not name.startswith(("http://", "https://")):
        return init_chat_model(name)
    base_url, _, model = name.partition("#")
    return init_chat_model(
        model or "default",
        model_provider="openai",
        base_url=base_url,
        # Local servers want no key, but the client insists on one.
        api_key=os.environ.get("OPENAI_API_KEY") or "none",
    )


async def decide(
    schema: type[Decision],
    instructions: str,
    material: str,
    *,
    by_rules: Decision,
    small: bool = False,
    budget: TokenBudget | None = None,
) -> Decision:
    """Get structured output. It is not streamed to the client."""
    prompt = _prompt(instructions, material)
    model = await _affordable_model(prompt, small, budget)
    if model is None:
        return by_rules
    try:
        return schema.model_validate(
            await _call_quietly(model.with_structured_output(schema), prompt, budget)
        )
    except Exception as error:
        if not _is_unusable_reply(error):
            raise
        # Only the type: the error's text quotes the conversation.
        logger.warning("The model gave no valid %s (%s); rules decide", schema.__name__, type(error).__name__)
        return by_rules


async def draft(
    instructions: str, material: str, *, by_rules: str, small: bool = False, budget: TokenBudget | None = None
) -> str:
    """Get text for a later step. It is not streamed to the client."""
    prompt = _prompt(instructions, material)
    model = await _affordable_model(prompt, small, budget)
    if model is None:
        return by_rules
    reply = await _call_quietly(model, prompt, budget)
    ended_by = reply.response_metadata.get("finish_reason") or reply.response_metadata.get("stop_reason")
    return by_rules if ended_by in ("length", "max_tokens") else reply.text.strip() or by_rules


async def reply(instructions: str, material: str | Sequence[BaseMessage], *, by_rules: str) -> AIMessage:
    """Get a message for the user, streamed as tokens."""
    model = await configured_model()
    message = await model.ainvoke(_prompt(instructions, material)) if model else None
    return message if message and message.text.strip() else await say(by_rules)


def _prompt(instructions: str, material: str | Sequence[BaseMessage]) -> list[BaseMessage]:
    return [
        SystemMessage(instructions),
        *([HumanMessage(material)] if isinstance(material, str) else material),
    ]


async def _affordable_model(
    prompt: list[BaseMessage], small: bool, budget: TokenBudget | None
) -> BaseChatModel | None:
    model = await configured_model(small=small)
    if model is None or budget is None:
        return model
    room = budget.left - count_tokens_approximately(prompt)
    if room < SHORTEST_USEFUL_REPLY_TOKENS:
        logger.info("The token budget is spent; rules take over")
        return None
    limits = {"max_tokens", "max_output_tokens", "num_predict"} & type(model).model_fields.keys()
    return model.model_copy(update=dict.fromkeys(limits, room))


async def _call_quietly(
    model: Runnable[Any, Reply], prompt: list[BaseMessage], budget: TokenBudget | None
) -> Reply:
    usage = UsageMetadataCallbackHandler()
    try:
        return await model.with_config(tags=[TAG_NOSTREAM], callbacks=[usage]).ainvoke(prompt)
    finally:
        if budget:
            reported = sum(used["total_tokens"] for used in usage.usage_metadata.values())
            budget.left -= reported or count_tokens_approximately(prompt)


def _is_unusable_reply(error: Exception) -> bool:
    if isinstance(error, ModelError):
        return isinstance(error, ModelRefusalError)
    # Parsing and validation errors are ValueErrors. OpenAI's client has its own for a reply that was cut
    # short, matched by name because that package is optional.
    unfinished = ("LengthFinishReasonError", "ContentFilterFinishReasonError")
    return isinstance(error, ValueError) or type(error).__name__ in unfinished
