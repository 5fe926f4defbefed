"""A third-party agent, as it comes. Only its model is scripted."""

from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class NoteTaker(BaseChatModel):
    """Writes what the user said to a file, then reports what the tool said."""

    @property
    def _llm_type(self):
        return "note-taker"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        last = messages[-1]
        if isinstance(last, ToolMessage):
            reply = AIMessage(f"Tool status: {last.status}")
        else:
            arguments = {"file_path": "/notes.txt", "content": last.text}
            reply = AIMessage("", tool_calls=[{"id": "call-1", "name": "write_file", "args": arguments}])
        return ChatResult(generations=[ChatGeneration(message=reply)])


agent = create_deep_agent(model=NoteTaker(), interrupt_on={"write_file": True})
