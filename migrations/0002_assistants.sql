CREATE TABLE waypost.assistants (
    assistant_id uuid PRIMARY KEY,
    graph_id text NOT NULL,
    owner text,  -- NULL for a graph's default assistant
    name text NOT NULL,
    description text,
    config jsonb NOT NULL DEFAULT '{}',
    context jsonb NOT NULL DEFAULT '{}',
    metadata jsonb NOT NULL DEFAULT '{}',
    version integer NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
