"""What a stored checkpoint can make the server load."""

import json
import pickle

import ormsgpack
import pytest
from langgraph.checkpoint.serde.jsonplus import EXT_CONSTRUCTOR_POS_ARGS

from waypost.checkpoints.serde import serializer_for
from waypost.domain.project import SerdeConfig


class MakesFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def crafted(kind, marker):
    """A stored value that creates the file `marker` when a trusting serializer loads it."""
    if kind == "msgpack":
        call = ormsgpack.packb(("io", "FileIO", (str(marker), "w")))
        return ormsgpack.packb(ormsgpack.Ext(EXT_CONSTRUCTOR_POS_ARGS, call))
    if kind == "json":
        return json.dumps(
            {"lc": 2, "type": "constructor", "id": ["io", "FileIO"], "args": [str(marker), "w"]}
        ).encode()
    return pickle.dumps(MakesFile(str(marker)))


def paused_thread(person):
    thread_id = person.sdk.threads.create()["thread_id"]
    person.sdk.runs.wait(thread_id, "classes", input={})
    return thread_id


def test_the_projects_and_the_listed_classes_come_back_as_themselves(client):
    done = client.sdk.runs.wait(paused_thread(client), "classes", command={"resume": True})
    assert done == {"value": ["Parcel", "SplitResult", "dict"]}


@pytest.mark.parametrize("kind", ["msgpack", "json", "pickle"])
def test_a_crafted_row_runs_no_code(keyed, client, tmp_path, kind):
    marker, thread_id = tmp_path / "marker", paused_thread(client)
    assert keyed.sql(
        "UPDATE checkpoint_blobs SET type = %s, blob = %s WHERE thread_id = %s AND channel = 'value' RETURNING 1",
        (kind, crafted(kind, marker), thread_id),
    )
    client.http.get(f"/threads/{thread_id}/state")
    client.http.post(f"/threads/{thread_id}/history")
    client.http.post(f"/threads/{thread_id}/runs/wait", json={"command": {"resume": True}})
    assert not marker.exists()

    # The row is a real threat, and each of these settings is what lets it through.
    trusting = SerdeConfig(allowed_msgpack_modules=True, allowed_json_modules=True, pickle_fallback=True)
    serializer_for(trusting).loads_typed((kind, crafted(kind, marker))).close()
    assert marker.exists()
