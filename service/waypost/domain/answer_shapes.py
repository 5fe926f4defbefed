"""Whether an answer fits its question: by `response_schema`, or by a payload shape that LangChain defines."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

import orjson
import pydantic
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from waypost.domain.errors import Invalid
from waypost.domain.reviews import Review

Schema = dict[str, Any]
Keyword = Callable[[Any, Any, Any, Schema], Iterator[ValidationError]]

_MAX_CAUSE_LENGTH = 300
# A `$ref` to elsewhere is never fetched. It stands for any value.
_NOTHING_FETCHED: Registry[Any] = Registry(retrieve=lambda uri: DRAFT202012.create_resource(True))  # type: ignore[call-arg]
_CONVERTED = {"integer": int, "number": float, "boolean": bool}


def check_answer_fits(review: Review, resume: Any) -> None:
    if review.kind == "breakpoint":
        if not (resume is None or resume is True):
            raise Invalid(f"resume: the breakpoint at `{review.node}` takes only null or true, to go on.")
    elif problem := _problem(orjson.loads(review.value), review.response_schema, resume):
        field, cause = ".".join(map(str, ["resume", *problem.absolute_path])), problem.message
        if len(cause) > _MAX_CAUSE_LENGTH:  # it begins by quoting the answer
            cause = "…" + cause[-_MAX_CAUSE_LENGTH:]
        raise Invalid(f"{field}: {cause}.", review_id=review.review_id)


def _problem(value: Any, response_schema: str | None, resume: Any) -> ValidationError | None:
    # A faulty schema must not make its question unanswerable. The graph has the last word in any case.
    with suppress(Exception):
        if schema := orjson.loads(response_schema) if response_schema else _schema_of_known_shape(value):
            is_tool_call = isinstance(value, dict) and value.get("type") == "tool_approval"
            validator = _validator(validators.validator_for(schema, Draft202012Validator), lax=is_tool_call)
            found: ValidationError | None = best_match(
                validator(schema, registry=_NOTHING_FETCHED).iter_errors(resume)
            )
            return found
    return None


@cache
def _validator(dialect: Any, *, lax: bool) -> Any:
    """Reads a schema as pydantic, which made most of them, means it."""
    plain = dialect.VALIDATORS
    keywords = {"oneOf": partial(_one_of_by_tag, plain["oneOf"])}
    if lax:
        keywords["type"] = partial(_type_or_convertible, plain["type"])
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]


def _one_of_by_tag(
    plain: Keyword, validator: Any, options: Any, instance: Any, schema: Schema
) -> Iterator[ValidationError]:
    """Only the member that the tag names is checked, so the error is that member's."""
    match schema.get("discriminator"):
        case {"propertyName": tag, "mapping": dict(members)} if isinstance(instance, dict):
            given = instance.get(tag)
            if isinstance(given, int):  # the mapping's keys are text
                yield from validator.descend(instance, {"anyOf": options})
            elif isinstance(given, str) and (member := members.get(given)):
                yield from validator.descend(
                    instance, {"$ref": member} if isinstance(member, str) else member
                )
            else:
                yield ValidationError(f"{given!r} is not one of {list(members)}", path=[tag])
        case _:
            yield from plain(validator, options, instance, schema)


def _type_or_convertible(
    plain: Keyword, validator: Any, kind: Any, instance: Any, schema: Schema
) -> Iterator[ValidationError]:
    """Forms send a tool's edited arguments as text, and LangChain converts them."""
    if isinstance(kind, str) and kind in _CONVERTED:
        with suppress(pydantic.ValidationError):
            pydantic.TypeAdapter(_CONVERTED[kind]).validate_python(instance)
            return
    yield from plain(validator, kind, instance, schema)


def _schema_of_known_shape(value: Any) -> Schema | None:
    match value:
        case {"action_requests": [_, *_] as requests, "review_configs": list(configs)}:
            allowed = {config["action_name"]: config["allowed_decisions"] for config in configs}
            decisions = [_decision(allowed[request["name"]]) for request in requests]
            return _object(decisions=_array(decisions, at_least=len(decisions)))
        case {"action_request": dict(), "config": dict(config)}:
            one = _human_response(config)  # Agent Inbox sends a list even when the question came in none
            return {"if": {"type": "array"}, "then": _array([one], at_least=1), "else": one}
        case [{"action_request": dict(), "config": dict()}, *_]:
            return _array([_human_response(each["config"]) for each in value], at_least=1)
    return None


def _decision(allowed: list[str]) -> Schema:
    """For one tool call of `HumanInTheLoopMiddleware`'s batch."""
    fields = {
        "edit": _object(edited_action=_object(name={"type": "string"}, args={"type": "object"})),
        "respond": _object(message={"type": ["string", "array"]}),
    }
    return _tagged(allowed, fields)


def _human_response(config: dict[str, Any]) -> Schema:
    """For a `HumanInterrupt`."""
    flags = {
        "accept": "allow_accept",
        "edit": "allow_edit",
        "response": "allow_respond",
        "ignore": "allow_ignore",
    }
    fields = {
        "edit": _object(args=_object(args={"type": "object"})),
        "response": _object(args={"type": "string"}),
    }
    return _tagged([kind for kind, flag in flags.items() if config.get(flag, True)], fields)


def _tagged(types: list[str], fields: dict[str, Schema]) -> Schema:
    cases = [{"if": _object(type={"const": kind}), "then": fields[kind]} for kind in types if kind in fields]
    return _object(type={"enum": types}) | {"allOf": cases}


def _object(**required: Schema) -> Schema:
    return {"type": "object", "properties": required, "required": list(required)}


def _array(items: list[Schema], at_least: int) -> Schema:
    return {"type": "array", "prefixItems": items, "minItems": at_least, "maxItems": len(items)}
