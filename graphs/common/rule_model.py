"""A chat model whose replies come from a function, so that rules stream like a language model."""

import json
import re
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from common.language import HAN

_TOKEN = re.compile(rf"\s*(?:[{HAN}]{{1,2}}|[^\s{HAN}]+)|\s+")


class RuleModel(BaseChatModel):
    respond: Callable[[Sequence[BaseMessage]], AIMessage]

    @property
    def _llm_type(self) -> str:
        return "keyword-rules"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        """The rules already know the tools that they call."""
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.respond(messages))])

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        reply = self.respond(messages)
        for token in _TOKEN.findall(reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=token))
        calls = [
            tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=index)
            for index, call in enumerate(reply.tool_calls)
        ]
        yield ChatGenerationChunk(
            message=AIMessageChunk(content="", tool_call_chunks=calls, chunk_position="last")
        )


async def say(text: str) -> AIMessage:
    """Make a message of finished text, streaming it to the client as tokens."""
    return await RuleModel(respond=lambda _: AIMessage(text)).ainvoke(text)
