-- Every change of a run's or a thread's status.
--
-- The one locking rule: whoever changes a thread's runs, reviews or checkpoints first locks the thread's row,
-- and takes several threads in the order of their ids. Each change is one statement, so a process that
-- freezes holds no lock.

CREATE FUNCTION waypost.lock_thread(id text) RETURNS waypost.threads LANGUAGE plpgsql AS $$
DECLARE
    thread waypost.threads;
BEGIN
    SELECT * INTO thread FROM waypost.threads WHERE thread_id = id FOR NO KEY UPDATE;
    RETURN thread;
END $$;

CREATE FUNCTION waypost.create_thread_if_missing(change jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO waypost.threads (
        thread_id, owner, graph_id, metadata, temporary, ttl_minutes, ttl_strategy, expires_at, created_at, updated_at)
    SELECT thread_id, owner, graph_id, metadata, temporary, ttl_minutes, ttl_strategy,
        now() + make_interval(secs => 60 * ttl_minutes), created_at, created_at
    FROM jsonb_to_record(change) AS (
        thread_id text, owner text, graph_id text, metadata jsonb, temporary boolean,
        ttl_minutes double precision, ttl_strategy text, created_at timestamptz)
    ON CONFLICT DO NOTHING;
    RETURN FOUND;
END $$;

-- A run as its worker needs it. The worker that enqueued it has its spec already.
CREATE FUNCTION waypost.assignment(run waypost.runs, thread waypost.threads) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    has_checkpoints boolean := EXISTS (SELECT FROM checkpoints WHERE thread_id = thread.thread_id);
BEGIN
    RETURN jsonb_build_object('run', to_jsonb(run), 'state_id', thread.state_id, 'questions', thread.questions,
        'thread_metadata', thread.metadata, 'has_checkpoints', has_checkpoints,
        'head', CASE WHEN has_checkpoints AND run.status = 'running'
            THEN waypost.small_head_checkpoint(thread.thread_id) END);
END $$;

-- After the run `ended`: updates the questions and reviews, promotes the next run, and saves `thread`.
-- Returns whether a run is left.
CREATE FUNCTION waypost.settle_thread(thread waypost.threads, asked jsonb, ended waypost.runs) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    busy boolean := EXISTS (SELECT FROM waypost.runs WHERE thread_id = thread.thread_id AND is_head);
    open jsonb := asked;
BEGIN
    IF NOT busy THEN
        UPDATE waypost.runs SET is_head = true WHERE run_id = (
            SELECT run_id FROM waypost.runs WHERE thread_id = thread.thread_id AND status = 'pending'
            ORDER BY seq LIMIT 1);
        busy := FOUND;
    END IF;

    IF thread.questions <> '[]' THEN
        SELECT asked || coalesce(jsonb_agg(old), '[]') INTO open FROM jsonb_array_elements(thread.questions) old
        WHERE NOT asked @> jsonb_build_array(jsonb_build_object('root_task_id', old -> 'root_task_id'))
          AND (waypost.is_still_asked(thread.thread_id, old)
               -- A run is under way, and its own end will tell.
               OR EXISTS (SELECT FROM waypost.runs WHERE thread_id = thread.thread_id AND is_head AND attempt > 0));
    END IF;
    IF thread.questions <> '[]' OR open <> '[]' THEN
        thread.questions := open;
        PERFORM waypost.settle_reviews(thread, asked, ended);
    END IF;

    UPDATE waypost.threads
    SET status = CASE WHEN busy THEN 'busy' WHEN open <> '[]' THEN 'interrupted' ELSE thread.resting_status END,
        resting_status = thread.resting_status, error = thread.error, questions = open,
        resume_with = thread.resume_with, state = thread.state, state_id = thread.state_id,
        searchable = thread.searchable, state_updated_at = thread.state_updated_at, updated_at = now(),
        expires_at = now() + make_interval(secs => 60 * ttl_minutes),
        discarded_at = CASE WHEN temporary AND NOT busy AND NOT EXISTS (
            SELECT FROM waypost.reviews WHERE thread_id = thread.thread_id AND closed_at IS NULL) THEN now() END
    WHERE thread_id = thread.thread_id;
    RETURN busy;
END $$;

CREATE FUNCTION waypost.end_run(id uuid, outcome jsonb) RETURNS waypost.runs LANGUAGE plpgsql AS $$
DECLARE
    run waypost.runs;
    rolled_back boolean := outcome ->> 'status' = 'rollback';
BEGIN
    UPDATE waypost.runs
    SET status = outcome ->> 'status', is_head = false, turn = NULL, worker_id = NULL,
        ended_at = now(), updated_at = now(),
        output = outcome #>> '{output,text}', output_id = (outcome #>> '{output,value_id}')::bigint,
        interrupts = outcome ->> 'interrupts', error = nullif(outcome -> 'error', 'null'),
        hidden = hidden OR rolled_back, spec = CASE WHEN rolled_back THEN '{}' ELSE spec END
    WHERE run_id = id RETURNING * INTO run;
    INSERT INTO waypost.event_logs VALUES (now(), id);
    RETURN run;
END $$;

-- Cancels the given runs of a locked thread, or all. One that has started is only marked: its worker ends it.
CREATE FUNCTION waypost.cancel_active_runs(thread text, ids uuid[], action text, reason text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    run waypost.runs;
    cancelled jsonb := '[]';
BEGIN
    FOR run IN
        SELECT * FROM waypost.runs
        WHERE thread_id = thread AND (is_head OR status = 'pending') AND NOT hidden
          AND (ids IS NULL OR run_id = ANY(ids))
        ORDER BY seq DESC
    LOOP
        cancelled := cancelled || to_jsonb(run.run_id);
        UPDATE waypost.runs SET cancel = greatest(cancel, action), cancel_reason = coalesce(cancel_reason, reason)
        WHERE run_id = run.run_id;
        IF run.attempt = 0 THEN
            run := waypost.end_run(run.run_id, jsonb_build_object(
                'status', CASE action WHEN 'rollback' THEN 'rollback' ELSE 'interrupted' END));
            PERFORM waypost.settle_thread(waypost.lock_thread(thread), '[]', run);
        END IF;
    END LOOP;
    RETURN cancelled;
END $$;

-- Accepts a run, or names the reason not to and changes nothing. 'stale' means that the caller decided on
-- facts that no longer hold, and should look again.
CREATE FUNCTION waypost.enqueue_run(change jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    run waypost.runs := jsonb_populate_record(NULL::waypost.runs, change -> 'run');
    thread waypost.threads;
    cancelled jsonb := '[]';
    stale CONSTANT jsonb := '{"refused": "stale"}';
    presumed_at timestamptz := change ->> 'presumed_at';
BEGIN
    IF presumed_at IS NOT NULL AND NOT EXISTS (
        SELECT FROM waypost.assistants WHERE assistant_id = run.assistant_id AND updated_at = presumed_at)
    THEN
        RETURN stale;
    END IF;
    IF change -> 'new_thread' <> 'null' AND NOT waypost.create_thread_if_missing(change -> 'new_thread') THEN
        RETURN stale;
    END IF;
    thread := waypost.lock_thread(run.thread_id);
    IF thread.thread_id IS NULL OR thread.discarded_at IS NOT NULL
        OR (presumed_at IS NOT NULL AND thread.owner <> run.created_by)
        OR (thread.graph_id IS DISTINCT FROM change ->> 'seen_graph_id' AND thread.graph_id <> run.graph_id)
        OR (run.request_digest IS NOT NULL AND EXISTS (SELECT FROM waypost.runs WHERE run_id = run.run_id))
    THEN
        RETURN stale;
    END IF;

    -- LangGraph would take the new run for the deleted one, and go on from where that stopped.
    IF run.request_digest IS NOT NULL AND EXISTS (
        SELECT FROM checkpoints WHERE thread_id = run.thread_id AND metadata ->> 'run_id' = run.run_id::text)
    THEN
        RETURN '{"refused": "key_used"}';
    END IF;

    IF thread.status = 'busy' THEN
        IF run.multitask_strategy = 'reject' OR (change -> 'continues')::boolean THEN
            RETURN '{"refused": "busy"}';
        END IF;
        IF run.answers AND EXISTS (SELECT FROM waypost.runs WHERE thread_id = run.thread_id AND is_head AND hidden) THEN
            RETURN '{"refused": "being_edited"}';
        END IF;
        IF (change -> 'spares_answers')::boolean AND EXISTS (
            SELECT FROM waypost.runs WHERE thread_id = run.thread_id AND (is_head OR status = 'pending') AND answers)
        THEN
            RETURN '{"refused": "would_cancel_answer"}';
        END IF;
        IF run.multitask_strategy = 'enqueue' AND (change -> 'queue_limit')::integer <= (
            SELECT count(*) FROM waypost.runs WHERE thread_id = run.thread_id AND status = 'pending')
        THEN
            RETURN '{"refused": "queue_full"}';
        END IF;
    -- Continuing would pass a breakpoint that the caller has not seen.
    ELSIF (change -> 'continues')::boolean AND thread.questions <> change -> 'seen_questions' THEN
        RETURN stale;
    END IF;
    IF run.answers AND NOT waypost.answer_reviews_if_pending(change -> 'answers', run.run_id, run.created_by) THEN
        RETURN stale;
    END IF;

    IF thread.status = 'busy' AND run.multitask_strategy IN ('interrupt', 'rollback') THEN
        cancelled := waypost.cancel_active_runs(
            run.thread_id, NULL, run.multitask_strategy, 'replaced: a newer run took its place');
        thread := waypost.lock_thread(run.thread_id);
    END IF;
    -- An edit may yet be refused by the graph, so it supersedes when it ends.
    IF run.supersedes AND NOT run.hidden AND thread.questions <> '[]' THEN
        PERFORM waypost.supersede_reviews(run.thread_id, run.created_by);
    END IF;

    run.is_head := thread.status <> 'busy';
    IF NOT run.is_head OR run.worker_id IS NULL THEN
        run.worker_id := NULL;
        -- Fair queueing: behind the caller's own backlog, but level with the front of everybody else's.
        run.turn := 1 + greatest(0,
            (SELECT max(turn) FROM waypost.runs WHERE created_by = run.created_by),
            (SELECT turn FROM waypost.runs WHERE status = 'pending' AND is_head AND coalesce(turn, 0) > 0
             ORDER BY turn NULLS FIRST LIMIT 1));
    END IF;
    INSERT INTO waypost.runs (
        run_id, thread_id, assistant_id, graph_id, created_by, hidden, supersedes, answers, is_head, turn,
        multitask_strategy, metadata, spec, webhook, request_digest, worker_id, not_before, status, attempt, started_at)
    VALUES (
        run.run_id, run.thread_id, run.assistant_id, run.graph_id, run.created_by, run.hidden, run.supersedes,
        run.answers, run.is_head, run.turn, run.multitask_strategy, thread.metadata || run.metadata, run.spec,
        run.webhook, run.request_digest, run.worker_id,
        now() + make_interval(secs => (change -> 'after_seconds')::float8),
        CASE WHEN run.worker_id IS NULL THEN 'pending' ELSE 'running' END, (run.worker_id IS NOT NULL)::integer,
        CASE WHEN run.worker_id IS NOT NULL THEN now() END)
    RETURNING * INTO run;
    UPDATE waypost.threads
    SET status = 'busy', graph_id = run.graph_id, assistant_id = run.assistant_id, updated_at = now(),
        metadata = metadata || jsonb_build_object('graph_id', run.graph_id, 'assistant_id', run.assistant_id)
    WHERE thread_id = run.thread_id RETURNING * INTO thread;

    run.spec := '';
    RETURN waypost.assignment(run, thread) || jsonb_build_object('cancelled', cancelled);
END $$;

CREATE FUNCTION waypost.finish_run(thread waypost.threads, run waypost.runs, outcome jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    asked jsonb := outcome -> 'questions';
BEGIN
    IF run.cancel = 'rollback' THEN
        PERFORM waypost.delete_run_checkpoints(run.thread_id, run.run_id::text);
        DELETE FROM waypost.large_values WHERE thread_id = run.thread_id AND run_id = run.run_id;
        DELETE FROM waypost.events WHERE run_id = run.run_id;
        outcome := '{"status": "rollback"}';
        asked := '[]';
    END IF;
    IF outcome ->> 'thread_status' IS NOT NULL THEN
        thread.resting_status := outcome ->> 'thread_status';
        thread.error := nullif(outcome -> 'error', 'null');
    END IF;
    IF outcome -> 'state' <> 'null' THEN
        thread.state := outcome #>> '{state,text}';
        thread.state_id := outcome #>> '{state,value_id}';
        thread.searchable := outcome -> 'searchable';
        thread.state_updated_at := now();
    END IF;
    IF outcome ->> 'resume_with' IS NOT NULL THEN
        thread.resume_with := outcome ->> 'resume_with';
    ELSIF thread.resume_with IS NOT NULL AND run.supersedes AND NOT run.answers AND run.run_id::text = (
        SELECT metadata ->> 'run_id' FROM checkpoints WHERE thread_id = run.thread_id AND checkpoint_ns = ''
        ORDER BY checkpoint_id DESC LIMIT 1)
    THEN
        thread.resume_with := NULL;  -- a new turn has begun
    END IF;
    run := waypost.end_run(run.run_id, outcome);
    RETURN jsonb_build_object('status', run.status, 'more', waypost.settle_thread(thread, asked, run));
END $$;

-- The fence: locks the thread, and returns the run only if `change` comes from its present attempt.
CREATE FUNCTION waypost.run_if_attempt_current(change jsonb) RETURNS waypost.runs LANGUAGE plpgsql AS $$
DECLARE
    run waypost.runs;
BEGIN
    PERFORM FROM waypost.threads WHERE thread_id = change ->> 'thread_id' FOR NO KEY UPDATE;
    -- Read after the lock, which a takeover holds too: one that is not committed yet cannot be missed.
    SELECT * INTO run FROM waypost.runs WHERE run_id = (change ->> 'run_id')::uuid;
    IF run.attempt = (change -> 'attempt')::integer AND run.status = 'running' THEN
        RETURN run;
    END IF;
    RETURN NULL;
END $$;

-- The last change of an attempt, once its rows are in.
CREATE FUNCTION waypost.end_attempt(change jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    run waypost.runs := waypost.run_if_attempt_current(change);
BEGIN
    IF run.run_id IS NULL THEN
        RETURN '{"refused": "fenced"}';
    ELSIF change ? 'outcome' THEN
        RETURN waypost.finish_run(waypost.lock_thread(run.thread_id), run, change -> 'outcome');
    END IF;
    UPDATE waypost.runs SET status = 'pending', worker_id = NULL, events_lost = false, updated_at = now()
    WHERE run_id = run.run_id;
    RETURN '{}';
END $$;

-- One commit for the changes of many requests and runs. They come sorted by thread id.
-- A `save` is anything that a worker writes for a run. It is safe to repeat, should the reply be lost.
CREATE FUNCTION waypost.apply_changes(changes jsonb) RETURNS jsonb LANGUAGE plpgsql
-- Everything here is a look-up by key. Plans are cached, and a scan that suited a tiny table would outlive that.
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off
SET timezone = 'UTC'
AS $$
DECLARE
    change jsonb;
    results jsonb[] := '{}';
    run waypost.runs;
    saves jsonb[] := '{}';  -- those that pass the fence
    has_events boolean;
    endings integer[] := '{}';
    ending integer;
BEGIN
    FOR change IN SELECT jsonb_array_elements(changes) LOOP
        CASE change ->> 'do'
        WHEN 'save' THEN
            run := waypost.run_if_attempt_current(change);
            IF run.run_id IS NULL THEN
                results := results || '{"refused": "fenced"}'::jsonb;
                CONTINUE;
            END IF;
            results := results || '{}'::jsonb;
            saves := saves || change;
            has_events := has_events OR change ? 'events';
            IF change ?| '{outcome,hand_over}' THEN
                endings := endings || cardinality(results);
            ELSIF run.crashes > 0 AND change ? 'checkpoints' THEN
                UPDATE waypost.runs SET crashes = 0 WHERE run_id = run.run_id;
            END IF;
        WHEN 'enqueue' THEN
            results := results || waypost.enqueue_run(change);
        WHEN 'create_thread' THEN
            results := results || to_jsonb(waypost.create_thread_if_missing(change));
        WHEN 'cancel' THEN
            PERFORM waypost.lock_thread(change ->> 'thread_id');
            results := results || waypost.cancel_active_runs(
                change ->> 'thread_id', (change ->> 'run_ids')::uuid[], change ->> 'action', change ->> 'reason');
        END CASE;
    END LOOP;

    IF saves <> '{}' THEN
        PERFORM waypost.insert_checkpoint_rows(saves);
    END IF;
    IF has_events THEN
        INSERT INTO waypost.events (run_id, attempt, last_number, count, base_id, data)
        SELECT (save ->> 'run_id')::uuid, (save -> 'attempt')::integer, last_number, count, base_id,
            decode(data, 'base64')
        FROM unnest(saves) save, jsonb_to_recordset(save -> 'events')
            AS (last_number integer, count integer, base_id bigint, data text)
        ON CONFLICT DO NOTHING;
    END IF;
    FOREACH ending IN ARRAY endings LOOP
        results[ending] := waypost.end_attempt(changes -> (ending - 1));
    END LOOP;
    RETURN to_jsonb(results);
END $$;

-- Starts waiting runs. A run that has crashed `suspect_crashes` times is only handed to an idle worker, alone;
-- a worker that meets one while it is not idle gets a NULL, and should empty itself.
CREATE FUNCTION waypost.claim_runs(worker uuid, graphs text[], room integer, idle boolean, suspect_crashes integer)
RETURNS SETOF jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET enable_sort = off SET jit = off SET timezone = 'UTC' AS $$
DECLARE
    run waypost.runs;
    thread waypost.threads;
BEGIN
    FOR run IN
        SELECT * FROM waypost.runs
        WHERE status = 'pending' AND is_head AND not_before <= now() AND (graph_id = ANY(graphs) OR cancel IS NOT NULL)
        ORDER BY turn NULLS FIRST, seq
    LOOP
        SELECT * INTO thread FROM waypost.threads WHERE thread_id = run.thread_id FOR NO KEY UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        IF run.crashes >= suspect_crashes AND NOT idle THEN
            RETURN NEXT NULL;
            RETURN;
        END IF;
        UPDATE waypost.runs
        SET status = 'running', worker_id = worker, attempt = attempt + 1, turn = NULL, updated_at = now(),
            started_at = coalesce(started_at, now())
        WHERE run_id = run.run_id AND attempt = run.attempt AND ended_at IS NULL RETURNING * INTO run;
        CONTINUE WHEN NOT FOUND;
        RETURN NEXT waypost.assignment(run, thread);
        idle := false;
        room := room - 1;
        EXIT WHEN room = 0 OR run.crashes >= suspect_crashes;
    END LOOP;
END $$;

-- Takes running runs from their worker and puts them first in the queue.
CREATE FUNCTION waypost.requeue_runs(worker uuid, ids uuid[], crashed boolean) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    locked text[];
    requeued integer;
BEGIN
    SELECT array_agg(thread_id) INTO locked FROM (
        SELECT thread_id FROM waypost.threads
        WHERE thread_id IN (
            SELECT thread_id FROM waypost.runs
            WHERE worker_id = worker AND (ids IS NULL OR run_id = ANY(ids)))
        FOR NO KEY UPDATE SKIP LOCKED) free;
    UPDATE waypost.runs
    SET status = 'pending', worker_id = NULL, events_lost = true, crashes = crashes + crashed::integer,
        updated_at = now()
    WHERE worker_id = worker AND thread_id = ANY(locked) AND (ids IS NULL OR run_id = ANY(ids));
    GET DIAGNOSTICS requeued = ROW_COUNT;
    RETURN requeued;
END $$;

CREATE FUNCTION waypost.delete_threads(ids text[]) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    deleted text[];
BEGIN
    PERFORM FROM waypost.threads WHERE thread_id = ANY(ids) ORDER BY thread_id COLLATE "C" FOR UPDATE;
    PERFORM waypost.supersede_reviews(id, NULL) FROM unnest(ids) id;
    WITH gone AS (DELETE FROM waypost.threads WHERE thread_id = ANY(ids) RETURNING thread_id)
    SELECT coalesce(array_agg(thread_id), '{}') INTO deleted FROM gone;
    PERFORM waypost.delete_checkpoints(deleted);
    RETURN cardinality(deleted);
END $$;
