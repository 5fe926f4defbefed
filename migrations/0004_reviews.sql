-- One review for each question that a graph puts to a person.
CREATE TABLE waypost.reviews (
    review_id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    seq bigint GENERATED ALWAYS AS IDENTITY,
    thread_id text NOT NULL REFERENCES waypost.threads ON DELETE CASCADE,
    thread_owner text NOT NULL,
    run_id uuid,  -- the run that asked
    graph_id text NOT NULL,
    interrupt_id text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('interrupt', 'breakpoint')),
    node text NOT NULL,     -- the innermost
    nodes text[] NOT NULL,  -- with those around it
    value text NOT NULL,
    response_schema text,
    permission text,
    status text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'answered', 'expired', 'superseded')),
    error jsonb,            -- why the last answer did not take effect
    resume text,
    comment text,
    answer_run_id uuid,
    closed_by text,
    closed_at timestamptz,
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX one_pending_review_per_question ON waypost.reviews (thread_id, interrupt_id)
    WHERE status = 'pending';
CREATE INDEX reviews_by_thread ON waypost.reviews (thread_id, seq);

-- Called with the thread locked. Either every answer wins its review, or none does.
CREATE FUNCTION waypost.answer_reviews_if_pending(answers jsonb, run uuid, actor text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM jsonb_to_recordset(answers) AS given (review_id uuid)
        WHERE NOT EXISTS (SELECT FROM waypost.reviews WHERE review_id = given.review_id AND status = 'pending')
    ) THEN
        RETURN false;
    END IF;
    UPDATE waypost.reviews review
    SET status = 'answered', resume = given.resume, comment = given.comment, answer_run_id = run,
        closed_by = actor, closed_at = now(), error = NULL
    FROM jsonb_to_recordset(answers) AS given (review_id uuid, resume text, comment text)
    WHERE review.review_id = given.review_id;
    RETURN true;
END $$;

CREATE FUNCTION waypost.supersede_reviews(thread text, actor text, except_ids text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE waypost.reviews SET status = 'superseded', closed_by = actor, closed_at = now()
    WHERE thread_id = thread AND status = 'pending' AND interrupt_id <> ALL(except_ids);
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
            thread_id, thread_owner, run_id, graph_id, interrupt_id, kind, node, nodes, value, response_schema,
            permission, expires_at)
        SELECT thread.thread_id, thread.owner, q.run_id, thread.graph_id, q.id, q.kind, q.node, q.nodes, q.value,
            q.response_schema, q.permission, now() + make_interval(secs => q.expires_in)
        FROM jsonb_to_record(question) AS q (
            id text, run_id uuid, kind text, node text, nodes text[], value text, response_schema text,
            permission text, expires_in double precision);
    END LOOP;

    IF overtaken THEN
        PERFORM waypost.supersede_reviews(thread.thread_id, coalesce(overtaker, ended.created_by));
    END IF;
END $$;
