"""The parts of scripts/compare-reference that need no reference server."""

import re

from tests.compatibility.reference.comparing import differences
from tests.compatibility.reference.deliberate import deliberate_differences
from tests.support.paths import REPOSITORY


def stream(*names):
    return {"status": 200, "events": [{"name": name, "data": {}} for name in names]}


def is_deliberate(line):
    return any(pattern.fullmatch(line) for _, pattern in deliberate_differences())


def test_the_docs_and_the_script_list_the_same_differences():
    page = (REPOSITORY / "docs" / "compatibility.md").read_text()
    section = page.partition("\n## Differences\n")[2].partition("\n## ")[0]
    rows = set(re.findall(r"^\| (.+?) \|", section, re.MULTILINE)) - {"Difference"}

    assert rows == {title for title, _ in deliberate_differences()}


def test_status_shape_and_order_are_compared():
    assert differences({"status": 200, "body": {}}, {"status": 404}) == ["status: 200 -> 404"]
    assert differences({"body": [{"a": 1, "b": 1}]}, {"body": [{"a": True}]}) == [
        "body[].a: 1 -> true",
        "body[].b: 1 -> absent",
    ]
    assert differences(stream("updates", "values"), stream("updates", "values")) == []
    assert differences(stream("updates", "values"), stream("values", "updates")) != []


def test_a_listed_difference_excuses_no_other():
    assert is_deliberate('runs/stream | order: [] -> ["end"]')
    assert not is_deliberate('runs/stream | order: ["values"] -> ["end"]')
    assert is_deliberate("runs/join deleted | status: 200 -> 404")
    assert not is_deliberate("runs/join | status: 200 -> 404")
