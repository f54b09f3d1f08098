-- A run's sources have the ids above `base` up to `last`. Those up to `indexed` are in traced_index.
CREATE TABLE traced_runs (
    project TEXT NOT NULL,
    run TEXT NOT NULL,
    flags INTEGER NOT NULL,
    intents INTEGER NOT NULL,
    base BIGINT NOT NULL,
    last BIGINT NOT NULL,
    indexed BIGINT NOT NULL,
    pending BIGINT NOT NULL, -- the size of the keys that are not yet indexed
    day INTEGER, -- when it last grew; NULL once it has been pruned
    PRIMARY KEY (project, run)
) WITHOUT ROWID;
CREATE UNIQUE INDEX traced_runs_base ON traced_runs (project, base);
CREATE INDEX traced_runs_day ON traced_runs (project, day) WHERE day IS NOT NULL;

-- A prompt, a result or other content: its label, and keyed hashes of its values and words.
CREATE TABLE traced_sources (
    project TEXT NOT NULL,
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    tool TEXT,
    server TEXT,
    origin TEXT NOT NULL,
    trusted INTEGER NOT NULL,
    at BIGINT NOT NULL,
    records TEXT NOT NULL,
    stream BLOB NOT NULL,
    keys TEXT NOT NULL
);

CREATE VIRTUAL TABLE traced_index USING fts5 (keys, content = '', detail = none, columnsize = 0, tokenize = ascii);
-- A look-up reads one page of every segment, so pages are kept small and segments few.
INSERT INTO traced_index (traced_index, rank) VALUES ('pgsz', 1000), ('automerge', 2);
