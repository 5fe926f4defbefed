"""Times Waypost beside a bare FastAPI wrapper, and beside Aegra if given, and prints the ratios.

Rounds differ by up to 2x on a shared machine, so the servers take turns and only ratios from one run count.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from functools import partial

import servers

# By figure: what Waypost's must be as a multiple of a peer's. A time must be at most that, a rate at least.
GOALS = {
    "short_runs_per_s": {"plain": 2, "aegra": 10},
    "review_cycles_per_s": {"plain": 2, "aegra": 10},
    "loop_steps_per_s": {"plain": 2},
    "fanout_tasks_per_s": {"plain": 2},
    "tokens_per_s": {"plain": 2},
    "short_run_ms": {"plain": 1},
    "first_token_ms": {"plain": 1.5},
    "turn_100_ms": {"plain": 0.75},
    "state_200_messages_ms": {"plain": 1},
    "crowd_500_one_second_runs_s": {"plain": 0.8},
    "chat_100_turns_mb": {},
}


def figures_from(script, *arguments):
    output = subprocess.check_output([sys.executable, script, *arguments], cwd=servers.YARDSTICK)
    figures = json.loads(output)
    if failures := {name: cause for name, cause in figures.items() if name.endswith("_failed")}:
        print(f"  wrong or missing answers: {failures}", file=sys.stderr)
    return {name: figure for name, figure in figures.items() if name not in failures}


def measure(args):
    starters = {"waypost": servers.waypost, "plain": servers.plain}
    if args.aegra_python:
        starters["aegra"] = partial(servers.aegra, args.aegra_python)
    options = ["--seconds", str(args.seconds), *(["--only", *args.only] if args.only else [])]
    rounds = defaultdict(lambda: defaultdict(list))
    with servers.postgres(args.database_url) as admin_url:
        for number in range(1, args.rounds + 1):
            for name, start in starters.items():
                with servers.fresh_database(admin_url) as url, start(url) as server:
                    figures = figures_from("load.py", server.url, "--database-url", url, *options)
                print(f"round {number}, {name}: {figures}", file=sys.stderr)
                for figure, value in figures.items():
                    rounds[figure][name].append(value)
    medians = {
        figure: {name: statistics.median(each) for name, each in by.items()} for figure, by in rounds.items()
    }
    for figure, value in figures_from("limit.py").items():
        if figure in medians:
            medians[figure]["limit"] = value
    return [*starters, "limit"], medians


def against(figure, values, peer):
    if peer not in values or "waypost" not in values:
        return ""
    ratio, goal = values["waypost"] / values[peer], GOALS[figure].get(peer)
    if goal is None:
        return f"{ratio:.2f}x"
    is_rate = figure.endswith("_per_s")
    met = ratio >= goal if is_rate else ratio <= goal
    return f"{ratio:.2f}x ({'≥' if is_rate else '≤'} {goal:g}{'' if met else ', missed'})"


def print_table(columns, medians):
    peers = columns[1:-1]
    rows = [["Figure", *columns, *(f"to {peer} (goal)" for peer in peers)]]
    rows.append(["---"] * len(rows[0]))
    for figure, values in medians.items():
        measured = [
            f"{values[name]:,.{0 if values[name] >= 100 else 1}f}" if name in values else ""
            for name in columns
        ]
        rows.append([figure, *measured, *(against(figure, values, peer) for peer in peers)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--database-url", help="a Postgres where databases may be created; default: an embedded one"
    )
    parser.add_argument("--aegra-python", help="the Python of a venv with aegra-api, uvloop and httptools")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--only", nargs="+", help="scenarios of yardstick/load.py")
    print_table(*measure(parser.parse_args()))
