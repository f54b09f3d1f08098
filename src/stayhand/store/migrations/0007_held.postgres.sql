-- Payloads that are kept for a while, each encrypted under a key that the database never sees.
CREATE TABLE held (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (project, name)
);
-- Ciphertext does not compress.
ALTER TABLE held ALTER COLUMN sealed SET STORAGE EXTERNAL;
