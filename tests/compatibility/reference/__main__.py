"""Plays the scenarios against `langgraph dev` and Waypost. Fails on a difference that is not listed."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path

from tests.compatibility.reference import auth_scenarios, resource_scenarios, run_scenarios, thread_scenarios
from tests.compatibility.reference.comparing import differences
from tests.compatibility.reference.deliberate import deliberate_differences
from tests.compatibility.reference.observing import Observer
from tests.compatibility.reference.servers import AUTH_CONFIG, both_servers, install_reference


def scenarios_in(*modules):
    found = (each for module in modules for each in vars(module).items())
    return {name.removeprefix("play_"): scenario for name, scenario in found if name.startswith("play_")}


BY_CONFIG = {
    "langgraph.json": scenarios_in(resource_scenarios, thread_scenarios, run_scenarios),
    AUTH_CONFIG: scenarios_in(auth_scenarios),
}
SCENARIOS = {name: scenario for scenarios in BY_CONFIG.values() for name, scenario in scenarios.items()}


def main():
    parser = argparse.ArgumentParser(prog="scripts/compare-reference", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"by default all of: {', '.join(SCENARIOS)}")
    parser.add_argument("--venv", type=Path, default=user_cache_path("waypost") / "reference-venv")
    parser.add_argument("--verbose", action="store_true", help="also print the listed differences")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(unknown)}")

    install_reference(arguments.venv)
    theirs, ours = {}, {}
    for config, scenarios in BY_CONFIG.items():
        if names := [name for name in arguments.scenarios or scenarios if name in scenarios]:
            with both_servers(config, arguments.venv.resolve()) as (reference, waypost, folder):
                theirs |= observe(names, reference, folder)
                ours |= observe(names, waypost, folder)
    found = [f"{step} | {line}" for step in theirs for line in differences(theirs[step], ours[step])]

    listed = deliberate_differences()
    problems = []
    for line in found:
        title = next((title for title, pattern in listed if pattern.fullmatch(line)), None)
        if title is None:
            problems.append(f"Not listed: {line}")
        elif arguments.verbose:
            print(f"{title}: {line}")
    if not arguments.scenarios:
        seen = {title for title, pattern in listed if any(map(pattern.fullmatch, found))}
        problems += [f"Listed, but not seen: {title}" for title in dict(listed) if title not in seen]
    print(*problems, f"{len(theirs)} replies compared, {len(problems)} problems.", sep="\n")
    return 1 if problems else 0


def observe(names, http, folder):
    """Scenarios keep to their own threads, so they can wait for the server side by side."""

    def play(name):
        observer = Observer(http, folder)
        try:
            SCENARIOS[name](observer)
        except Exception as error:
            error.add_note(f"In the scenario {name}, against {http.base_url}, after {list(observer.seen)}")
            raise
        return {f"{name}/{step}": seen for step, seen in observer.seen.items()}

    with ThreadPoolExecutor(8) as pool:
        return {step: seen for steps in pool.map(play, names) for step, seen in steps.items()}


if __name__ == "__main__":
    sys.exit(main())
