-- The tables of langgraph-checkpoint-postgres, which may be there already, and what Waypost adds to them.

CREATE TABLE IF NOT EXISTS checkpoints (
    thread_id text NOT NULL,
    checkpoint_ns text NOT NULL DEFAULT '',
    checkpoint_id text NOT NULL,
    parent_checkpoint_id text,
    type text,
    checkpoint jsonb NOT NULL,
    metadata jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)
);

CREATE TABLE IF NOT EXISTS checkpoint_blobs (
    thread_id text NOT NULL,
    checkpoint_ns text NOT NULL DEFAULT '',
    channel text NOT NULL,
    version text NOT NULL,
    type text NOT NULL,
    blob bytea,
    PRIMARY KEY (thread_id, checkpoint_ns, channel, version)
);

CREATE TABLE IF NOT EXISTS checkpoint_writes (
    thread_id text NOT NULL,
    checkpoint_ns text NOT NULL DEFAULT '',
    checkpoint_id text NOT NULL,
    task_id text NOT NULL,
    idx integer NOT NULL,
    channel text NOT NULL,
    type text,
    blob bytea NOT NULL,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx)
);

ALTER TABLE checkpoint_writes
    ADD COLUMN IF NOT EXISTS task_path text NOT NULL DEFAULT '',
    -- A resumed run writes onto its predecessor's checkpoint, and a rollback must find those writes.
    ADD COLUMN IF NOT EXISTS run_id uuid;

-- A value of more than a few kB, stored as its difference from the last of `bases`. A blob or write that
-- lives here has the type 'waypost:<its own type>' and its value_id, in digits, as its content.
CREATE TABLE waypost.large_values (
    thread_id text NOT NULL,
    value_id bigint NOT NULL,
    generation integer NOT NULL,
    bases bigint[] NOT NULL,
    run_id uuid,
    data bytea NOT NULL,
    PRIMARY KEY (thread_id, value_id)
);
ALTER TABLE waypost.large_values ALTER data SET STORAGE EXTERNAL;  -- it is compressed already

-- Each of `saves` has a thread_id, a run_id and lists of rows. Starting a statement costs more than a row does,
-- so each table gets one for all of them.
CREATE FUNCTION waypost.insert_checkpoint_rows(saves jsonb[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    one jsonb;
    has_large_values boolean;
    has_blobs boolean;
    has_checkpoints boolean;
    has_writes boolean;
BEGIN
    FOREACH one IN ARRAY saves LOOP
        has_large_values := has_large_values OR one ? 'large_values';
        has_blobs := has_blobs OR one ? 'blobs';
        has_checkpoints := has_checkpoints OR one ? 'checkpoints';
        has_writes := has_writes OR one ? 'writes';
    END LOOP;
    IF has_large_values THEN
        INSERT INTO waypost.large_values (thread_id, value_id, generation, bases, run_id, data)
        SELECT save ->> 'thread_id', value_id, generation, bases, (save ->> 'run_id')::uuid, decode(data, 'base64')
        FROM unnest(saves) save, jsonb_to_recordset(save -> 'large_values')
            AS (value_id bigint, generation integer, bases bigint[], data text)
        ON CONFLICT DO NOTHING;
    END IF;
    IF has_blobs THEN
        INSERT INTO checkpoint_blobs (thread_id, checkpoint_ns, channel, version, type, blob)
        SELECT save ->> 'thread_id', ns, channel, version, type, decode(data, 'base64')
        FROM unnest(saves) save, jsonb_to_recordset(save -> 'blobs')
            AS (ns text, channel text, version text, type text, data text)
        ON CONFLICT DO NOTHING;
    END IF;
    IF has_checkpoints THEN
        INSERT INTO checkpoints (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, checkpoint, metadata)
        SELECT save ->> 'thread_id', ns, id, parent, checkpoint, metadata
        FROM unnest(saves) save, jsonb_to_recordset(save -> 'checkpoints')
            AS (ns text, id text, parent text, checkpoint jsonb, metadata jsonb)
        ON CONFLICT (thread_id, checkpoint_ns, checkpoint_id)
        DO UPDATE SET checkpoint = excluded.checkpoint, metadata = excluded.metadata;
    END IF;
    IF has_writes THEN
        INSERT INTO checkpoint_writes
            (thread_id, checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, blob, run_id)
        SELECT save ->> 'thread_id', ns, checkpoint, task, path, idx, channel, type, decode(data, 'base64'),
            (save ->> 'run_id')::uuid
        FROM unnest(saves) save, jsonb_to_recordset(save -> 'writes')
            AS (ns text, checkpoint text, task text, path text, idx integer, channel text, type text, data text)
        ON CONFLICT (thread_id, checkpoint_ns, checkpoint_id, task_id, idx)
        -- A task's error, question and answers (negative idx) are replaced. Its output is written once.
        DO UPDATE SET type = excluded.type, blob = excluded.blob WHERE excluded.idx < 0;
    END IF;
END $$;

-- What the stock saver would read for a thread, to be sent along with a run. NULL if it is better read apart:
-- when it is large, or in a format that the saver has to convert.
CREATE FUNCTION waypost.small_head_checkpoint(thread text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    most_bytes CONSTANT integer := 2000;  -- for each value; Waypost keeps longer ones in large_values
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'checkpoint_id', checkpoint_id, 'parent_checkpoint_id', parent_checkpoint_id, 'checkpoint', checkpoint,
            'metadata', metadata, 'blobs', blobs.list, 'writes', writes.list)
        FROM (SELECT * FROM checkpoints WHERE thread_id = thread AND checkpoint_ns = ''
              ORDER BY checkpoint_id DESC LIMIT 1) head,
        LATERAL (
            SELECT max(length(blob)) AS longest,
                jsonb_agg(ARRAY[channel, type, encode(blob, 'base64')]) FILTER (WHERE length(blob) <= most_bytes) AS list
            FROM jsonb_each_text(checkpoint -> 'channel_versions'), LATERAL (
                SELECT * FROM checkpoint_blobs
                WHERE thread_id = thread AND checkpoint_ns = '' AND channel = key AND version = value LIMIT 1) found
        ) blobs,
        LATERAL (
            SELECT max(length(blob)) AS longest,
                jsonb_agg(ARRAY[task_id, channel, type, encode(blob, 'base64'), task_path, idx::text])
                    FILTER (WHERE length(blob) <= most_bytes) AS list
            FROM checkpoint_writes WHERE thread_id = thread AND checkpoint_ns = '' AND checkpoint_id = head.checkpoint_id
        ) writes
        WHERE checkpoint -> 'v' >= '4' AND greatest(blobs.longest, writes.longest, 0) <= most_bytes
          AND pg_column_size(checkpoint) <= 10 * most_bytes);
END $$;

CREATE FUNCTION waypost.delete_run_checkpoints(thread text, run text) RETURNS void LANGUAGE sql AS $$
    WITH gone AS (
        DELETE FROM checkpoints WHERE thread_id = thread AND metadata ->> 'run_id' = run
        RETURNING checkpoint_ns, checkpoint_id, checkpoint -> 'channel_versions' AS versions
    ), gone_writes AS (
        DELETE FROM checkpoint_writes
        WHERE thread_id = thread
          AND (run_id::text = run OR (checkpoint_ns, checkpoint_id) IN (SELECT checkpoint_ns, checkpoint_id FROM gone))
    )
    DELETE FROM checkpoint_blobs
    WHERE thread_id = thread AND (checkpoint_ns, channel, version) IN (
        SELECT checkpoint_ns, key, value FROM gone, jsonb_each_text(versions)
        EXCEPT
        SELECT checkpoint_ns, key, value FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions')
        WHERE thread_id = thread AND metadata ->> 'run_id' IS DISTINCT FROM run
    )
$$;

CREATE FUNCTION waypost.copy_checkpoints(source text, target text) RETURNS void LANGUAGE sql AS $$
    -- One statement, so that the four tables are read at one moment.
    WITH copied_checkpoints AS (
        INSERT INTO checkpoints (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, checkpoint, metadata)
        SELECT target, checkpoint_ns, checkpoint_id, parent_checkpoint_id, checkpoint, metadata
        FROM checkpoints WHERE thread_id = source
    ), copied_blobs AS (
        INSERT INTO checkpoint_blobs (thread_id, checkpoint_ns, channel, version, type, blob)
        SELECT target, checkpoint_ns, channel, version, type, blob FROM checkpoint_blobs WHERE thread_id = source
    ), copied_writes AS (
        INSERT INTO checkpoint_writes
            (thread_id, checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, blob)
        SELECT target, checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, blob
        FROM checkpoint_writes WHERE thread_id = source
    )
    INSERT INTO waypost.large_values (thread_id, value_id, generation, bases, data)
    SELECT target, value_id, generation, bases, data FROM waypost.large_values WHERE thread_id = source
$$;

CREATE FUNCTION waypost.delete_checkpoints(threads text[]) RETURNS void LANGUAGE sql AS $$
    DELETE FROM checkpoints WHERE thread_id = ANY(threads);
    DELETE FROM checkpoint_blobs WHERE thread_id = ANY(threads);
    DELETE FROM checkpoint_writes WHERE thread_id = ANY(threads);
    DELETE FROM waypost.large_values WHERE thread_id = ANY(threads);
$$;
