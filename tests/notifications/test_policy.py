"""The rules for webhooks, as pure functions: nothing here is looked up or called."""

from ipaddress import ip_address

import pytest

from waypost.domain.errors import Invalid, StartupError
from waypost.domain.project import WebhooksConfig, WebhookUrlPolicy
from waypost.domain.webhooks import MAX_TRIES, UrlPolicy, operator_headers, pause_after, without_secrets

LOOPBACK = [
    "localhost", "LOCALHOST.", "app.localhost", "127.0.0.1", "127.1", "2130706433", "0x7f000001", "0x7f.0.0.1",
    "[::1]", "[::ffff:127.0.0.1]", "[64:ff9b::7f00:1]", "example.com@127.0.0.1", "127.0.0.1#@example.com",
]  # fmt: skip
PRIVATE = [
    "10.0.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "198.18.0.1", "[fd12::1]", "[fec0::1]",
    "[::ffff:10.0.0.1]", "[::10.0.0.1]", "[2002:a00:1::]", "[64:ff9b:1::1]",
]  # fmt: skip
NEVER = [
    "169.254.169.254", "[::ffff:169.254.169.254]", "2852039166", "[fd00:ec2::254]", "100.100.100.200",
    "168.63.129.16", "[fe80::1]", "0.0.0.0", "0", "[::]", "224.0.0.1",
]  # fmt: skip
PUBLIC = [
    "example.com",
    "example.com:8443",
    "bücher.example",
    "93.184.215.14",
    "[2606:4700::1]",
    "[64:ff9b::808:808]",
]


def policy(allow_private=False, **rules):
    return UrlPolicy(WebhookUrlPolicy(**{"require_https": False, **rules}), allow_private)


def allows(policy, url):
    try:
        policy.check_url(url)
    except Invalid as error:
        assert error.message.startswith("webhook: ")
        return False
    return True


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({}, PUBLIC),
        ({"disable_loopback": False}, PUBLIC + LOOPBACK),
        ({"allow_private": True}, PUBLIC + LOOPBACK + PRIVATE),
    ],
)
def test_which_hosts_a_caller_may_name(options, allowed):
    hosts = PUBLIC + LOOPBACK + PRIVATE + NEVER
    assert [host for host in hosts if allows(policy(**options), f"http://{host}/hook")] == allowed


@pytest.mark.parametrize(
    "url",
    [
        "/hook", "example.com", "file:///etc/passwd", "ftp://example.com", "http://", "http:///x", "http://a b/",
        "http://example.com:0", "http://example.com:99999", "http://example.com/\r\nx: y", "http://[::1",
        "http://a..b/", "http://xn--/", "http://%31.example.com/", f"http://{'a' * 64}.com", "http://0177.0.0.1/",
    ],
)  # fmt: skip
def test_what_is_no_usable_url_is_refused(url):
    assert not allows(policy(), url)


@pytest.mark.parametrize(
    ("rules", "good", "bad"),
    [
        ({"require_https": True}, "https://example.com", "http://example.com"),
        ({"allowed_ports": [443]}, "https://example.com", "http://example.com"),
        ({"allowed_ports": [8443]}, "https://example.com:8443", "https://example.com"),
        ({"max_url_length": 20}, "https://example.com/", "https://example.com/x"),
        ({"allowed_domains": ["Example.com"]}, "https://EXAMPLE.com./", "https://a.example.com"),
        ({"allowed_domains": ["example.com"]}, "https://example.com", "https://example.com@example.org"),
        ({"allowed_domains": ["*.example.com"]}, "https://a.b.example.com", "https://example.com"),
        ({"allowed_domains": ["*.example.com"]}, "https://a.example.com", "https://notexample.com"),
        ({"allowed_domains": ["example.com", "10.0.0.1"]}, "https://example.com", "https://10.0.0.1"),
    ],
)
def test_the_projects_url_rules(rules, good, bad):
    assert (allows(policy(**rules), good), allows(policy(**rules), bad)) == (True, False)


@pytest.mark.parametrize("rule", ["allowed_domains", "allowed_ports"])
def test_an_empty_list_allows_nothing(rule):
    with pytest.raises(Invalid, match=rule):
        policy(**{rule: []}).check_url("https://example.com")


def test_a_url_may_have_4096_characters_by_default():
    longest = "https://example.com/".ljust(4096, "x")
    assert (allows(policy(), longest), allows(policy(), longest + "x")) == (True, False)


@pytest.mark.parametrize(
    ("address", "remedy"),
    [
        ("127.0.0.2", "disable_loopback"),
        ("10.1.2.3", "WAYPOST_WEBHOOK_ALLOW_PRIVATE"),
        ("fe80::1%eth0", "No setting"),
        ("ff02::1", "No setting"),
    ],
)
def test_a_refusal_of_what_a_name_resolves_to_gives_the_remedy_but_not_the_address(address, remedy):
    with pytest.raises(Invalid, match=remedy) as raised:
        policy(allowed_domains=["example.com"]).check_address(ip_address(address))
    assert address not in raised.value.message


def test_a_url_section_asks_for_https_unless_it_says_otherwise():
    assert allows(UrlPolicy(WebhooksConfig().url, False), "http://example.com")
    assert not allows(UrlPolicy(WebhooksConfig(url={"allowed_ports": [80]}).url, False), "http://example.com")


def test_secret_headers_are_only_for_hosts_that_the_operator_listed():
    headers = {"X-Team": "desk", "X-Thing": "a ${{env.LG_WEBHOOK_A}}", "Authorization": "Bearer literal"}
    assert without_secrets(headers) == {"X-Team": "desk"}

    url, public = policy().check_url("https://example.com"), ip_address("93.184.215.14")
    assert policy(allowed_domains=["example.com"]).is_operators(url, [public])
    assert not policy().is_operators(url, [public])
    assert not policy(allow_private=True).is_operators(url, [ip_address("127.0.0.1"), public])


def test_header_templates_are_filled_from_variables_with_the_prefix():
    config = WebhooksConfig(headers={"X": "${{ env.HOOK_A }}-${{env.HOOK_B}}"}, env_prefix="HOOK_")
    assert operator_headers(config, {"HOOK_A": "1", "HOOK_B": r"\2"}) == {"X": r"1-\2"}


@pytest.mark.parametrize(
    "template", ["env.OTHER", "env.LG_WEBHOOK_UNSET", "LG_WEBHOOK_A", "env.LG_WEBHOOK_A"]
)
def test_a_template_that_cannot_be_filled_stops_the_start_without_showing_a_value(template):
    environment = {"OTHER": "hidden", "LG_WEBHOOK_A": "hidden\r\nx: y"}
    with pytest.raises(StartupError, match=r"webhooks\.headers") as raised:
        operator_headers(WebhooksConfig(headers={"X": f"${{{{ {template} }}}}"}), environment)
    assert "hidden" not in raised.value.message


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"X": "hidden ${{ env.LG_WEBHOOK_A"}, "must look like"),
        ({"X": "${{ env.LG_WEBHOOK_EMPTY }}"}, "LG_WEBHOOK_EMPTY is not set"),
        ({"X": "hidden é"}, "ASCII"),
        ({"X Y": "hidden"}, "name"),
    ],
)
def test_a_header_that_could_not_be_sent_as_meant_stops_the_start(headers, cause):
    with pytest.raises(StartupError, match=cause) as raised:
        operator_headers(WebhooksConfig(headers=headers), {"LG_WEBHOOK_A": "a", "LG_WEBHOOK_EMPTY": ""})
    assert "hidden" not in raised.value.message


def test_a_variable_is_taken_literally_but_for_its_final_newline():
    config = WebhooksConfig(headers={"X": "${{ env.LG_WEBHOOK_A }}"})
    environment = {"LG_WEBHOOK_A": "${{ env.LG_WEBHOOK_B }}\n", "LG_WEBHOOK_B": "b"}
    assert operator_headers(config, environment) == {"X": "${{ env.LG_WEBHOOK_B }}"}


def test_pauses_grow_and_cover_about_a_day():
    pauses = [pause_after(tries, 5) for tries in range(1, MAX_TRIES)]
    assert pauses[:3] == [5, 15, 45]
    assert 22 < sum(pauses) / 3600 < 24
    assert pause_after(1, 5, asked_for=60) == 60
    assert pause_after(1, 5, asked_for=1e99) == max(pauses)
