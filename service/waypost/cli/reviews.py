"""`waypost reviews`. It goes through a running server, so a key's rights and name count as they do there."""

import json
from typing import Annotated, Any, Literal
from urllib.parse import quote

import typer

from waypost.domain.errors import Invalid, StartupError, WaypostError

Url = Annotated[
    str | None,
    typer.Option(
        envvar="WAYPOST_URL", help="The server. Default: this machine, at the port that `serve` takes."
    ),
]
Key = Annotated[
    str | None, typer.Option(envvar="WAYPOST_API_KEY", help="An API key, if the server needs one.")
]
ReviewId = Annotated[str, typer.Argument(help="As `list` prints it.")]

_PAGE = 100
_QUESTION_WIDTH = 60

app = typer.Typer(help="List, show and answer reviews.", no_args_is_help=True)


@app.command("list")
def list_(
    status: Annotated[
        Literal["pending", "answered", "expired", "superseded", "all"], typer.Option(help="Which reviews.")
    ] = "pending",
    graph: Annotated[str | None, typer.Option(help="Only this graph's.")] = None,
    thread: Annotated[str | None, typer.Option(help="Only this thread's.")] = None,
    node: Annotated[str | None, typer.Option(help="Only this node's.")] = None,
    claimed_by: Annotated[str | None, typer.Option(help="Only those that this name has claimed.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="At most this many.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """List reviews: pending ones oldest first, others newest first."""
    filters = {"status": status != "all" and status, "graph_id": graph, "thread_id": thread, "node": node}
    filters |= {"claimed_by": claimed_by, "order": status != "pending" and "newest"}
    found: list[dict[str, Any]] = []
    cursor = None
    while len(found) < limit:
        params = filters | {"cursor": cursor, "limit": min(_PAGE, limit - len(found))}
        page = _ask(
            url, key, "GET", "/reviews", params={name: given for name, given in params.items() if given}
        )
        found += page["items"]
        if not (cursor := page["next_cursor"]):
            break
    if as_json:
        _print_json(found)
    elif found:
        _print_table(found)
    else:
        typer.echo("No reviews." if status == "all" else f"No {status} reviews.")
    if cursor:
        typer.echo("There are more. Raise --limit to see them.", err=True)


@app.command()
def show(review_id: ReviewId, url: Url = None, key: Key = None) -> None:
    """Print a review as JSON, with its question and the schema of its answer."""
    _print_json(_ask(url, key, "GET", f"/reviews/{quote(review_id, safe='')}"))


@app.command()
def answer(
    review_id: ReviewId,
    resume: Annotated[str, typer.Argument(help="The answer as JSON, or - to read it from standard input.")],
    text: Annotated[bool, typer.Option("--text", help="The answer is plain text, not JSON.")] = False,
    comment: Annotated[str | None, typer.Option(help="For the audit log.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the run, and print its result.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Answer a review, which continues its run."""
    from waypost.domain.json_input import parse_json

    given = typer.get_text_stream("stdin").read().rstrip("\r\n") if resume == "-" else resume
    try:
        value = parse_json(json.dumps(given) if text else given, max_nesting=200, name="RESUME")
    except Invalid as error:
        raise Invalid(f"{error.message} To send it as text, add --text.") from None
    path, body = f"/reviews/{quote(review_id, safe='')}/resume", {"resume": value, "comment": comment}
    review = _ask(url, key, "POST", path, params={"wait": wait}, json=body)
    if not wait:
        typer.echo(
            _printable(f"Answered by {review['answer']['by']}. Run {review['answer']['run_id']} goes on.")
        )
    elif isinstance(review["result"], dict) and (failure := review["result"].get("__error__")):
        reopened = " The review is open again." if review["status"] == "pending" else ""
        raise WaypostError(_printable(f"The run failed: {failure['error']}: {failure['message']}{reopened}"))
    else:
        _print_json(review["result"])


def _ask(url: str | None, key: str | None, method: str, path: str, **request: Any) -> Any:
    import httpx

    from waypost.domain.settings import load_settings

    url = url or f"http://127.0.0.1:{load_settings().port}"
    headers = {b"x-api-key": key.strip().encode()} if key else {}
    try:
        response = httpx.request(method, url.rstrip("/") + path, headers=headers, timeout=60, **request)
        body = response.json()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise StartupError(f"Cannot reach {url}: {error}. Start `waypost serve`, or pass --url.") from error
    except ValueError as error:
        raise StartupError(f"{url} did not answer with JSON. Is that the server? Pass --url.") from error
    if response.is_error:
        advice = " Pass --key, or set WAYPOST_API_KEY." if response.status_code == 401 else ""
        raise WaypostError(_printable(f"{body.get('detail', body)}{advice}"))
    return body


def _print_table(reviews: list[dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(
        "REVIEW", "STATUS", "GRAPH", "NODE", "THREAD", "CREATED", "QUESTION", box=None, pad_edge=False
    )
    for review in reviews:
        value = review["value"]
        question = value.get("question", value) if isinstance(value, dict) else value
        question = question if isinstance(question, str) else json.dumps(question, ensure_ascii=False)
        if len(question) > _QUESTION_WIDTH:
            question = question[: _QUESTION_WIDTH - 1] + "…"
        status = f"claimed by {review['claimed_by']}" if review["claimed_by"] else review["status"]
        where = (review["graph_id"], review["node"], review["thread_id"])
        table.add_row(
            *map(_printable, (review["review_id"], status, *where, review["created_at"][:19], question))
        )
    Console(markup=False, emoji=False, width=10_000).print(table)  # wide, so that no id is cut short


def _print_json(value: Any) -> None:
    typer.echo("\n".join(map(_printable, json.dumps(value, indent=2, ensure_ascii=False).split("\n"))))


def _printable(text: str) -> str:
    """A customer's text must not steer the reviewer's terminal. The escapes are JSON's."""
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
