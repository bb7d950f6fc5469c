-- Times are Unix milliseconds, and 0 means never. Lists and jobs are JSON.

CREATE TABLE key_check (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    digest BLOB NOT NULL
) STRICT;

CREATE TABLE tenants (
    id           TEXT PRIMARY KEY,
    name         TEXT NOT NULL UNIQUE COLLATE NOCASE,
    token_digest BLOB UNIQUE,
    created_at   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE agents (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    tenant_id  TEXT NOT NULL REFERENCES tenants,
    name       TEXT NOT NULL,
    model      TEXT NOT NULL,
    profile    TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

CREATE TABLE webhooks (
    seq           INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    tenant_id     TEXT NOT NULL REFERENCES tenants,
    name          TEXT NOT NULL,
    agent_id      TEXT NOT NULL, -- no foreign key: a webhook outlives its agent, and then answers 404
    settings      TEXT NOT NULL,
    secret_prefix TEXT NOT NULL,
    secret_digest BLOB NOT NULL UNIQUE,
    sealed_secret BLOB NOT NULL,
    revoked       INTEGER NOT NULL DEFAULT 0,
    created_by    TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL,
    last_used_at  INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Order is by seq, never by time: the clock may jump.
CREATE TABLE calls (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    tenant_id    TEXT NOT NULL,
    webhook_id   TEXT NOT NULL, -- '' without a webhook
    agent_id     TEXT NOT NULL,
    entrance     TEXT NOT NULL,
    mode         TEXT NOT NULL,
    status       TEXT NOT NULL CHECK (status IN ('queued', 'running', 'done', 'failed', 'cancelled')),
    lane         TEXT NOT NULL,
    conversation TEXT NOT NULL,
    task_id      TEXT NOT NULL,
    strikes      INTEGER NOT NULL DEFAULT 0,
    side_effects INTEGER NOT NULL DEFAULT 0,
    created_at   INTEGER NOT NULL,
    started_at   INTEGER NOT NULL DEFAULT 0,
    completed_at INTEGER NOT NULL DEFAULT 0,
    result       TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX calls_by_webhook ON calls (webhook_id);
CREATE INDEX calls_not_done ON calls (status) WHERE status <> 'done';
CREATE INDEX calls_of_other_tenants ON calls (tenant_id) WHERE tenant_id <> '0193a5b0-7000-7000-8000-000000000001';
CREATE UNIQUE INDEX calls_by_task ON calls (task_id) WHERE task_id <> '';

-- What never changes lives apart, so that a change of status does not rewrite a megabyte of input.
-- The large columns come last, where reading the others does not touch them.
CREATE TABLE requests (
    call_seq        INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE,
    callback_url    TEXT NOT NULL,
    delivery_id     TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    body_hash       TEXT NOT NULL,
    preview         TEXT NOT NULL,
    job             TEXT NOT NULL,
    input           TEXT NOT NULL,
    audit_meta      TEXT NOT NULL
) STRICT;

CREATE TABLE steps (
    call_seq INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
    number   INTEGER NOT NULL,
    step     TEXT NOT NULL,
    PRIMARY KEY (call_seq, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE idempotency_keys (
    call_seq   INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE,
    webhook_id TEXT NOT NULL,
    key        TEXT NOT NULL,
    expires_at INTEGER NOT NULL, -- 0: kept for as long as the call
    UNIQUE (webhook_id, key)
) STRICT;
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at) WHERE expires_at > 0;

CREATE TABLE seen_signatures (
    signed_at INTEGER NOT NULL,
    mac       BLOB NOT NULL,
    PRIMARY KEY (signed_at, mac)
) STRICT, WITHOUT ROWID;

-- A delivery holds no body: each attempt renders the same one from the stored call.
CREATE TABLE deliveries (
    seq             INTEGER PRIMARY KEY,
    id              TEXT NOT NULL UNIQUE,
    call_seq        INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
    tenant_id       TEXT NOT NULL,
    webhook_id      TEXT NOT NULL,
    kind            TEXT NOT NULL,
    escalation      TEXT NOT NULL,
    status          TEXT NOT NULL CHECK (status IN ('pending', 'done', 'failed', 'dead')),
    attempts        INTEGER NOT NULL DEFAULT 0,
    failures        INTEGER NOT NULL DEFAULT 0, -- the place in the retry table; a manual retry resets it
    last_error      TEXT NOT NULL DEFAULT '',
    created_at      INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL,
    next_attempt_at INTEGER NOT NULL
) STRICT;
CREATE INDEX deliveries_by_call ON deliveries (call_seq);
CREATE INDEX deliveries_not_done ON deliveries (status) WHERE status <> 'done';
CREATE INDEX deliveries_of_other_tenants ON deliveries (tenant_id) WHERE tenant_id <> '0193a5b0-7000-7000-8000-000000000001';

CREATE TABLE attempts (
    delivery_seq INTEGER NOT NULL REFERENCES deliveries ON DELETE CASCADE,
    number       INTEGER NOT NULL,
    at           INTEGER NOT NULL,
    duration_ms  INTEGER NOT NULL,
    status_code  INTEGER NOT NULL,
    error        TEXT NOT NULL,
    PRIMARY KEY (delivery_seq, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE schedules (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    webhook_id   TEXT NOT NULL,
    source       TEXT NOT NULL, -- the webhook or stack whose agent made it; '' for the operator's
    owner        TEXT NOT NULL, -- the user or conversation of that source
    name         TEXT NOT NULL,
    message      TEXT NOT NULL,
    timing       TEXT NOT NULL,
    job          TEXT NOT NULL,
    callback_url TEXT NOT NULL,
    enabled      INTEGER NOT NULL,
    planned_at   INTEGER NOT NULL,
    next_run_at  INTEGER NOT NULL,
    last_call_id TEXT NOT NULL DEFAULT '',
    last_error   TEXT NOT NULL DEFAULT '',
    created_at   INTEGER NOT NULL
) STRICT;

-- Totals for listings, which would otherwise count a million rows to show twenty.
CREATE TABLE totals (
    noun       TEXT NOT NULL,
    tenant_id  TEXT NOT NULL,
    webhook_id TEXT NOT NULL,
    status     TEXT NOT NULL,
    total      INTEGER NOT NULL,
    PRIMARY KEY (noun, tenant_id, webhook_id, status)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER calls_added AFTER INSERT ON calls BEGIN
    INSERT INTO totals VALUES ('calls', new.tenant_id, new.webhook_id, new.status, 1) ON CONFLICT DO UPDATE SET total = total + 1;
END;
CREATE TRIGGER calls_moved AFTER UPDATE OF status ON calls BEGIN
    UPDATE totals SET total = total - 1 WHERE (noun, tenant_id, webhook_id, status) = ('calls', old.tenant_id, old.webhook_id, old.status);
    INSERT INTO totals VALUES ('calls', new.tenant_id, new.webhook_id, new.status, 1) ON CONFLICT DO UPDATE SET total = total + 1;
END;
CREATE TRIGGER calls_removed AFTER DELETE ON calls BEGIN
    UPDATE totals SET total = total - 1 WHERE (noun, tenant_id, webhook_id, status) = ('calls', old.tenant_id, old.webhook_id, old.status);
END;

CREATE TRIGGER deliveries_added AFTER INSERT ON deliveries BEGIN
    INSERT INTO totals VALUES ('deliveries', new.tenant_id, new.webhook_id, new.status, 1) ON CONFLICT DO UPDATE SET total = total + 1;
END;
CREATE TRIGGER deliveries_moved AFTER UPDATE OF status ON deliveries BEGIN
    UPDATE totals SET total = total - 1 WHERE (noun, tenant_id, webhook_id, status) = ('deliveries', old.tenant_id, old.webhook_id, old.status);
    INSERT INTO totals VALUES ('deliveries', new.tenant_id, new.webhook_id, new.status, 1) ON CONFLICT DO UPDATE SET total = total + 1;
END;
CREATE TRIGGER deliveries_removed AFTER DELETE ON deliveries BEGIN
    UPDATE totals SET total = total - 1 WHERE (noun, tenant_id, webhook_id, status) = ('deliveries', old.tenant_id, old.webhook_id, old.status);
END;

INSERT INTO tenants VALUES ('0193a5b0-7000-7000-8000-000000000001', 'default', NULL, unixepoch() * 1000);
INSERT INTO agents VALUES (1, '0193a5b0-7000-7000-8000-000000000002', '0193a5b0-7000-7000-8000-000000000001',
    'main', '', '{}', unixepoch() * 1000, unixepoch() * 1000);
