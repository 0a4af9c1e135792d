-- Times are milliseconds since 1970. Every job is updated at least twice, so the table asks to be
-- vacuumed after a fixed number of changes, however many finished rows it holds.
CREATE TABLE hookseal_inbox (
    id          BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key         BYTEA  NOT NULL UNIQUE,
    queue       TEXT   COLLATE "C" NOT NULL,
    state       TEXT   COLLATE "C" NOT NULL,
    attempts    BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    due_at      BIGINT NOT NULL,
    lease       BIGINT,
    event_id    TEXT,
    event_type  TEXT,
    last_error  TEXT,
    tenant      BYTEA,
    headers     TEXT,
    body        BYTEA,
    CONSTRAINT hookseal_inbox_state CHECK (CASE state
        WHEN 'waiting' THEN body IS NOT NULL AND lease IS NULL
        WHEN 'running' THEN body IS NOT NULL AND lease IS NOT NULL
        WHEN 'dead'    THEN body IS NOT NULL
        WHEN 'claimed' THEN body IS NULL
        WHEN 'done'    THEN lease IS NULL
        WHEN 'deleted' THEN body IS NULL AND lease IS NULL
        ELSE FALSE END)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);

CREATE INDEX hookseal_inbox_due ON hookseal_inbox (queue, due_at)
    WHERE state = 'waiting' OR state = 'running';

CREATE INDEX hookseal_inbox_by_state ON hookseal_inbox (queue, state, received_at, id);
