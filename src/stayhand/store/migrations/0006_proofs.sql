-- One run of a task's proof. The verdict is in the signed event `seq`; the row finds it, and holds the report,
-- which quotes code and so stays out of the record.
CREATE TABLE verifications (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    task TEXT NOT NULL,
    tree TEXT NOT NULL,
    seq BIGINT NOT NULL,
    reason TEXT NOT NULL,
    next_steps TEXT NOT NULL,
    report TEXT NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE UNIQUE INDEX verifications_newest ON verifications (project, seq);
CREATE INDEX verifications_by_task ON verifications (project, task, seq);
