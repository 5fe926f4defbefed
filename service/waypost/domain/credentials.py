"""Recognises credentials, so that none is stored or logged."""

import base64
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

_API_KEY = re.compile(r"wp_[A-Za-z0-9_-]{43}")
# As in `x-api-key`, `github_token` and `clientSecret`, but not `token_type` or `author`.
_CREDENTIAL_NAME = re.compile(
    r"(token|secret|password|passwd|jwt|bearer|cookie|credential|signature|assertion|authorization"
    r"|(api|access|private|secret|auth)[-_]?key|(^|[-_])auth|^(x-.*)?key|(^|-)session)s?$",
    re.IGNORECASE,
)
_DISTINCTIVE_LENGTH = 8  # a shorter value may be part of other text by chance


def new_api_key() -> str:
    return f"wp_{secrets.token_urlsafe(32)}"


def is_api_key(text: str) -> bool:
    return _API_KEY.fullmatch(text) is not None


def names_a_credential(name: str) -> bool:
    """For a header, a query parameter or a field."""
    return _CREDENTIAL_NAME.search(name) is not None


class Presented:
    """The credentials among a request's headers and query parameters."""

    def __init__(self, fields: Iterable[tuple[str, str]]) -> None:
        found = {part for name, value in fields if names_a_credential(name) for part in _parts(name, value)}
        self._values = sorted(found - {""}, key=len, reverse=True)

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "[credential]")
        return text

    def storable(self, facts: Mapping[str, Any], identity: str) -> dict[str, Any]:
        """JSON without the text that holds one of these credentials, or that is named like any."""
        values = [value for value in self._values if value != identity]

        def is_secret(item: Any) -> bool:
            return isinstance(item, str) and any(
                value in item if len(value) >= _DISTINCTIVE_LENGTH else value == item for value in values
            )

        def cleaned(item: Any) -> Any:
            if isinstance(item, list):
                return [cleaned(each) for each in item if not is_secret(each)]
            if not isinstance(item, Mapping):
                return item
            return {
                name: cleaned(each)
                for name, each in item.items()
                if not (is_secret(name) or is_secret(each))
                and not (names_a_credential(name) and isinstance(each, str | list | dict))
            }

        return dict(cleaned(facts))


def _parts(name: str, value: str) -> Iterator[str]:
    yield value
    if name == "cookie":
        crumbs = (each.partition("=")[2].strip(' "') for each in value.split(";"))
        yield from (crumb for crumb in crumbs if len(crumb) >= _DISTINCTIVE_LENGTH)
        return
    scheme, _, token = value.partition(" ")
    yield token.strip()
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(token).decode().partition(":")[2]
