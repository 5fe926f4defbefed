import os
import uuid

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy
from replying import one_node, replying


def remember(state, runtime):
    runtime.store.put(("forms",), "note", {"text": "kept"})
    return {"replies": ["own_persistence"]}


compiled = replying("compiled")
builder = one_node(lambda state: {"replies": ["builder"]})
own_persistence = one_node(remember).compile(checkpointer=InMemorySaver(), store=InMemoryStore())
cached = one_node(lambda state: {"replies": [uuid.uuid4().hex]}, cache_policy=CachePolicy()).compile()
reads_env = replying([os.environ.get("FORMS_GREETING"), os.environ.get("FORMS_REGION")])
