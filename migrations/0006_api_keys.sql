CREATE TABLE waypost.api_keys (
    digest bytea PRIMARY KEY,  -- SHA-256; a key is random, so a slow hash would add nothing
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('client', 'reviewer', 'admin')),
    permissions text[] NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX one_live_key_per_name ON waypost.api_keys (name) WHERE revoked_at IS NULL;

-- A signed-in browser. Its cookie holds a random token, which is not stored.
CREATE TABLE waypost.sessions (
    digest bytea PRIMARY KEY,
    key_digest bytea REFERENCES waypost.api_keys ON DELETE CASCADE,
    sealed_credential bytea,  -- or else a credential of the project's own `auth`, which only the cookie unlocks
    expires_at timestamptz NOT NULL,
    CHECK ((key_digest IS NULL) <> (sealed_credential IS NULL))
);
CREATE INDEX sessions_by_expiry ON waypost.sessions (expires_at);
