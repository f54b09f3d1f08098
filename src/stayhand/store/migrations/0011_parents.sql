-- A sub-agent's run names the run that it was opened in. `root` is the run whose provenance it shares, if any.
ALTER TABLE runs ADD COLUMN parent TEXT;
ALTER TABLE runs ADD COLUMN root TEXT;

-- A hash of a call without its free text, which finds the requests that differ only in their wording.
ALTER TABLE requests ADD COLUMN outline TEXT;
CREATE INDEX requests_by_outline ON requests (project, outline, seq) WHERE outline IS NOT NULL;
