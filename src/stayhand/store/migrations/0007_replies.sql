-- What `serve` answered to a request that must not be acted on twice, in case that reply is lost.
CREATE TABLE replies (
    project TEXT NOT NULL,
    caller TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    reply TEXT NOT NULL,
    PRIMARY KEY (project, caller, id)
);
CREATE INDEX replies_oldest ON replies (project, at);
