-- JSON that must come back exactly as it went in (key order, NUL) is kept in `text` columns.

-- Postgres parses a table's checks anew for each statement, and remembers a domain's.
CREATE DOMAIN waypost.thread_status AS text CHECK (VALUE IN ('idle', 'busy', 'interrupted', 'error'));
CREATE DOMAIN waypost.ttl_strategy AS text CHECK (VALUE IN ('delete', 'keep_latest'));
CREATE DOMAIN waypost.run_status AS text
    CHECK (VALUE IN ('pending', 'running', 'success', 'error', 'timeout', 'interrupted', 'rollback'));
CREATE DOMAIN waypost.cancel_action AS text CHECK (VALUE IN ('interrupt', 'rollback'));

CREATE TABLE waypost.threads (
    thread_id text PRIMARY KEY,
    owner text NOT NULL,
    graph_id text,      -- of its latest run; the same keys in `metadata` are the client's to change
    assistant_id uuid,
    status waypost.thread_status NOT NULL DEFAULT 'idle',
    resting_status text NOT NULL DEFAULT 'idle',  -- its status once no run is left
    error jsonb,
    metadata jsonb NOT NULL DEFAULT '{}',
    state text,            -- its values, if small
    state_id bigint,       -- or else their row in large_values
    searchable jsonb,      -- the small entries of its values
    questions jsonb NOT NULL DEFAULT '[]',  -- what its latest checkpoint waits for
    resume_with text,      -- the settings of the run that asked them
    temporary boolean NOT NULL DEFAULT false,
    discarded_at timestamptz,  -- a temporary thread that is done: hidden, and kept while its events are
    ttl_minutes double precision,
    ttl_strategy waypost.ttl_strategy,
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    state_updated_at timestamptz
);
CREATE INDEX threads_by_creation ON waypost.threads (created_at);
CREATE INDEX threads_by_update ON waypost.threads (updated_at);
CREATE INDEX threads_by_state_update ON waypost.threads (state_updated_at NULLS FIRST);
CREATE INDEX threads_by_owner ON waypost.threads (owner, created_at);
CREATE INDEX threads_not_idle ON waypost.threads (status, created_at) WHERE status <> 'idle';
CREATE INDEX threads_by_metadata ON waypost.threads USING gin (metadata jsonb_path_ops);
CREATE INDEX threads_by_values ON waypost.threads USING gin (searchable jsonb_path_ops);
CREATE INDEX threads_expiring ON waypost.threads (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX threads_discarded ON waypost.threads (discarded_at) WHERE discarded_at IS NOT NULL;

CREATE TABLE waypost.workers (
    worker_id uuid PRIMARY KEY,
    lease_until timestamptz NOT NULL
);

CREATE TABLE waypost.runs (
    run_id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    thread_id text NOT NULL REFERENCES waypost.threads ON DELETE CASCADE,
    assistant_id uuid NOT NULL,
    graph_id text NOT NULL,
    created_by text NOT NULL,
    status waypost.run_status NOT NULL,
    hidden boolean NOT NULL,      -- a state edit, or rolled back: unlisted, and kept while its events are
    supersedes boolean NOT NULL,  -- it changes what reviewers saw
    answers boolean NOT NULL,     -- it carries answers
    is_head boolean NOT NULL,     -- first in its thread's queue
    turn bigint,                  -- while it waits to start: its place among all callers' runs
    not_before timestamptz NOT NULL,
    multitask_strategy text NOT NULL,
    metadata jsonb NOT NULL,
    spec text NOT NULL,
    webhook text,
    request_digest text,          -- of the request that came with an Idempotency-Key
    worker_id uuid,
    attempt integer NOT NULL,     -- the fence: only the holder of the latest attempt may write
    crashes integer NOT NULL DEFAULT 0,  -- since it last saved a checkpoint
    events_lost boolean NOT NULL DEFAULT false,  -- the attempt before this one ended without a last write
    cancel waypost.cancel_action,
    cancel_reason text,
    output text,
    output_id bigint,
    interrupts text,
    error jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    ended_at timestamptz,
    CHECK (status <> 'running' OR (is_head AND worker_id IS NOT NULL)),
    CHECK ((status IN ('pending', 'running')) = (ended_at IS NULL))
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 2000);  -- polls step over dead rows
ALTER TABLE waypost.runs ALTER spec SET STORAGE EXTERNAL;  -- large inputs are images: slow to compress, for nothing
-- To the planner, a partial index that was empty when it last looked is free to scan whole. So no two of these
-- share a predicate, and a query states only that of the index that it means.
CREATE UNIQUE INDEX one_head_run_per_thread ON waypost.runs (thread_id) WHERE is_head;
CREATE INDEX runs_by_thread ON waypost.runs (thread_id, seq);
CREATE INDEX runs_waiting_by_thread ON waypost.runs (thread_id, seq) WHERE status = 'pending';
CREATE INDEX runs_waiting_by_caller ON waypost.runs (created_by, turn) WHERE turn IS NOT NULL;
-- With `not_before`, every claim passes over the delayed runs without reading their rows.
CREATE INDEX runs_claimable ON waypost.runs (turn NULLS FIRST, seq, not_before) WHERE status = 'pending' AND is_head;
CREATE INDEX runs_by_worker ON waypost.runs (worker_id) WHERE worker_id IS NOT NULL;
CREATE INDEX runs_being_cancelled ON waypost.runs (worker_id) WHERE worker_id IS NOT NULL AND cancel IS NOT NULL;

-- Many ready SSE frames a row. They are numbered from 1 within an attempt.
CREATE TABLE waypost.events (
    run_id uuid NOT NULL REFERENCES waypost.runs ON DELETE CASCADE,
    attempt integer NOT NULL,
    last_number integer NOT NULL,
    count integer NOT NULL,
    base_id bigint,  -- the large value that `data` is a difference from
    data bytea,      -- NULL once the run has stored as much as it may
    PRIMARY KEY (run_id, attempt, last_number)
);
ALTER TABLE waypost.events ALTER data SET STORAGE EXTERNAL;

-- The ended runs that still have events.
CREATE TABLE waypost.event_logs (
    ended_at timestamptz NOT NULL,
    run_id uuid NOT NULL,
    PRIMARY KEY (ended_at, run_id)
);
