-- Finds the events of calls by a hash of what the log filters on. It covers the events up to `projects.logged`.
CREATE TABLE log_terms (
    project TEXT NOT NULL,
    term BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (project, term, seq)
) WITHOUT ROWID;
ALTER TABLE projects ADD COLUMN logged BIGINT NOT NULL DEFAULT 0;

-- One masked line about a call, under the time and number of its event. It is not signed, so that it can be erased.
CREATE TABLE summaries (
    project TEXT NOT NULL,
    at BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    line TEXT NOT NULL,
    result_id TEXT,
    changes TEXT, -- JSON: the files that it changes and where it pushes, if any
    PRIMARY KEY (project, at, seq)
) WITHOUT ROWID;

CREATE INDEX runs_by_subject ON runs (project, subject, seq) WHERE subject IS NOT NULL;

-- A request's message in Slack, until that shows how the request ended. `ts` is NULL while a server is posting it.
CREATE TABLE slack_messages (
    project TEXT NOT NULL,
    request TEXT NOT NULL,
    channel TEXT NOT NULL,
    ts TEXT,
    claimed_at BIGINT NOT NULL,
    answers INTEGER NOT NULL, -- how many the message shows
    arguments TEXT NOT NULL, -- JSON: the lines that it shows of them
    PRIMARY KEY (project, request)
);
