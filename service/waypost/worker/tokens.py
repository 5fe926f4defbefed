"""Counts the tokens of every model call in a run, also of one whose reply never reaches the state."""

from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from waypost.worker.meters import MODEL_LABEL, TOKENS

# A handler in the run's config would be called for every node. Models pick this one up by themselves.
current_token_counter: ContextVar[BaseCallbackHandler | None] = ContextVar("token_counter", default=None)
register_configure_hook(current_token_counter, inheritable=False)


class TokenCounter(BaseCallbackHandler):
    run_inline = True
    ignore_chain = True
    ignore_chat_model = True  # that is, its start

    # Called for each token, after a look at what kind of function it is. That is quickest for a plain one.
    on_llm_new_token = staticmethod(lambda *_, **__: None)

    def __init__(self, graph_id: str) -> None:
        self._graph_id = graph_id

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        for candidates in response.generations:
            # Each candidate repeats the usage of the whole call.
            message: Any = getattr(candidates[0], "message", None) if candidates else None
            usage = getattr(message, "usage_metadata", None)
            if not usage or usage.get("total_cost") == 0:  # LangChain marks a cache hit so
                continue
            facts = message.response_metadata
            name = str(facts.get("model_name") or facts.get("model") or "unknown")
            model = MODEL_LABEL.of(self._graph_id, name[:100])
            for direction in ("input", "output"):
                TOKENS.labels(self._graph_id, model, direction).inc(usage.get(f"{direction}_tokens") or 0)
