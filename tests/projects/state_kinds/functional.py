import uuid
from dataclasses import dataclass

from langgraph.func import entrypoint, task
from langgraph.types import interrupt


@dataclass
class Draft:
    """In no schema of the graph: it is only a task's result."""

    id: str


@task
def write():
    return Draft(uuid.uuid4().hex)


@task
def approve(draft):
    return interrupt({"draft_id": draft.id})


@entrypoint()
def workflow(request):
    draft = write().result()
    return {"topic": request["topic"], "approved": approve(draft).result(), "draft_id": draft.id}
