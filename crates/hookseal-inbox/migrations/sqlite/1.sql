-- Times are milliseconds since 1970. The body comes last, so that reading any other column never
-- walks its overflow pages.
CREATE TABLE hookseal_inbox (
    id          INTEGER PRIMARY KEY,
    key         BLOB    NOT NULL UNIQUE,
    queue       TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    attempts    INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    due_at      INTEGER NOT NULL,
    lease       INTEGER,
    event_id    TEXT,
    event_type  TEXT,
    last_error  TEXT,
    tenant      BLOB,
    headers     TEXT,
    body        BLOB,
    CONSTRAINT hookseal_inbox_state CHECK (CASE state
        WHEN 'waiting' THEN body IS NOT NULL AND lease IS NULL
        WHEN 'running' THEN body IS NOT NULL AND lease IS NOT NULL
        WHEN 'dead'    THEN body IS NOT NULL
        WHEN 'claimed' THEN body IS NULL
        WHEN 'done'    THEN lease IS NULL
        WHEN 'deleted' THEN body IS NULL AND lease IS NULL
        ELSE FALSE END)
) STRICT;

CREATE INDEX hookseal_inbox_due ON hookseal_inbox (queue, due_at)
    WHERE state = 'waiting' OR state = 'running';

CREATE INDEX hookseal_inbox_by_state ON hookseal_inbox (queue, state, received_at);
