-- Names and keys are UTF-8 in bytea, since text can hold no NUL and sorts by the database's locale.

CREATE TABLE cityrp_format (
    version integer NOT NULL
);

INSERT INTO cityrp_format VALUES (1);

-- One row for each open store, which renews all of its leases at once.
CREATE TABLE cityrp_servers (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    process bigint NOT NULL,
    world bigint NOT NULL,
    renewed timestamptz NOT NULL,
    lease interval NOT NULL,
    -- Rises at each new connection, so that nothing that is late on an old one can be committed.
    connection bigint NOT NULL,
    backend integer NOT NULL,
    -- Counts commits, so that a server can tell whether one whose answer was lost took place.
    saves bigint NOT NULL
);

-- Nobody can renew while the database is down, so after a start everyone gets a whole lease to come back.
CREATE VIEW cityrp_live_servers AS
SELECT * FROM cityrp_servers WHERE greatest(renewed, pg_postmaster_start_time()) + lease > statement_timestamp();

-- A row with no session is no record: it carries the lease of one that is new or deleted.
CREATE TABLE cityrp_records (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    namespace bytea NOT NULL,
    key bytea NOT NULL,
    process bigint,
    world bigint,
    holder bigint,
    -- Rises each time that a server takes the record.
    lease bigint NOT NULL DEFAULT 0,
    UNIQUE (namespace, key)
) WITH (fillfactor = 90);

CREATE INDEX cityrp_records_by_holder ON cityrp_records (holder) WHERE holder IS NOT NULL;

CREATE TABLE cityrp_codecs (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A descriptor can be too long for an index.
    digest bytea NOT NULL UNIQUE,
    descriptor bytea NOT NULL
);

CREATE TABLE cityrp_vars (
    record bigint NOT NULL,
    name bytea NOT NULL,
    codec integer NOT NULL,
    bits bytea NOT NULL,
    PRIMARY KEY (record, name)
) WITH (fillfactor = 90);

CREATE TABLE cityrp_set_aside (
    record bigint NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    name bytea NOT NULL,
    codec integer NOT NULL,
    bits bytea NOT NULL,
    PRIMARY KEY (record, id)
);

CREATE TABLE cityrp_migrations (
    name bytea PRIMARY KEY,
    -- The var whose values it took. After an import that is unknown, until a server passes the migration.
    var bytea
);

CREATE VIEW cityrp_contents AS
SELECT r.*, v.*, a.*
FROM cityrp_records r,
LATERAL (
    SELECT array_agg(name ORDER BY name) AS names, array_agg(descriptor ORDER BY name) AS codecs,
        array_agg(bits ORDER BY name) AS bits
    FROM cityrp_vars v LEFT JOIN cityrp_codecs c ON c.id = v.codec WHERE v.record = r.id
) v,
LATERAL (
    SELECT array_agg(name ORDER BY a.id) AS aside_names, array_agg(descriptor ORDER BY a.id) AS aside_codecs,
        array_agg(bits ORDER BY a.id) AS aside_bits
    FROM cityrp_set_aside a LEFT JOIN cityrp_codecs c ON c.id = a.codec WHERE a.record = r.id
) a;
