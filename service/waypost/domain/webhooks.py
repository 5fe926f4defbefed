"""Where notifications may go, with which headers, and when they are tried again."""

import re
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from waypost.domain.credentials import names_a_credential
from waypost.domain.errors import Invalid, StartupError
from waypost.domain.project import WebhooksConfig, WebhookUrlPolicy

Address = IPv4Address | IPv6Address

MAX_TRIES = 12
LONGEST_PAUSE_SECONDS = 6 * 3600

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")
_TEMPLATE = re.compile(r"\$\{\{.*?(?:\}\}|\Z)", re.DOTALL)  # also an unclosed one, so that it can be refused
_VARIABLE = re.compile(r"\$\{\{\s*env\.(\w+)\s*\}\}", re.ASCII)
_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_CARRYING_IPV4 = tuple(map(ip_network, ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")))
_INTERNAL_IPV6 = tuple(map(ip_network, ("fec0::/10", "64:ff9b:1::/48")))  # which Python may call global
# Where clouds hand a machine its own credentials, besides the link-local range.
_METADATA_SERVICES = frozenset(
    map(ip_address, ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254"))
)


def parse_url(text: str) -> httpx.URL:
    """By the parser that sends the request, so that the two cannot disagree about the host."""
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        has_host = literal_address(host_of(url)) is not None or _HOST_NAME.fullmatch(host_of(url))
        if (
            url.scheme in _DEFAULT_PORTS
            and has_host
            and url.host
            and (url.port is None or 0 < url.port < 65536)
        ):
            return url
    raise Invalid("webhook: expected a full URL that begins with http:// or https://.")


def host_of(url: httpx.URL) -> str:
    return url.raw_host.decode().lower().removesuffix(".")


def literal_address(host: str) -> Address | None:
    """Also in the old spellings that resolvers take, such as `127.1` and `0x7f000001`."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    return None


@dataclass(frozen=True, slots=True)
class UrlPolicy:
    """What a URL that a caller supplies must keep to. Nothing here touches the network."""

    rules: WebhookUrlPolicy
    allow_private: bool

    def check_url(self, text: str) -> httpx.URL:
        """All that the text alone can tell. What a name resolves to must still pass `check_address`."""
        rules = self.rules
        if len(text) > rules.max_url_length:
            raise Invalid(
                f"webhook: the URL is longer than {rules.max_url_length} characters "
                "(`webhooks.url.max_url_length`)."
            )
        url = parse_url(text)
        host, port = host_of(url), url.port or _DEFAULT_PORTS[url.scheme]
        if rules.require_https and url.scheme != "https":
            raise Invalid("webhook: the URL must begin with https:// (`webhooks.url.require_https`).")
        if rules.allowed_ports is not None and port not in rules.allowed_ports:
            raise Invalid(f"webhook: port {port} is not in `webhooks.url.allowed_ports`.")
        if rules.allowed_domains is not None and not self._lists(host):
            raise Invalid(f"webhook: {host} is not in `webhooks.url.allowed_domains`.")
        if host.rpartition(".")[2] == "localhost":  # loopback by definition, whatever a resolver says
            self.check_address(IPv4Address("127.0.0.1"))
        elif (address := literal_address(host)) is not None:
            self.check_address(address)
        return url

    def check_address(self, address: Address) -> None:
        """No message names the address, which would tell a caller what an internal name resolves to."""
        address = _unwrapped(address)
        # The unspecified address is no host's, yet a connection to it reaches this machine.
        if (
            address.is_link_local
            or address.is_multicast
            or address.is_unspecified
            or address in _METADATA_SERVICES
        ):
            raise Invalid(
                "webhook: the URL leads to a link-local, multicast or unspecified address, "
                "or to a cloud's metadata service. No setting allows that."
            )
        if self.allow_private or _is_public(address):
            return
        if not address.is_loopback:
            raise Invalid(
                "webhook: the URL leads to a private address. "
                "The operator can allow that with WAYPOST_WEBHOOK_ALLOW_PRIVATE=true."
            )
        if self.rules.disable_loopback:
            raise Invalid(
                "webhook: the URL leads to a private address, the server's own loopback. The operator can "
                "allow that with `webhooks.url.disable_loopback: false` or WAYPOST_WEBHOOK_ALLOW_PRIVATE=true."
            )

    def is_operators(self, url: httpx.URL, addresses: Iterable[Address]) -> bool:
        """Whether the receiver is known to be the operator's, and so may be sent the operator's secrets."""
        return self._lists(host_of(url)) or all(address.is_loopback for address in addresses)

    def _lists(self, host: str) -> bool:
        """`*.example.com` stands for its subdomains, and not for example.com itself."""
        domains = (domain.lower().removesuffix(".") for domain in self.rules.allowed_domains or ())
        return any(
            host.endswith(domain[1:]) if domain.startswith("*.") else host == domain for domain in domains
        )


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in network for network in _CARRYING_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or IPv6Address(address.packed)  # without its zone


def _is_public(address: Address) -> bool:
    is_internal = address.is_reserved or any(address in network for network in _INTERNAL_IPV6)
    return address.is_global and not is_internal


def operator_headers(config: WebhooksConfig, environment: Mapping[str, str]) -> dict[str, str]:
    """`webhooks.headers` with the templates filled. No message shows a value, since it may be a secret."""
    headers = {}
    for name, written in config.headers.items():
        try:
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError("not a valid name for a header")
            headers[name] = _header_value(written, config.env_prefix, environment)
        except ValueError as error:
            raise StartupError(f"`webhooks.headers.{name}`: {error}.") from None
    return headers


def _header_value(written: str, prefix: str, environment: Mapping[str, str]) -> str:
    def fill(template: re.Match[str]) -> str:
        reference = _VARIABLE.fullmatch(template[0])
        if reference is None:
            raise ValueError("a template must look like ${{ env." + prefix + "NAME }}")
        variable = reference[1]
        if not variable.startswith(prefix):
            raise ValueError(f"the variable {variable} must begin with {prefix} (`webhooks.env_prefix`)")
        if not environment.get(variable):  # Compose and CI systems pass a missing secret as empty
            raise ValueError(f"the variable {variable} is not set, or is empty")
        return environment[variable]

    value = _TEMPLATE.sub(fill, written).strip()
    if not _HEADER_VALUE.fullmatch(value):
        raise ValueError("the value must be one line of printable ASCII")
    return value


def without_secrets(headers: Mapping[str, str]) -> dict[str, str]:
    """Of `webhooks.headers` as written, those that any host may see."""
    return {
        name: value.strip()
        for name, value in headers.items()
        if not _TEMPLATE.search(value) and not names_a_credential(name)
    }


def pause_after(tries: int, first_pause: float, asked_for: float = 0) -> float:
    """`asked_for` is the receiver's Retry-After."""
    return float(min(max(first_pause * 3 ** (tries - 1), asked_for), LONGEST_PAUSE_SECONDS))
