-- Threads that begin with checkpoints: copies, and those adopted from the stock saver.

-- Copies a thread as its last finished run left it. Returns the reason if it cannot.
CREATE FUNCTION waypost.copy_thread(source_id text, new_thread jsonb, seen_settings text, settings text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    source waypost.threads := waypost.lock_thread(source_id);
    under_way uuid := (SELECT run_id FROM waypost.runs WHERE thread_id = source_id AND is_head AND attempt > 0);
    target waypost.threads;
    questions jsonb;
BEGIN
    IF source.thread_id IS NULL THEN
        RETURN 'gone';
    -- A run that goes on from a pause overwrites what the pause had saved.
    ELSIF source.resume_with IS DISTINCT FROM seen_settings OR (under_way IS NOT NULL AND source.questions <> '[]') THEN
        RETURN 'busy';
    END IF;
    PERFORM waypost.create_thread_if_missing(new_thread);
    UPDATE waypost.threads SET assistant_id = source.assistant_id WHERE thread_id = new_thread ->> 'thread_id'
    RETURNING * INTO target;

    PERFORM waypost.copy_checkpoints(source_id, target.thread_id);
    IF under_way IS NOT NULL THEN
        PERFORM waypost.delete_run_checkpoints(target.thread_id, under_way::text);
        DELETE FROM checkpoint_writes
        WHERE thread_id = target.thread_id AND (checkpoint_ns, checkpoint_id, task_id, idx) IN (
            SELECT checkpoint_ns, checkpoint_id, task_id, idx FROM checkpoint_writes
            WHERE thread_id = source_id AND run_id = under_way);
        DELETE FROM waypost.large_values WHERE thread_id = target.thread_id AND value_id IN (
            SELECT value_id FROM waypost.large_values WHERE thread_id = source_id AND run_id = under_way);
    END IF;

    target.resting_status := source.resting_status;
    target.error := source.error;
    target.state := source.state;
    target.state_id := source.state_id;
    target.searchable := source.searchable;
    target.state_updated_at := source.state_updated_at;
    target.resume_with := settings;
    SELECT coalesce(jsonb_agg(question || '{"run_id": null}'), '[]') INTO questions
    FROM jsonb_array_elements(source.questions) question;
    PERFORM waypost.settle_thread(target, questions, NULL);
    RETURN NULL;
END $$;

-- Makes a thread of checkpoints that have none. `change` is a new thread, its rows, and how it stands.
CREATE FUNCTION waypost.adopt_thread(change jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    thread waypost.threads;
    outcome jsonb := change -> 'outcome';
    questions jsonb;
BEGIN
    IF NOT waypost.create_thread_if_missing(change -> 'thread') THEN
        RETURN false;
    END IF;
    UPDATE waypost.threads SET assistant_id = (change ->> 'assistant_id')::uuid
    WHERE thread_id = change #>> '{thread,thread_id}' RETURNING * INTO thread;
    PERFORM waypost.insert_checkpoint_rows(
        ARRAY[change -> 'rows' || jsonb_build_object('thread_id', thread.thread_id)]);
    -- An answer that was sent without an id stays behind, and would answer the node's next question too.
    DELETE FROM checkpoint_writes
    WHERE thread_id = thread.thread_id AND (task_id, channel) = (change ->> 'null_task', change ->> 'resume_channel');

    -- A subgraph's question stays among its callers' writes after it was answered.
    SELECT coalesce(jsonb_agg(question), '[]') INTO questions FROM jsonb_array_elements(outcome -> 'questions') question
    WHERE waypost.is_still_asked(thread.thread_id, question);
    thread.resting_status := outcome ->> 'thread_status';
    thread.error := nullif(outcome -> 'error', 'null');
    thread.state := outcome #>> '{state,text}';
    thread.state_id := outcome #>> '{state,value_id}';
    thread.searchable := outcome -> 'searchable';
    thread.state_updated_at := change ->> 'updated_at';
    thread.resume_with := outcome ->> 'resume_with';
    PERFORM waypost.settle_thread(thread, questions, NULL);
    UPDATE waypost.threads SET updated_at = state_updated_at WHERE thread_id = thread.thread_id;
    RETURN true;
END $$;
