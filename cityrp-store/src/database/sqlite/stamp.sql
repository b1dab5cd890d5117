-- One number, which starts at random and rises with each write. It tells the file from its backups and from others.
-- A file of format 1 need not have it.
CREATE TABLE IF NOT EXISTS stamp (
    number INTEGER NOT NULL
) STRICT;

INSERT INTO stamp SELECT random() & 0x3fffffffffffffff WHERE NOT EXISTS (SELECT * FROM stamp);
