"""Places in the checkout that tests need."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PROJECTS = REPOSITORY / "tests" / "projects"
MAIN_CONFIG = PROJECTS / "main" / "langgraph.json"
EXAMPLES_CONFIG = REPOSITORY / "graphs" / "langgraph.json"
