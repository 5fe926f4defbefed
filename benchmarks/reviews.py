"""Times the review queue and the audit log over HTTP, with a million reviews stored.

python benchmarks/reviews.py [--reviews N] [--pending-percent N] [--database-url URL]
"""

import argparse
import statistics
import time

import httpx
import psycopg
from servers import fresh_database, postgres, waypost

from waypost.db.keys import digest
from waypost.domain.credentials import new_api_key

_ROUNDS = 50
_TARGET_MS = 20
_CALLERS = {
    "admin": ("admin", []),
    "reviewer": ("reviewer", ["refunds"]),
    "junior": ("reviewer", []),  # may answer none of them, so no page ever fills
    "customer-7": ("client", []),
}
# The pending reviews are the newest, which is the worst case for a list that begins with the oldest.
_SEED = """
INSERT INTO waypost.threads (thread_id, owner, graph_id)
SELECT 'thread-' || n, 'customer-' || n % 10000, 'desk-' || n % 10 FROM generate_series(0, {reviews} / 4) n;

INSERT INTO waypost.reviews (
    thread_id, thread_owner, requested_by, graph_id, interrupt_id, kind, node, nodes, value, permission,
    status, resume, answer_run_id, closed_by, closed_at, created_at)
SELECT 'thread-' || n / 4, owner, owner, 'desk-' || n / 4 % 10, md5(n::text), 'interrupt', 'approve', '{{approve}}',
    json_build_object('question', 'Refund order ' || n || '?', 'amount', n % 900 + 100), 'refunds',
    coalesce(closed.status, 'pending'), closed.resume, closed.run_id, closed.by, closed.at, asked_at
FROM generate_series(1, {reviews}) n
CROSS JOIN LATERAL (SELECT 'customer-' || n / 4 % 10000, now() - ({reviews} - n) * interval '1 s')
    AS request (owner, asked_at)
LEFT JOIN LATERAL (SELECT 'answered', 'true', gen_random_uuid(), 'reviewer-' || n % 5, asked_at)
    AS closed (status, resume, run_id, by, at) ON n <= {closed}
ORDER BY n;

INSERT INTO waypost.audit (at, action, actor, review_id, thread_id, graph_id, node, shown, answer)
SELECT created_at, replace(status, 'pending', 'requested'), coalesce(closed_by, requested_by), review_id, thread_id,
    graph_id, node, value, resume
FROM waypost.reviews ORDER BY seq;
"""


def seed(url: str, reviews: int, pending: int) -> dict[str, str]:
    """Returns the callers' keys. Triggers are off, so that nothing is sent or checked row by row."""
    keys = {name: new_api_key() for name in _CALLERS}
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("SET session_replication_role = replica")
        db.execute(_SEED.format(reviews=reviews, closed=reviews - pending).encode())
        for name, (role, permissions) in _CALLERS.items():
            db.execute(
                "INSERT INTO waypost.api_keys (digest, name, role, permissions) VALUES (%s, %s, %s, %s)",
                (digest(keys[name]), name, role, permissions),
            )
        db.execute("VACUUM ANALYZE")
    return keys


def measure(http: httpx.Client, name: str, key: str, path: str) -> float:
    """Prints a row of the table, and returns the median in milliseconds."""
    times = []
    for _ in range(_ROUNDS):
        started = time.perf_counter()
        body = http.get(path, headers={"x-api-key": key}).raise_for_status().json()
        times.append(1000 * (time.perf_counter() - started))
    found = body["total"] if "total" in body else len(body["items"])
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"| `{path}` | {name} | {found} | {median:.1f} | {p95:.1f} |", flush=True)
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--pending-percent", type=int, default=5)
    parser.add_argument("--database-url", help="A superuser's. Default: an embedded PostgreSQL.")
    options = parser.parse_args()
    pending = options.reviews * options.pending_percent // 100
    others = [
        ("admin", "/reviews?status=pending&graph_id=desk-3"),
        ("admin", "/reviews?status=pending&node=nowhere"),
        ("admin", "/reviews?claimed_by=reviewer"),
        ("reviewer", "/reviews?order=newest"),
        ("junior", "/reviews?order=newest"),
        ("reviewer", f"/reviews?status=answered&cursor={options.reviews // 2}"),
        ("reviewer", "/reviews?thread_id=thread-7"),
        ("reviewer", "/reviews/count?status=pending"),
        ("admin", "/reviews/count"),
        ("admin", "/audit"),
        ("admin", f"/audit?actor=reviewer-3&cursor={options.reviews // 2}"),
        ("admin", "/audit?thread_id=thread-7"),
    ]

    with (
        postgres(options.database_url) as admin_url,
        fresh_database(admin_url) as url,
        waypost(url) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        keys = seed(url, options.reviews, pending)
        print(f"{options.reviews:,} reviews, {pending:,} pending, as many audit entries as reviews.\n")
        print("| Request | Caller | Found | Median, ms | p95, ms |\n|---|---|---|---|---|")
        slowest = max(measure(http, name, key, "/reviews?status=pending") for name, key in keys.items())
        for name, path in others:
            measure(http, name, keys[name], path)
    if slowest >= _TARGET_MS:
        raise SystemExit(f"The first page of pending reviews took {slowest:.1f} ms, over {_TARGET_MS} ms.")


if __name__ == "__main__":
    main()
