-- A worker compares a stale table in pieces, beside writers, and ends only the marks that it began with.
\i sql/include/store.sql
\i sql/include/pieces.sql
CREATE TABLE t (a int, b int, n int, PRIMARY KEY (a, b));
INSERT INTO t SELECT i / 1000, i % 1000, 0 FROM generate_series(0, 3999) i;
SELECT cdc_enable_table('t');
ALTER TABLE t DISABLE TRIGGER USER;
UPDATE t SET n = 1 WHERE b % 10 = 0;
DELETE FROM t WHERE a = 2;
INSERT INTO t SELECT 5, i, 0 FROM generate_series(1, 1500) i;

-- It waits for the triggers
SELECT piece('t'), (SELECT count(*) FROM ods.t_changes) AS changes;
ALTER TABLE t ENABLE TRIGGER USER;
SELECT piece('t');
SELECT count(*) AS changes, max(a) FROM ods.t_changes;
SELECT state, progress > 0 AND progress < 1 AS is_under_way, detail ~ 'its comparison has done 1000 of about' AS says_so
FROM cdc.status;
SELECT refusal('TABLE ods.t_live');

-- Writers change keys on both sides of its position
UPDATE t SET a = 4 WHERE (a, b) = (0, 10);
UPDATE t SET a = -1 WHERE (a, b) = (3, 10);
CALL all_pieces('t', 400, 'UPDATE t SET n = n + 1 WHERE b = 20');
SELECT state, progress FROM cdc.status;
SELECT settle('t');
SELECT hdr__operation, count(*), count(DISTINCT hdr__lsn) > 1 AS in_pieces FROM ods.t_changes
WHERE hdr__operation IN ('i', 'd') GROUP BY 1 ORDER BY 1;

-- What goes unseen behind its position needs another comparison, and a column's gap lasts until that has ended
ALTER TABLE t DISABLE TRIGGER USER;
ALTER TABLE t ENABLE TRIGGER USER;
SELECT piece('t');
ALTER TABLE t DISABLE TRIGGER USER;
UPDATE t SET n = -1 WHERE (a, b) = (0, 0);
ALTER TABLE t ENABLE TRIGGER USER;
SELECT piece('t', 10000);
SELECT state FROM cdc.status;
SELECT piece('t');
ALTER TABLE t ADD serial int GENERATED ALWAYS AS IDENTITY;
SELECT piece('t', 10000);
SELECT state, (SELECT ended IS NULL FROM cdc.gaps WHERE ordinal > 0) AS has_open_gap FROM cdc.status;

-- cdc_apply does what is left
SELECT piece('t');
SELECT settle('t');
SELECT (SELECT ended IS NULL FROM cdc.gaps WHERE ordinal > 0) AS has_open_gap, (SELECT count(*) FROM cdc.sweeps) AS sweeps;

-- So does cdc_reload, and disabling ends it
ALTER TABLE t DISABLE TRIGGER USER;
DELETE FROM t WHERE (a, b) = (5, 5);
ALTER TABLE t ENABLE TRIGGER USER;
SELECT piece('t');
SELECT cdc_reload('t');
SELECT state, progress FROM cdc.status;
ALTER TABLE t DISABLE TRIGGER USER;
ALTER TABLE t ENABLE TRIGGER USER;
SELECT piece('t');
SELECT cdc_disable_table('t');
SELECT state, progress FROM cdc.status;
