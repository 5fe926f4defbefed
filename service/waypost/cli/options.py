"""Options that several commands take. Each is also a `WAYPOST_*` setting."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None, typer.Option(help="A langgraph.json. Default: the one here, else the bundled examples.")
]
DatabaseUrl = Annotated[str | None, typer.Option(help="A PostgreSQL URL. Default: an embedded PostgreSQL.")]
DataDir = Annotated[
    Path | None, typer.Option(help="Where the embedded PostgreSQL keeps its data. Default: .waypost")
]
