CREATE TABLE waypost.crons (
    cron_id uuid PRIMARY KEY,
    assistant_id uuid NOT NULL REFERENCES waypost.assistants ON DELETE CASCADE,
    thread_id text REFERENCES waypost.threads ON DELETE CASCADE,
    owner text NOT NULL,
    runs_as jsonb,  -- NULL if the owner is a key, whose role and permissions are read at each tick
    schedule text NOT NULL,
    timezone text,
    end_time timestamptz,
    enabled boolean NOT NULL,
    payload text NOT NULL,
    metadata jsonb NOT NULL,
    next_run_date timestamptz,  -- NULL while it is disabled, and after its last tick
    next_run_id uuid,           -- of the run for that tick; NULL once that run has come and gone
    claimed_until timestamptz,  -- only spares other replicas the work: the run's id is what stops a second run
    last_error text,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX crons_due ON waypost.crons (next_run_date);
CREATE INDEX crons_by_next_run ON waypost.crons (next_run_id);
CREATE INDEX crons_by_thread ON waypost.crons (thread_id);
CREATE INDEX crons_by_assistant ON waypost.crons (assistant_id);
CREATE INDEX crons_by_creation ON waypost.crons (created_at);
CREATE INDEX crons_by_owner ON waypost.crons (owner, created_at);
CREATE INDEX crons_by_metadata ON waypost.crons USING gin (metadata jsonb_path_ops);

-- A process may die between starting a tick's run and moving the cron on. Were that run then deleted, as a
-- threadless one soon is, nothing would show that the tick has fired.
CREATE FUNCTION waypost.remember_fired_tick() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE waypost.crons SET next_run_id = NULL WHERE next_run_id = OLD.run_id;
    RETURN NULL;
END $$;
CREATE TRIGGER remember_fired_tick AFTER DELETE ON waypost.runs
    FOR EACH ROW WHEN (OLD.request_digest IS NOT NULL) EXECUTE FUNCTION waypost.remember_fired_tick();
