"""What a person sees when the server has started."""

import os
import shlex

import orjson

from waypost.app.database import describe_database
from waypost.domain.settings import Settings
from waypost.runtime.graphs import Graphs


def base_url(settings: Settings) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


def banner(settings: Settings, graphs: Graphs, *, needs_key: bool, new_key: str | None) -> str:
    project, url = graphs.project, base_url(settings) + graphs.project.config.http.mount_prefix
    facts = {
        "Project": f"the bundled examples, in {project.root}" if project.bundled else str(project.path),
        "Reviews": f"{url}/ui",
        "Graphs": ", ".join(graphs.ids),
        "Data": describe_database(settings),
    }
    curl = f"curl {url}/assistants/search -d '{{}}'"
    if project.bundled:
        facts["Model"] = (
            os.environ.get("GRAPHS_MODEL") or "none, so keyword rules answer. Set GRAPHS_MODEL for a real one"
        )
        body = {"assistant_id": "assistant", "input": {"messages": ["What is 6 * 7?"]}}
        curl = f"curl {url}/runs/wait -d {shlex.quote(orjson.dumps(body).decode())}"
    if new_key:
        facts["API key"] = f"{new_key}  (an admin's; it is shown only this once)"
    facts["Try"] = curl + (' -H "x-api-key: $KEY"' if needs_key else "")
    lines = [f"Waypost is serving on {url}", *(f"  {name + ':':9}{fact}" for name, fact in facts.items())]
    return "\n".join([*lines, *(f"  Note:    {note}" for note in project.config.unsupported())])
