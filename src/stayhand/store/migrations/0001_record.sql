-- Writers lock this row first, so a project's events form one chain.
CREATE TABLE projects (
    project TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,
    hash TEXT NOT NULL,
    roster_seq BIGINT NOT NULL,
    paused TEXT NOT NULL,
    key_check TEXT NOT NULL
) WITHOUT ROWID;

-- `body` is the signed text. The other columns repeat parts of it for look-ups, and `record verify` checks them.
CREATE TABLE events (
    project TEXT NOT NULL,
    seq BIGINT NOT NULL,
    kind TEXT NOT NULL,
    about TEXT,
    run TEXT,
    at BIGINT NOT NULL,
    body TEXT NOT NULL,
    signature TEXT NOT NULL,
    PRIMARY KEY (project, seq)
);
CREATE INDEX events_about ON events (project, about, seq) WHERE about IS NOT NULL;
CREATE INDEX events_run ON events (project, run, seq) WHERE run IS NOT NULL;

CREATE TABLE runs (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    agent TEXT,
    who TEXT NOT NULL,
    subject TEXT,
    seq BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    PRIMARY KEY (project, id)
) WITHOUT ROWID;
CREATE INDEX runs_newest ON runs (project, seq);
CREATE INDEX runs_open ON runs (project, agent, seq) WHERE ended_at IS NULL;

-- What each run wrote, up to the last whole batch of events, so that a long run is as quick to show as a short one.
CREATE TABLE run_tallies (
    project TEXT NOT NULL,
    run TEXT NOT NULL,
    kind TEXT NOT NULL,
    count BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (project, run, kind)
) WITHOUT ROWID;
