CREATE DOMAIN waypost.pause_kind AS text CHECK (VALUE IN ('interrupt', 'breakpoint'));
CREATE DOMAIN waypost.review_status AS text CHECK (VALUE IN ('pending', 'answered', 'expired', 'superseded'));
CREATE DOMAIN waypost.audit_action AS text CHECK (VALUE IN (
    'requested', 'claimed', 'released', 'answered', 'reopened', 'expired', 'superseded', 'overridden', 'erased'));

-- One review for each question that a graph puts to a person.
CREATE TABLE waypost.reviews (
    review_id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    seq bigint GENERATED ALWAYS AS IDENTITY,
    thread_id text NOT NULL REFERENCES waypost.threads ON DELETE CASCADE,
    thread_owner text NOT NULL,
    requested_by text NOT NULL,  -- whose input led to the question
    run_id uuid,  -- the run that asked
    graph_id text NOT NULL,
    interrupt_id text NOT NULL,
    kind waypost.pause_kind NOT NULL,
    node text NOT NULL,     -- the innermost
    nodes text[] NOT NULL,  -- with those around it
    known_inner_nodes text[] NOT NULL DEFAULT '{}',  -- those in subgraphs that a look at the graph could find
    value text NOT NULL,
    response_schema text,
    permission text,
    status waypost.review_status NOT NULL DEFAULT 'pending',
    error jsonb,            -- why the last answer did not take effect
    resume text,
    comment text,
    answer_run_id uuid,
    closed_by text,
    closed_at timestamptz,
    claimed_by text,
    claimed_at timestamptz,
    claim_expires_at timestamptz,
    expires_in double precision,  -- as the rule said, so that a change of the rule can be noticed
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
-- A look-up by thread says `closed_at IS NULL` for pending, so that no plan walks all pending reviews by status.
CREATE UNIQUE INDEX one_pending_review_per_question ON waypost.reviews (thread_id, interrupt_id)
    WHERE closed_at IS NULL;
CREATE INDEX reviews_by_thread ON waypost.reviews (thread_id, seq);
CREATE INDEX reviews_in_order ON waypost.reviews (seq);
CREATE INDEX reviews_by_status ON waypost.reviews (status, seq);
CREATE INDEX reviews_by_graph ON waypost.reviews (graph_id, status, seq);
CREATE INDEX reviews_by_node ON waypost.reviews (node, status, seq);
CREATE INDEX reviews_by_owner ON waypost.reviews (thread_owner, seq);
CREATE INDEX reviews_by_permission ON waypost.reviews (permission, status, seq);
CREATE INDEX reviews_claimed ON waypost.reviews (claim_expires_at) WHERE claimed_by IS NOT NULL;
CREATE INDEX reviews_due ON waypost.reviews (expires_at) WHERE status = 'pending' AND expires_at IS NOT NULL;

-- Who did what. It has no foreign key, so that it outlives the thread.
CREATE TABLE waypost.audit (
    audit_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),  -- ids are not committed in order, so streams go by this
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    action waypost.audit_action NOT NULL,
    actor text,
    review_id uuid,
    thread_id text NOT NULL,
    graph_id text,
    node text,
    detail text,  -- what an admin overrode
    shown text,   -- JSON
    answer text,  -- JSON
    comment text,
    review jsonb  -- the rest of the review's row just then; NULL if the entry is no change of a review
);
CREATE INDEX audit_by_time ON waypost.audit (at, audit_id);
CREATE INDEX audit_by_thread ON waypost.audit (thread_id);
CREATE INDEX audit_by_review ON waypost.audit (review_id);
CREATE INDEX audit_by_actor ON waypost.audit (actor, at, audit_id);
CREATE INDEX audit_by_action ON waypost.audit (action, at, audit_id);
CREATE INDEX audit_by_transaction ON waypost.audit (xid);

CREATE FUNCTION waypost.without_payloads(entry waypost.audit) RETURNS waypost.audit LANGUAGE plpgsql AS $$
BEGIN
    entry.shown := NULL;
    entry.answer := NULL;
    entry.comment := NULL;
    entry.review := entry.review || '{"response_schema": null, "error": null}';
    RETURN entry;
END $$;

-- The one change allowed is to drop the payloads, in a transaction that has put its erasure on record.
CREATE FUNCTION waypost.keep_audit_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND NEW IS NOT DISTINCT FROM waypost.without_payloads(OLD) AND EXISTS (
        SELECT FROM waypost.audit WHERE xid = pg_current_xact_id() AND action = 'erased' AND thread_id = OLD.thread_id)
    THEN
        RETURN NEW;
    END IF;
    RAISE 'waypost.audit is append-only' USING ERRCODE = 'insufficient_privilege';
END $$;
CREATE TRIGGER rows_stay BEFORE UPDATE OR DELETE ON waypost.audit
    FOR EACH ROW EXECUTE FUNCTION waypost.keep_audit_append_only();
CREATE TRIGGER table_stays BEFORE TRUNCATE ON waypost.audit EXECUTE FUNCTION waypost.keep_audit_append_only();

CREATE FUNCTION waypost.audit_review(review waypost.reviews, action text, actor text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO waypost.audit (action, actor, review_id, thread_id, graph_id, node, shown, answer, comment, review)
    VALUES (action, actor, review.review_id, review.thread_id, review.graph_id, review.node,
        review.value, review.resume, review.comment, to_jsonb(review) - '{value,resume,comment}'::text[]);
END $$;

-- A trigger, so that no status can change off the record.
CREATE FUNCTION waypost.audit_review_status() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        PERFORM waypost.audit_review(NEW, 'requested', NEW.requested_by);
    ELSE
        NEW.claimed_by := NULL;
        NEW.claimed_at := NULL;
        NEW.claim_expires_at := NULL;
        PERFORM waypost.audit_review(NEW, replace(NEW.status, 'pending', 'reopened'), NEW.closed_by);
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER opened AFTER INSERT ON waypost.reviews FOR EACH ROW EXECUTE FUNCTION waypost.audit_review_status();
CREATE TRIGGER status_changed BEFORE UPDATE OF status ON waypost.reviews
    FOR EACH ROW WHEN (OLD.status <> NEW.status) EXECUTE FUNCTION waypost.audit_review_status();

-- Returns how many entries lost their payloads. A question that is still being asked keeps its own.
CREATE FUNCTION waypost.erase_payloads(thread text, actor text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    questions jsonb := (waypost.lock_thread(thread)).questions;
    erased integer;
BEGIN
    INSERT INTO waypost.audit (action, actor, thread_id) VALUES ('erased', actor, thread);
    UPDATE waypost.audit entry
    SET (shown, answer, comment, review) = (SELECT shown, answer, comment, review FROM waypost.without_payloads(entry))
    WHERE thread_id = thread AND shown IS NOT NULL;
    GET DIAGNOSTICS erased = ROW_COUNT;
    UPDATE waypost.reviews SET value = 'null', response_schema = NULL, resume = NULL, comment = NULL, error = NULL
    WHERE thread_id = thread AND NOT questions @> jsonb_build_array(jsonb_build_object('id', interrupt_id));
    RETURN erased;
END $$;

CREATE FUNCTION waypost.lock_review(id uuid) RETURNS waypost.reviews LANGUAGE plpgsql AS $$
DECLARE
    review waypost.reviews;
BEGIN
    PERFORM waypost.lock_thread(thread_id) FROM waypost.reviews WHERE review_id = id;
    SELECT * INTO review FROM waypost.reviews WHERE review_id = id;
    RETURN review;
END $$;

-- Ends a claim that `holder` has, or that has lapsed. Returns the review as it is then.
CREATE FUNCTION waypost.release_review_if_held(id uuid, holder text, actor text) RETURNS waypost.reviews
LANGUAGE plpgsql AS $$
DECLARE
    review waypost.reviews := waypost.lock_review(id);
    lapsed boolean := review.claim_expires_at <= now();
BEGIN
    IF lapsed OR review.claimed_by = holder THEN
        UPDATE waypost.reviews SET claimed_by = NULL, claimed_at = NULL, claim_expires_at = NULL
        WHERE review_id = id RETURNING * INTO review;
        PERFORM waypost.audit_review(review, 'released', CASE WHEN NOT lapsed THEN actor END);
    END IF;
    RETURN review;
END $$;

-- Takes or renews a claim. Returns the review as it is then, whoever holds it.
CREATE FUNCTION waypost.claim_review_if_free(id uuid, actor text, seconds double precision) RETURNS waypost.reviews
LANGUAGE plpgsql AS $$
DECLARE
    review waypost.reviews := waypost.release_review_if_held(id, NULL, NULL);
    is_new boolean := review.claimed_by IS NULL;
BEGIN
    IF review.status = 'pending' AND (is_new OR review.claimed_by = actor) THEN
        UPDATE waypost.reviews
        SET claimed_by = actor, claimed_at = coalesce(claimed_at, now()),
            claim_expires_at = now() + make_interval(secs => seconds)
        WHERE review_id = id RETURNING * INTO review;
        PERFORM waypost.audit_review(review, 'claimed', actor) WHERE is_new;
    END IF;
    RETURN review;
END $$;

-- Closes a review without an answer. Its thread stays paused, unless it was only kept for its reviews.
CREATE FUNCTION waypost.expire_review_if_due(id uuid, actor text, cause jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    review waypost.reviews := waypost.lock_review(id);
BEGIN
    IF review.status = 'pending' AND review.expires_at <= now() THEN
        UPDATE waypost.reviews SET status = 'expired', closed_by = actor, closed_at = now(), error = cause
        WHERE review_id = id;
        UPDATE waypost.threads SET discarded_at = now()
        WHERE thread_id = review.thread_id AND temporary AND status <> 'busy'
          AND NOT EXISTS (SELECT FROM waypost.reviews WHERE thread_id = review.thread_id AND closed_at IS NULL);
    END IF;
END $$;

-- Called with the thread locked. Either every answer wins its review, or none does. Before the deadline only
-- a person's answer counts, and after it only the rule's, whose status is 'expired'.
CREATE FUNCTION waypost.answer_reviews_if_pending(answers jsonb, run uuid, actor text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM jsonb_to_recordset(answers) AS given (review_id uuid, status text, override text)
        WHERE NOT EXISTS (
            SELECT FROM waypost.reviews WHERE review_id = given.review_id AND CASE
                WHEN status <> 'pending' THEN false
                WHEN given.status = 'expired' THEN expires_at <= now()
                ELSE (expires_at <= now()) IS NOT TRUE
                    AND (claimed_by <> actor AND claim_expires_at > now() AND given.override IS NULL) IS NOT TRUE
            END)
    ) THEN
        RETURN false;
    END IF;
    INSERT INTO waypost.audit (action, actor, review_id, thread_id, graph_id, node, detail)
    SELECT 'overridden', actor, review_id, thread_id, graph_id, node, override
    FROM jsonb_to_recordset(answers) AS given (review_id uuid, override text) JOIN waypost.reviews USING (review_id)
    WHERE override IS NOT NULL;
    UPDATE waypost.reviews review
    SET status = coalesce(given.status, 'answered'), resume = given.resume, comment = given.comment,
        answer_run_id = run, closed_by = actor, closed_at = now(), error = NULL
    FROM jsonb_to_recordset(answers) AS given (review_id uuid, status text, resume text, comment text)
    WHERE review.review_id = given.review_id;
    RETURN true;
END $$;

CREATE FUNCTION waypost.supersede_reviews(thread text, actor text, except_ids text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE waypost.reviews SET status = 'superseded', closed_by = actor, closed_at = now()
    WHERE thread_id = thread AND closed_at IS NULL AND interrupt_id <> ALL(except_ids);
END $$;

-- Whether the task that put a question still waits: it has no output, and no checkpoint came after it.
CREATE FUNCTION waypost.is_still_asked(thread text, question jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN question ->> 'root_checkpoint_id' =
           (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = thread AND checkpoint_ns = '')
       AND question ->> 'checkpoint_id' =
           (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = thread AND checkpoint_ns = question ->> 'ns')
       AND NOT EXISTS (
           SELECT FROM checkpoint_writes
           WHERE thread_id = thread AND checkpoint_ns = question ->> 'ns'
             AND checkpoint_id = question ->> 'checkpoint_id' AND task_id = question ->> 'task_id' AND idx >= 0);
END $$;

-- Makes the reviews agree with `thread.questions`, after the run `ended` asked the questions `asked`.
CREATE FUNCTION waypost.settle_reviews(thread waypost.threads, asked jsonb, ended waypost.runs) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    question jsonb;
    review waypost.reviews;
    asked_again boolean;
    -- Answering, editing or continuing carries on somebody else's request.
    requester text := coalesce(
        (SELECT requested_by FROM waypost.reviews
         WHERE thread_id = thread.thread_id AND (ended.hidden OR NOT ended.supersedes) ORDER BY seq DESC LIMIT 1),
        ended.created_by, thread.owner);
    overtaker text := (
        SELECT created_by FROM waypost.runs
        WHERE thread_id = thread.thread_id AND status = 'pending' AND supersedes ORDER BY seq LIMIT 1);
    overtaken boolean := overtaker IS NOT NULL
        OR EXISTS (SELECT FROM waypost.runs WHERE thread_id = thread.thread_id AND is_head AND supersedes AND NOT hidden);
BEGIN
    PERFORM waypost.supersede_reviews(
        thread.thread_id, ended.created_by, ARRAY(SELECT jsonb_array_elements(thread.questions) ->> 'id'));

    FOR question IN SELECT jsonb_array_elements(thread.questions) LOOP
        SELECT * INTO review FROM waypost.reviews
        WHERE thread_id = thread.thread_id AND interrupt_id = question ->> 'id' ORDER BY seq DESC LIMIT 1;
        asked_again := asked @> jsonb_build_array(jsonb_build_object('id', question -> 'id'));

        IF review.status = 'pending' THEN
            CONTINUE WHEN review.value = question ->> 'value';
            UPDATE waypost.reviews SET status = 'superseded', closed_by = ended.created_by, closed_at = now()
            WHERE review_id = review.review_id;
        ELSIF review.status = 'superseded' THEN
            CONTINUE WHEN overtaken;
        ELSIF review.answer_run_id IS NOT NULL THEN
            CONTINUE WHEN review.answer_run_id IS DISTINCT FROM ended.run_id;  -- its answer is still on its way
            IF NOT asked_again THEN  -- the answer failed, or was cancelled, before its node had finished
                UPDATE waypost.reviews
                SET status = 'pending', resume = NULL, comment = NULL, answer_run_id = NULL,
                    closed_by = NULL, closed_at = NULL,
                    expires_at = CASE WHEN review.status = 'answered' THEN expires_at END,
                    error = coalesce(ended.error, jsonb_build_object(
                        'error', 'Cancelled', 'message', 'The run was cancelled before the answer took effect.'))
                WHERE review_id = review.review_id;
                CONTINUE;
            END IF;
        ELSIF review.status = 'expired' THEN
            CONTINUE WHEN NOT asked_again OR ended.answers;  -- answering a neighbour must not revive it
        END IF;

        INSERT INTO waypost.reviews (
            thread_id, thread_owner, requested_by, run_id, graph_id, interrupt_id, kind, node, nodes,
            known_inner_nodes, value, response_schema, permission, expires_in, expires_at)
        SELECT thread.thread_id, thread.owner, requester, q.run_id, thread.graph_id, q.id, q.kind, q.node, q.nodes,
            q.known_inner_nodes, q.value, q.response_schema, q.permission, q.expires_in,
            now() + make_interval(secs => q.expires_in)
        FROM jsonb_to_record(question) AS q (
            id text, run_id uuid, kind text, node text, nodes text[], known_inner_nodes text[], value text,
            response_schema text, permission text, expires_in double precision);
    END LOOP;

    IF overtaken THEN
        PERFORM waypost.supersede_reviews(thread.thread_id, coalesce(overtaker, ended.created_by));
    END IF;
END $$;
