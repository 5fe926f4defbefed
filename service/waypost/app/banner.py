"""What a person sees when the server has started."""

import os
import shlex
from collections.abc import Callable

import orjson

from waypost.app.database import describe_database
from waypost.domain.settings import Settings, misspelt_settings
from waypost.runtime.project import Project

# Takes the banner, and the API key that this start made, if any.
Announce = Callable[[str, str | None], None]


class Announcer:
    """Prints the banner once, however many processes start, and the key that just one of them made."""

    def __init__(self) -> None:
        self._shown = ""

    def __call__(self, banner: str, new_key: str | None) -> None:
        if banner != self._shown:
            self._shown = banner
            print(banner, flush=True)
        if new_key:
            print(f"  API key: {new_key}  (an admin's; it is shown only this once)", flush=True)


def base_url(settings: Settings) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


def banner(settings: Settings, project: Project, *, needs_key: bool) -> str:
    url = base_url(settings) + project.config.http.mount_prefix
    facts = {
        "Project": f"the bundled examples, in {project.root}" if project.bundled else str(project.path),
        "Reviews": f"{url}/ui",
        "Graphs": ", ".join(project.config.python_graphs),
        "Data": describe_database(settings),
    }
    curl = f"curl {url}/assistants/search -d '{{}}'"
    if project.bundled:
        facts["Model"] = (
            os.environ.get("GRAPHS_MODEL") or "none, so keyword rules answer. Set GRAPHS_MODEL for a real one"
        )
        body = {"assistant_id": "assistant", "input": {"messages": ["What is 6 * 7?"]}}
        curl = f"curl {url}/runs/wait -d {shlex.quote(orjson.dumps(body).decode())}"
    if settings.role == "worker":
        del facts["Reviews"]
        facts["Role"], curl = (
            "worker: it executes runs, and answers only health and metrics",
            f"curl {url}/metrics",
        )
    elif settings.role == "api":
        facts["Role"] = "api: runs wait for a process with the role `worker` or `all`"
    facts["Try"] = curl + (' -H "x-api-key: $KEY"' if needs_key else "")
    lines = [f"Waypost is serving on {url}", *(f"  {name + ':':9}{fact}" for name, fact in facts.items())]
    notes = [*project.config.unsupported(), *misspelt_settings()]
    return "\n".join([*lines, *(f"  Note:    {note}" for note in notes)])
