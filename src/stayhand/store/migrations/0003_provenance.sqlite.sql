CREATE TABLE traced_runs (
    project TEXT NOT NULL,
    run TEXT NOT NULL,
    flags INTEGER NOT NULL,
    PRIMARY KEY (project, run)
);
