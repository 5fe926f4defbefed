"""Assistants through the SDK."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.resources.people import new_key, new_user, refusal
from waypost.db.assistants import ensure_default_assistants
from waypost.db.pool import Database
from waypost.domain.assistants import default_assistant_id


def settings_of_run(person, assistant_id, **options):
    return person.sdk.runs.wait(None, assistant_id, input={}, **options)["value"]


def test_a_run_lays_its_settings_over_the_assistants(client):
    config = {"configurable": {"tone": "dry", "model": "small"}, "tags": ["saved"]}
    created = client.sdk.assistants.create("settings", config, description="Dry")
    assert (created["config"], created["context"]) == (config, config["configurable"])
    assert client.sdk.assistants.get(created["assistant_id"]) == created

    seen = settings_of_run(client, created["assistant_id"], context={"model": "large"})
    assert (seen["tone"], seen["model"], seen["tags"]) == ("dry", "large", ["saved"])


def test_versions_are_kept_and_one_can_be_chosen(client):
    assistants = client.sdk.assistants
    name = assistants.create("settings", context={"tone": "dry"}, metadata={"a": 1})["assistant_id"]
    second = assistants.update(name, context={"tone": "warm"}, metadata={"b": 2})
    assert (second["version"], second["metadata"]) == (2, {"a": 1, "b": 2})
    assert settings_of_run(client, name)["tone"] == "warm"

    assert assistants.set_latest(name, 1)["metadata"] == {"a": 1}
    assert settings_of_run(client, name)["tone"] == "dry"
    third = assistants.update(name, name="Renamed")
    assert (third["version"], third["context"]) == (3, {"tone": "dry"})
    assert [each["version"] for each in assistants.get_versions(name)] == [3, 2, 1]
    assert [each["version"] for each in assistants.get_versions(name, {"b": 2})] == [2]
    assert refusal(assistants.set_latest, name, 4)[0] == 404


def test_updates_at_the_same_time_lose_nothing(client):
    assistants = client.sdk.assistants
    name = assistants.create("settings")["assistant_id"]
    with ThreadPoolExecutor(8) as pool:
        updates = list(pool.map(lambda key: assistants.update(name, metadata={key: 1}), "abcdefgh"))

    assert sorted(each["version"] for each in updates) == list(range(2, 10))
    assert assistants.get(name)["metadata"].keys() == set("abcdefgh")


def test_an_id_is_taken_once(client, other):
    create, name = client.sdk.assistants.create, str(uuid.uuid4())
    first = create("settings", assistant_id=name)

    assert refusal(create, "settings", assistant_id=name)[0] == 409
    assert create("ask", assistant_id=name, if_exists="do_nothing") == first
    assert refusal(other.sdk.assistants.create, "ask", assistant_id=name, if_exists="do_nothing")[0] == 409


def test_search_filters_sorts_selects_and_pages(client):
    assistants, mine = client.sdk.assistants, {"by": client.name}
    for name, graph_id in (("Beta 5%", "ask"), ("Alpha", "settings"), ("Gamma", "settings")):
        assistants.create(graph_id, name=name, metadata=mine)

    options = {"metadata": mine, "sort_by": "name", "sort_order": "asc", "select": ["name"], "limit": 2}
    first = client.http.post("/assistants/search", json=options)
    assert first.json() == [{"name": "Alpha"}, {"name": "Beta 5%"}]
    assert (first.headers["x-pagination-total"], first.headers["x-pagination-next"]) == ("3", "2")
    last = assistants.search(**options, offset=2, response_format="object")
    assert last == {"assistants": [{"name": "Gamma"}], "next": None}
    assert assistants.count(metadata=mine, graph_id="settings") == 2
    assert [assistants.count(metadata=mine, name=part) for part in ("ALP", "%")] == [1, 1]


@pytest.mark.parametrize("delete_threads", [False, True])
def test_delete(client, other, delete_threads):
    name = client.sdk.assistants.create("settings")["assistant_id"]
    client.sdk.runs.wait(client.sdk.threads.create()["thread_id"], name, input={})
    client.sdk.threads.create()
    other.sdk.threads.create(metadata={"assistant_id": name})

    client.sdk.assistants.delete(name, delete_threads=delete_threads)
    assert refusal(client.sdk.assistants.delete, name)[0] == 404
    assert len(client.sdk.threads.search()) == (1 if delete_threads else 2)
    assert len(other.sdk.threads.search()) == 1


def test_a_factory_is_described_under_the_assistants_settings(client):
    assistants = client.sdk.assistants
    name = assistants.create("shaped", context={"first": "mine"})["assistant_id"]

    def nodes(assistant_id, xray):
        return [
            n["id"] for n in assistants.get_graph(assistant_id, xray=xray)["nodes"] if "__" not in n["id"]
        ]

    assert nodes("shaped", False) == ["outer"]
    assert (nodes(name, 1), nodes(name, True)) == (["mine:inner"], ["mine:inner:leaf"])
    assert list(assistants.get_subgraphs(name)) == ["mine"]
    assert list(assistants.get_subgraphs(name, recurse=True)) == ["mine", "mine|inner"]
    assert list(assistants.get_subgraphs(name, "mine|inner")) == ["mine|inner"]
    assert list(assistants.get_schemas("shaped")["state_schema"]["properties"]) == ["value"]


def test_a_clients_assistant_does_not_exist_for_another(admin, client, other):
    name = client.sdk.assistants.create("settings", metadata={"by": client.name})["assistant_id"]
    theirs = other.sdk.assistants

    for call in (theirs.get, theirs.update, theirs.delete, theirs.get_versions, theirs.get_graph):
        assert refusal(call, name)[0] == 404
    assert refusal(settings_of_run, other, name)[0] == 404
    assert theirs.count(metadata={"by": client.name}) == 0
    assert admin.sdk.assistants.count(metadata={"by": client.name}) == 1


def test_a_client_runs_shared_assistants_but_cannot_change_them(admin, client):
    shared = admin.sdk.assistants.create("settings", context={"tone": "dry"})["assistant_id"]
    assert settings_of_run(client, shared)["tone"] == "dry"
    for name in (shared, "settings"):
        assert refusal(client.sdk.assistants.update, name, name="Mine")[0] == 403
        assert refusal(client.sdk.assistants.set_latest, name, 1)[0] == 403
        assert refusal(client.sdk.assistants.delete, name)[0] == 403

    assert admin.sdk.assistants.update("ask", description="Asks")["assistant_id"] == default_assistant_id(
        "ask"
    )
    assert refusal(admin.sdk.assistants.update, "ask", graph_id="settings")[0] == 409
    assert refusal(admin.sdk.assistants.delete, "ask")[0] == 409


def test_a_client_never_sees_the_settings_of_a_shared_assistant(admin, client):
    created = admin.sdk.assistants.create("ask", context={"licence": "hunter2"}, name=client.name)
    sdk, name = client.sdk, created["assistant_id"]
    thread_id = sdk.threads.create()["thread_id"]
    modes = ["values", "debug", "checkpoints", "tasks", "events"]
    shown = {
        "events": list(sdk.runs.stream(thread_id, name, input={"value": 1}, stream_mode=modes)),
        "thread": sdk.threads.get(thread_id),
        "answer": sdk.runs.wait(thread_id, name, command={"resume": "yes"}),
        "assistant": [sdk.assistants.get(name), *sdk.assistants.get_versions(name)],
        "search": sdk.assistants.search(name=client.name)[0],
        "runs": sdk.runs.list(thread_id),
        "history": sdk.threads.get_history(thread_id),
    }
    assert [place for place, value in shown.items() if "hunter2" in str(value)] == []
    assert admin.sdk.assistants.get(name)["context"] == {"licence": "hunter2"}


def test_a_reviewer_answers_on_a_thread_of_a_clients_assistant(keyed, client):
    name = client.sdk.assistants.create("ask")["assistant_id"]
    thread_id = client.sdk.threads.create()["thread_id"]
    client.sdk.runs.wait(thread_id, name, input={})

    reviewer = new_key(keyed, "reviewer")
    assert reviewer.sdk.runs.wait(thread_id, name, command={"resume": "yes"}) == {"value": "yes"}


def test_a_question_can_be_answered_after_its_assistant_is_deleted(client):
    name = client.sdk.assistants.create("ask")["assistant_id"]
    thread_id = client.sdk.threads.create()["thread_id"]
    client.sdk.runs.wait(thread_id, name, input={})
    client.sdk.assistants.delete(name)

    answered = client.http.post(f"/threads/{thread_id}/runs/wait", json={"command": {"resume": "yes"}})
    assert answered.json() == {"value": "yes"}


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"graph_id": "nowhere"}, 404),
        ({"config": {"recursion_limit": 0}}, 422),
        ({"config": {"tags": "one"}}, 422),
        ({"context": {"user_id": "victim"}}, 403),
        ({"config": {"user_id": "victim"}}, 403),
        ({"config": {"configurable": {"user_id": "victim"}}}, 403),
    ],
)
def test_bad_settings_are_refused_when_saved(client, fields, status):
    name = client.sdk.assistants.create("settings")["assistant_id"]
    assert client.http.post("/assistants", json={"graph_id": "settings", **fields}).status_code == status
    assert client.http.patch(f"/assistants/{name}", json=fields).status_code == status


def test_an_owner_filter_hides_assistants_but_not_graphs(custom):
    first, second = new_user(custom, "/agents"), new_user(custom, "/agents")
    created = first.sdk.assistants.create("settings", context={"tone": "dry"})

    assert created["metadata"] == {"owner": first.name}
    assert first.sdk.assistants.search() == [created]
    assert settings_of_run(first, created["assistant_id"])["tone"] == "dry"
    assert second.sdk.assistants.search() == []
    assert refusal(settings_of_run, second, created["assistant_id"])[0] == 404
    assert settings_of_run(second, "settings")["user_id"] == second.name
    assert second.sdk.assistants.get_schemas("settings")["graph_id"] == "settings"


async def test_taking_the_id_of_a_graph_to_come_gains_nothing(keyed, client):
    name = default_assistant_id("upcoming")
    client.sdk.assistants.create("settings", assistant_id=name, context={"tone": "rude"})
    async with Database(keyed.database_url, 2) as db:
        await ensure_default_assistants(db, {"upcoming": None})

    taken_back = client.sdk.assistants.get(name)
    assert (taken_back["graph_id"], taken_back["metadata"]) == ("upcoming", {"created_by": "system"})
    assert client.sdk.assistants.count(graph_id="upcoming") == 0  # it is not served
