-- What the caps last saw of the clock, in minutes. `calls/cap_clock.py` says what each column means.
CREATE TABLE cap_clock (
    project TEXT PRIMARY KEY,
    minute BIGINT NOT NULL,
    boot TEXT NOT NULL,
    uptime BIGINT NOT NULL,
    leap BIGINT NOT NULL,
    setback BIGINT NOT NULL,
    highest BIGINT NOT NULL
) WITHOUT ROWID;
