CREATE TABLE waypost.api_keys (
    digest bytea PRIMARY KEY,  -- SHA-256; a key is random, so a slow hash would add nothing
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('client', 'reviewer', 'admin')),
    permissions text[] NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX one_live_key_per_name ON waypost.api_keys (name) WHERE revoked_at IS NULL;
