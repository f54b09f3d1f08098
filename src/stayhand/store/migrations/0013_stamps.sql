-- Drawn anew whenever a run's sources change, so that a process can tell whether what it remembers of them holds.
ALTER TABLE traced_runs ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0;
