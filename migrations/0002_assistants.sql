-- A row holds a copy of the version that is in use, so that starting a run reads one row.
CREATE TABLE waypost.assistants (
    assistant_id uuid PRIMARY KEY,
    graph_id text NOT NULL,
    owner text,  -- NULL for those that every key may run: the default ones and the admins'
    is_default boolean NOT NULL DEFAULT false,
    name text NOT NULL,
    description text,
    config jsonb NOT NULL DEFAULT '{}',  -- without `configurable`, which is `context`
    context jsonb NOT NULL DEFAULT '{}',
    metadata jsonb NOT NULL DEFAULT '{}',
    version integer NOT NULL DEFAULT 1,
    highest_version integer NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX assistants_by_creation ON waypost.assistants (created_at);
CREATE INDEX assistants_by_owner ON waypost.assistants (owner);
CREATE INDEX assistants_by_metadata ON waypost.assistants USING gin (metadata jsonb_path_ops);

CREATE TABLE waypost.assistant_versions (
    assistant_id uuid NOT NULL REFERENCES waypost.assistants ON DELETE CASCADE,
    version integer NOT NULL,
    graph_id text NOT NULL,
    name text NOT NULL,
    description text,
    config jsonb NOT NULL,
    context jsonb NOT NULL,
    metadata jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (assistant_id, version)
);
