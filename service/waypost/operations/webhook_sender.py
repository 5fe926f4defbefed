"""Signs a notification and posts it, to an address that was checked."""

import asyncio
import os
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from ipaddress import ip_address

import httpx
from standardwebhooks import Webhook
from standardwebhooks.webhooks import EmptyWebhookSecretError

from waypost.db.outbox import generated_secret
from waypost.domain.errors import Invalid, StartupError
from waypost.domain.webhooks import Address, UrlPolicy, host_of, operator_headers, parse_url, without_secrets
from waypost.operations.service import Service

TIMEOUT_SECONDS = 15
_CONNECT_SECONDS = 5  # for each address, so that there is time for the next
_LEAST_SECRET_LENGTH = 22  # 16 bytes in base64


def url_policy(service: Service) -> UrlPolicy:
    return UrlPolicy(service.config.webhooks.url, service.settings.webhook_allow_private)


async def allowed_addresses(policy: UrlPolicy, url: httpx.URL) -> list[Address]:
    """Raises `Invalid` if the host has any address that the policy refuses."""
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
    for address in addresses:
        policy.check_address(address)
    return addresses


class Sender:
    def __init__(self, service: Service) -> None:
        settings, config = service.settings, service.config.webhooks
        self._db = service.db
        self._policy = url_policy(service)
        self._signer = _signer(settings.webhook_secret) if settings.webhook_secret else None
        self._headers = operator_headers(config, os.environ)
        self._harmless_headers = without_secrets(config.headers)
        try:
            self.operator_url = parse_url(settings.webhook_url) if settings.webhook_url else None
        except Invalid:
            raise StartupError("WAYPOST_WEBHOOK_URL: expected a full http:// or https:// URL.") from None

    @property
    def withholds_headers(self) -> bool:
        return self._harmless_headers != self._headers and not self._policy.rules.allowed_domains

    async def to_operator(self, message_id: str, body: bytes) -> httpx.Response:
        assert self.operator_url is not None
        headers = httpx.Headers(self._headers)
        headers.update(await self._own_headers(message_id, body))
        return await self._post(self.operator_url, headers, body, pinned_host=None)

    async def to_caller(self, webhook: str, message_id: str, body: bytes) -> httpx.Response:
        """The name is looked up once, and the connection goes to what was found: it cannot change between."""
        url = self._policy.check_url(webhook)
        *earlier, last = addresses = await allowed_addresses(self._policy, url)
        is_operators = self._policy.is_operators(url, addresses)
        headers = httpx.Headers(self._headers if is_operators else self._harmless_headers)
        headers.update({**await self._own_headers(message_id, body), "host": url.netloc.decode()})

        async def post_to(address: Address) -> httpx.Response:
            return await self._post(url.copy_with(host=str(address)), headers, body, pinned_host=host_of(url))

        for address in earlier:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await post_to(address)
        return await post_to(last)

    async def _own_headers(self, message_id: str, body: bytes) -> dict[str, str]:
        self._signer = self._signer or Webhook(await generated_secret(self._db))
        now = datetime.now(UTC)
        return {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body.decode()),
        }

    async def _post(
        self, url: httpx.URL, headers: httpx.Headers, body: bytes, *, pinned_host: str | None
    ) -> httpx.Response:
        """A client of its own, so that no cookie or connection passes from one receiver to another."""
        async with (
            httpx.AsyncClient(
                headers={"user-agent": "Waypost"},
                verify=self._certificates,
                trust_env=pinned_host is None,  # a proxy would reach addresses that this machine cannot judge
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            ) as client,
            client.stream(
                "POST", url, headers=headers, content=body, extensions={"sni_hostname": pinned_host}
            ) as response,
        ):
            return response  # its body is not read

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()


def _signer(secret: str) -> Webhook:
    with suppress(ValueError, EmptyWebhookSecretError):
        if len(secret.removeprefix("whsec_")) >= _LEAST_SECRET_LENGTH:
            return Webhook(secret)
    raise StartupError("WAYPOST_WEBHOOK_SECRET: expected `whsec_` and then at least 16 bytes in base64.")
