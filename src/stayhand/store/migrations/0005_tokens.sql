-- A token, a one-time sign-in link or a browser's session. The row only finds the signed event, which holds
-- the secret's hash, its holder and its role.
CREATE TABLE tokens (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('token', 'link', 'session')),
    seq BIGINT NOT NULL,
    PRIMARY KEY (project, id)
) WITHOUT ROWID;
