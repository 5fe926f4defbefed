"""schemathesis sends valid and invalid requests to every route. No reply may be a 5xx or break the document.

FUZZ_EXAMPLES=40 makes a long run, which also tries each field's bounds. FUZZ_SEED picks other requests.
"""

import os
from collections import Counter, defaultdict
from contextlib import suppress
from random import Random

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import CHECKS, load_all_checks
from schemathesis.core.control import SkipTest

from tests.access.callers import key_holder
from tests.compatibility.specimens import Specimens, thinned
from tests.support.paths import PROJECTS
from tests.support.threads import ok

IS_LONG = "FUZZ_EXAMPLES" in os.environ
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5"))
SEED = int(os.environ.get("FUZZ_SEED", "1"))

load_all_checks()
_CHECKS = CHECKS.get_by_names(
    [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_headers_conformance",
        "response_schema_conformance",
    ]
)
_ENDLESS = ("/reviews/stream", "/threads/{thread_id}/stream")


class Target:
    """Sends generated cases as an admin, with real ids mixed in."""

    def __init__(self, server):
        self.url = server.url
        self.admin = key_holder(server, "fuzzer", "admin")
        self.statuses = defaultdict(Counter)  # by operation
        self.session = requests.Session()
        self.session.trust_env = False
        self._specimens = {}

    def send(self, case):
        label = case.operation.label
        if label not in self._specimens:
            self._specimens[label] = Specimens(self.admin, case.path)
        random = Random(repr((SEED, case.path_parameters, case.query, case.body)))
        case.query, case.body = thinned(case.query, random), thinned(case.body, random)
        for part in ("path_parameters", "query", "body"):
            setattr(case, part, self._specimens[label].mixed_into(getattr(case, part), random))

        sent = {"x-api-key": self.admin.key, "x-waypost-csrf": "1"}
        if case.method == "GET" and case.path.endswith("/stream") and random.random() < 0.5:
            sent["last-event-id"] = self._specimens[label].start_of_stream  # so that events come
        request = case.as_transport_kwargs(self.url, sent)
        with self.session.request(**request, stream=True, timeout=60, allow_redirects=False) as response:
            content = _until_heartbeat(response) if case.path in _ENDLESS else response.content
        self.statuses[label][response.status_code] += 1
        if response.ok and (case.method == "DELETE" or case.path.endswith(("/resume", "/cancel", "/prune"))):
            del self._specimens[label]  # used up
        headers = {name: [value] for name, value in response.headers.items()}
        return schemathesis.Response(
            response.status_code, headers, content, response.request, 0, verify=False
        )


def _until_heartbeat(response):
    content = b""
    for chunk in response.iter_content(None):
        if chunk.startswith(b":"):
            break
        content += chunk
    return content


@pytest.fixture(scope="module")
def target(module_serve):
    config = PROJECTS / "compatibility" / "without_webhooks.json"  # no generated URL is looked up or called
    target = Target(module_serve(config, env={"WAYPOST_HEARTBEAT_SECONDS": 0.05}))
    with target.session:
        yield target


def _operations(target):
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema = schemathesis.openapi.from_dict(ok(target.admin.http.get("/openapi.json")), config=config)
    return [result.ok() for result in schema.get_all_operations()]


def _for_each(strategy, count, check):
    options = settings(
        max_examples=count,
        phases=[Phase.generate],  # shrinking needs a server that answers alike each time
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    seed(SEED)(options(given(case=strategy)(lambda case: check(case))))()


def _fuzz(operation, check):
    for example in operation.get_strategies_from_examples():
        _for_each(example, 1, check)
    _for_each(operation.as_strategy(GenerationMode.POSITIVE), EXAMPLES, check)
    with suppress(SkipTest, Unsatisfiable):  # it takes nothing that could be wrong
        _for_each(operation.as_strategy(GenerationMode.NEGATIVE), EXAMPLES // 2, check)
    if IS_LONG:
        schema = operation.schema
        for case in schema.iter_coverage_cases(
            operation, generation_modes=list(GenerationMode), generation_config=schema.config.generation
        ):
            if case.method.upper() == operation.method.upper():
                check(case)


@pytest.mark.timeout(0 if IS_LONG else 300)
def test_no_reply_is_a_server_error_or_breaks_the_document(target, subtests):
    def check(case):
        case.validate_response(target.send(case), checks=_CHECKS)

    for operation in _operations(target):
        with subtests.test(operation.label):
            _fuzz(operation, check)

    print(sum(target.statuses.values(), Counter()))
    only_refused = {label: seen for label, seen in target.statuses.items() if min(seen) >= 300}
    assert len(only_refused) <= (0 if IS_LONG else len(target.statuses) // 10), only_refused
