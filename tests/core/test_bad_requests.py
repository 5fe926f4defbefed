import json
import subprocess

import pytest

from tests.support.threads import Thread, ok


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"assistant_id": "steps", "input": ', "not valid JSON"),
        ("[]", "body"),
        ('{"assistant_id": "nope", "input": {}}', "assistant_id: `nope`"),
        ('{"assistant_id": "steps"}', "input"),
        ('{"assistant_id": "steps", "input": "text"}', "input: expected an object"),
        ('{"assistant_id": "steps", "input": {"n": NaN}}', "input.n: NaN"),
        ('{"assistant_id": "steps", "input": {"n": 1e999}}', "input.n: NaN and infinity"),
        ('{"assistant_id": "steps", "input": {"n": 123456789012345678901234567890}}', "input.n: the integer"),
        (
            '{"assistant_id": "steps", "input": {"log": ["\\ud800"]}}',
            "input.log.0: it holds a lone surrogate",
        ),
        ('{"assistant_id": "steps", "input": {}, "metadata": {"a\\u0000": 1}}', "metadata: it holds a NUL"),
        ('{"assistant_id": "steps", "input": ' + "[" * 500 + "]" * 500 + "}", "nested"),
        ("[" * 100_000, "nested"),
        ('{"assistant_id": "steps", "input": {}, "stream_mode": "loud"}', "stream_mode"),
        ('{"assistant_id": "steps", "input": {}, "multitask_strategy": "wait"}', "multitask_strategy"),
        (
            '{"assistant_id": "steps", "input": {}, "config": {"recursion_limit": 0}}',
            "config.recursion_limit",
        ),
        (
            '{"assistant_id": "steps", "input": {}, "interrupt_before": ["z"]}',
            "interrupt_before: the graph has no",
        ),
        ('{"assistant_id": "steps", "input": {}, "checkpoint_id": "x"}', "checkpoint"),
        ('{"assistant_id": "steps", "input": {"n": 1}, "command": {"resume": 1}}', "not both"),
        ('{"assistant_id": "steps", "resume": false}', "`resume` belongs inside `command`"),
        ('{"assistant_id": "steps", "comand": {"resume": false}}', "Did you mean `command`?"),
        ('{"assistant_id": "steps", "command": {}}', "<interrupt id>"),
        ('{"assistant_id": "steps", "command": {"goto": "z"}}', "command.goto"),
        ('{"assistant_id": "steps", "command": {"update": {"branch:to:c": 1}}}', "command.update"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_bad_run_is_refused_with_its_cause_and_nothing_is_stored(server, body, cause):
    thread = Thread(server)
    before = thread.get()
    refused = server.http.post(f"{thread.path}/runs/stream", content=body)
    assert refused.is_client_error
    assert cause in refused.json()["detail"]
    assert (thread.get(), thread.get("/runs")) == (before, [])


@pytest.mark.parametrize("thread_id", ["", "a/b", "..", "line\nbreak", "x" * 256])
def test_an_id_that_cannot_be_in_a_url_is_refused(server, thread_id):
    refused = server.http.post("/threads", json={"thread_id": thread_id})
    assert (refused.status_code, refused.json()["detail"].partition(":")[0]) == (422, "thread_id")
    assert "no slash or control character" in refused.json()["detail"]


@pytest.mark.parametrize(
    "path", ["/threads/none", "/threads/none/state", "/threads/none/runs", "/threads/%00"]
)
def test_an_unknown_thread_is_a_4xx(server, path):
    assert server.http.get(path).status_code in (404, 422)


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_past_the_limit_is_refused(server, declared):
    chunks = (b" " * 2**20 for _ in range(40))
    refused = server.http.post("/threads", content=b"".join(chunks) if declared else chunks)
    assert (refused.status_code, "limit" in refused.json()["detail"]) == (413, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_curl_works_with_a_file_as_people_save_it(server, tmp_path, encoding):
    body = tmp_path / "body.json"
    text = json.dumps({"assistant_id": "steps", "input": {"value": "Zoë"}}, indent=2, ensure_ascii=False)
    body.write_text(f" {text}\n", encoding=encoding, newline="\r\n")
    curl = ["curl", "-sS", "--fail-with-body", f"{server.url}/runs/wait", "--data-binary", f"@{body}"]
    assert json.loads(subprocess.check_output(curl))["value"] == "Zoë"


def test_the_openapi_document_has_schemas_and_examples(server):
    document = ok(server.http.get("/openapi.json"))
    wait = document["paths"]["/threads/{thread_id}/runs/wait"]["post"]
    assert wait["requestBody"]["content"]["application/json"]["schema"]["$ref"].endswith("/RunRequest")
    assert document["components"]["schemas"]["RunRequest"]["examples"]
    assert (
        "pattern" in document["components"]["schemas"]["ThreadCreate"]["properties"]["thread_id"]["anyOf"][0]
    )
    assert "interrupts" in document["components"]["schemas"]["Thread"]["properties"]
    assert ok(server.http.get("/info"))["flags"]["strict_resume"] is True


@pytest.mark.parametrize("path", ["/reviews", "/reviews/count", "/audit"])
def test_a_misspelt_filter_is_refused_and_does_not_list_everything(server, path):
    refused = server.http.get(path, params={"thread": "order-1234"})
    assert (refused.status_code, "thread_id" in refused.json()["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("method", "path", "body", "words"),
    [
        ("PUT", "/store/items", {"namespace": ["a.b"], "key": "k", "value": {}}, "has no dot"),
        ("POST", "/threads/search", {"extract": {"last": "messages[-1]"}}, "a path such as"),
        ("GET", "/reviews?cursor=next", None, "`next_cursor`"),
        ("GET", "/assistants/steps/graph?xray=deep", None, "a number of levels"),
    ],
)
def test_a_pattern_is_said_in_words(server, method, path, body, words):
    refused = server.http.request(method, path, json=body)
    assert refused.status_code == 422
    assert words in refused.json()["detail"]
