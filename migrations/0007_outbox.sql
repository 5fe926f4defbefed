-- Notifications that are still to be delivered. Triggers write them, so each commits with what it tells of.
CREATE TABLE waypost.outbox (
    message_id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    destination text NOT NULL,  -- the host of a run's `webhook`, or '' for the operator's URL
    run jsonb,        -- a copy of its row, as the thread may be deleted first
    audit_id bigint,  -- or else the change of a review
    tries integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    CHECK ((run IS NULL) <> (audit_id IS NULL))
);
CREATE INDEX outbox_due ON waypost.outbox (destination, due_at);

CREATE TABLE waypost.outbox_settings (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret text,                   -- generated, for when the operator sets none
    reviews_wanted_at timestamptz  -- when a replica last had a URL for review events
);
INSERT INTO waypost.outbox_settings DEFAULT VALUES;

CREATE FUNCTION waypost.notify_of_run() RETURNS trigger LANGUAGE plpgsql SET timezone = 'UTC' AS $$
BEGIN
    INSERT INTO waypost.outbox (destination, run)
    VALUES (left(lower(substring(NEW.webhook FROM '^(?:[^/]*//)?(?:[^/?#]*@)?([^/?#]*)')), 300), to_jsonb(NEW));
    RETURN NULL;
END $$;
CREATE TRIGGER ended_with_webhook AFTER UPDATE OF ended_at ON waypost.runs FOR EACH ROW
    WHEN (NEW.webhook <> '' AND OLD.ended_at IS NULL AND NEW.ended_at IS NOT NULL)
    EXECUTE FUNCTION waypost.notify_of_run();

CREATE FUNCTION waypost.notify_of_review() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO waypost.outbox (destination, audit_id)
    SELECT '', NEW.audit_id FROM waypost.outbox_settings WHERE only_row AND reviews_wanted_at IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER review_changed AFTER INSERT ON waypost.audit FOR EACH ROW
    WHEN (NEW.review IS NOT NULL) EXECUTE FUNCTION waypost.notify_of_review();

CREATE FUNCTION waypost.erase_outbox_payloads() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE waypost.outbox
    SET run = run || '{"spec": "{}", "metadata": {}, "output": null, "output_id": null, "interrupts": null, "error": null}'
    WHERE run ->> 'thread_id' = NEW.thread_id;
    RETURN NULL;
END $$;
CREATE TRIGGER payloads_erased AFTER INSERT ON waypost.audit FOR EACH ROW
    WHEN (NEW.action = 'erased') EXECUTE FUNCTION waypost.erase_outbox_payloads();
