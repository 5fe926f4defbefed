from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRequest,
    ModelResponse,
)
from langchain.tools import ToolRuntime, tool

from assistant import rules
from common.models import configured_model
from common.records import Record, Table, current_thread, current_user
from common.rule_model import RuleModel
from common.tools import LOCAL_TOOLS

MODEL_CALLS_PER_RUN = 12
OUTBOX = Table(("assistant", "outbox"))

INSTRUCTIONS = """You are a concise assistant. Reply in the user's language.
Use the calculator for all arithmetic, and current_time for the date or time.
Search the documents before you answer a question of fact, and cite the source in brackets.
Send an email only when asked to. A person approves each one; if they reject it, say so and do not retry."""


@tool(response_format="content_and_artifact")
async def send_email(to: str, subject: str, body: str, runtime: ToolRuntime) -> tuple[str, Record]:
    """Send an email to one address."""
    email = {"to": to, "subject": subject, "body": body, "sender": current_user()}
    # Keyed by the call, so a step that is repeated after a crash does not send twice.
    await OUTBOX.put(f"{current_thread()}-{runtime.tool_call_id}", email)
    return f"The email to {to} is in the outbox.", email


class PreferConfiguredModel(AgentMiddleware):
    """Put `GRAPHS_MODEL`, loaded on first use, in the place of the rules."""

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(request.override(model=await configured_model() or request.model))


middleware: list[AgentMiddleware[Any, Any]] = [
    PreferConfiguredModel(),
    ModelCallLimitMiddleware(run_limit=MODEL_CALLS_PER_RUN),
    HumanInTheLoopMiddleware({send_email.name: {"allowed_decisions": ["approve", "edit", "reject"]}}),
]
graph = create_agent(
    RuleModel(respond=rules.respond),
    tools=[*LOCAL_TOOLS.values(), send_email],
    system_prompt=INSTRUCTIONS,
    middleware=middleware,
    name="assistant",
)
