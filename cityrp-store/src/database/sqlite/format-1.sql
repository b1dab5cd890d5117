CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    namespace TEXT NOT NULL,
    key TEXT NOT NULL,
    process INTEGER NOT NULL,
    world INTEGER NOT NULL,
    UNIQUE (namespace, key)
) STRICT;

CREATE TABLE codecs (
    id INTEGER PRIMARY KEY,
    descriptor BLOB NOT NULL UNIQUE
) STRICT;

CREATE TABLE vars (
    record INTEGER NOT NULL,
    name TEXT NOT NULL,
    codec INTEGER NOT NULL,
    bits BLOB NOT NULL,
    PRIMARY KEY (record, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE set_aside (
    id INTEGER PRIMARY KEY,
    record INTEGER NOT NULL,
    name TEXT NOT NULL,
    codec INTEGER NOT NULL,
    bits BLOB NOT NULL
) STRICT;

CREATE INDEX set_aside_by_record ON set_aside (record);

CREATE TABLE migrations (
    name TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
