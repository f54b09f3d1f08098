-- A question for a person. It is `live` while it is open, or its answer has not been collected.
CREATE TABLE requests (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    call_key TEXT NOT NULL,
    tool TEXT NOT NULL,
    server TEXT,
    agent TEXT,
    subject TEXT,
    run TEXT,
    args_hash TEXT NOT NULL,
    checks TEXT NOT NULL,
    seq BIGINT NOT NULL,
    asked_at BIGINT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'approved', 'denied', 'withdrawn')),
    live INTEGER NOT NULL,
    answers TEXT NOT NULL,
    decided_seq BIGINT,
    decided_at BIGINT,
    spent_by TEXT,
    PRIMARY KEY (project, id)
);
CREATE UNIQUE INDEX requests_live ON requests (project, call_key) WHERE live = 1;
CREATE INDEX requests_by_state ON requests (project, state, decided_seq);
CREATE INDEX requests_decided ON requests (project, decided_seq) WHERE decided_seq IS NOT NULL;

CREATE TABLE waiters (
    project TEXT NOT NULL,
    op TEXT NOT NULL,
    request TEXT NOT NULL,
    run TEXT NOT NULL,
    owner TEXT NOT NULL,
    place BIGINT NOT NULL,
    since BIGINT NOT NULL,
    beat BIGINT NOT NULL,
    PRIMARY KEY (project, op)
) WITHOUT ROWID;
CREATE INDEX waiters_request ON waiters (project, request, place);

-- The terms of a grant are in its signed event; the row only finds it and counts its uses.
CREATE TABLE grants (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    grant_key TEXT NOT NULL,
    seq BIGINT NOT NULL,
    ends_at BIGINT,
    uses BIGINT NOT NULL,
    last_used_at BIGINT,
    revoked_by TEXT,
    revoked_at BIGINT,
    PRIMARY KEY (project, id)
) WITHOUT ROWID;
CREATE INDEX grants_active ON grants (project, grant_key) WHERE revoked_at IS NULL;

-- `watch` is set while an operation bears on later calls of its tool: it is running or unknown, or it
-- happened without its caller learning so.
CREATE TABLE operations (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    tool TEXT NOT NULL,
    server TEXT,
    agent TEXT NOT NULL,
    subject TEXT,
    run TEXT NOT NULL,
    effect TEXT NOT NULL,
    args_hash TEXT NOT NULL,
    tool_key TEXT NOT NULL,
    targets TEXT NOT NULL,
    request TEXT,
    owner TEXT NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('running', 'completed', 'failed', 'unknown', 'unreported')),
    watch TEXT CHECK (watch IN ('open', 'settled', 'undelivered')),
    detail TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    beat BIGINT NOT NULL,
    ended_at BIGINT,
    PRIMARY KEY (project, id)
);
CREATE INDEX operations_watched ON operations (project, tool_key) WHERE watch IS NOT NULL;

-- The operation that each caller's key stands for: its latest attempt, or an identical one that had happened.
CREATE TABLE operation_keys (
    project TEXT NOT NULL,
    caller_key TEXT NOT NULL,
    op TEXT NOT NULL,
    PRIMARY KEY (project, caller_key)
) WITHOUT ROWID;

-- The runs that have had their one ALREADY_DONE for a settled operation.
CREATE TABLE told (
    project TEXT NOT NULL,
    op TEXT NOT NULL,
    run TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (project, op, run)
) WITHOUT ROWID;

-- Use of a cap, in millionths, by minute. `scope` is the run, or empty for a cap per hour or day.
CREATE TABLE cap_use (
    project TEXT NOT NULL,
    cap TEXT NOT NULL,
    scope TEXT NOT NULL,
    minute BIGINT NOT NULL,
    used BIGINT NOT NULL,
    PRIMARY KEY (project, cap, scope, minute)
) WITHOUT ROWID;

CREATE TABLE pins (
    project TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    hash TEXT NOT NULL,
    annotations TEXT NOT NULL,
    PRIMARY KEY (project, server, tool)
) WITHOUT ROWID;
