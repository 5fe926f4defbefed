"""Reads what a server shows of itself."""

import json

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.paths import PROJECTS

CONFIG = PROJECTS / "operations" / "langgraph.json"
MIB = 1024 * 1024


def samples(server, **headers):
    response = server.http.get("/metrics", headers={"connection": "close", **headers})
    assert response.status_code == 200, response.text
    return [each for family in text_string_to_metric_families(response.text) for each in family.samples]


def metric(server, name, **labels):
    found = (each for each in samples(server) if each.name == f"waypost_{name}")
    return sum(each.value for each in found if labels.items() <= each.labels.items())


def log_lines(server, **fields):
    lines = (
        json.loads(line) for line in server.log().splitlines() if line.startswith("{") and line.endswith("}")
    )
    return [line for line in lines if all(line.get(name) == value for name, value in fields.items())]


def memory(server):
    return psutil.Process(server.pid).memory_info().rss


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
