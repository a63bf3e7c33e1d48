-- `streaming` is a checked claim: what breaks unseen makes a table stale, and live views say so meanwhile.
\i sql/include/store.sql
CREATE VIEW states AS SELECT name, state, lag > '0' AS lags, split_part(detail, '; no worker', 1) AS detail, last_error
FROM cdc.status WHERE state <> 'streaming';
CREATE PROCEDURE unseen(statement text) LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT evtname FROM pg_event_trigger LOOP EXECUTE format('ALTER EVENT TRIGGER %I DISABLE', name); END LOOP;
    EXECUTE statement;
    FOR name IN SELECT evtname FROM pg_event_trigger LOOP EXECUTE format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', name); END LOOP;
END $$;
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'a'), (2, 'a');
SELECT cdc_enable_table('t');
SELECT clock_timestamp() AS early \gset

-- A change that has lost its commit row
UPDATE t SET v = 'b' WHERE id = 1;
ALTER TABLE cdc.commits DISABLE TRIGGER guard_catalog;
DELETE FROM cdc.commits WHERE changes > 0;
ALTER TABLE cdc.commits ENABLE ALWAYS TRIGGER guard_catalog;
SELECT count(*) FROM cdc_apply();
SELECT settle('t'), (SELECT count(*) FROM ods_internal.t__changes) AS change_rows;
SELECT versions('ods.t_history');

-- A trigger that went unseen. The past can still be read.
CALL unseen('ALTER TABLE t DISABLE TRIGGER pg_cdc_capture');
UPDATE t SET v = 'c' WHERE id = 2;
TABLE states;
SELECT refusal('TABLE ods.t_live') AS live, refusal('TABLE ods.t_live_history') AS history,
       refusal('SELECT ods.t_as_of(now())') AS now;
SELECT * FROM ods.t_as_of(:'early') ORDER BY id;
SELECT count(*) FROM cdc_apply();
ALTER TABLE t ENABLE TRIGGER pg_cdc_capture;
SELECT settle('t');

-- A write that no trigger saw shows at the key's next change.
CALL unseen($$ALTER TABLE t DISABLE TRIGGER pg_cdc_capture; UPDATE t SET v = 'd'; ALTER TABLE t ENABLE ALWAYS TRIGGER pg_cdc_capture$$);
UPDATE t SET v = 'e' WHERE id = 1;
SELECT refusal('TABLE ods.t_live');
SELECT count(*) FROM cdc_apply();
TABLE states;
SELECT settle('t');

-- Columns, storage and the key's constraint
CALL unseen('ALTER TABLE t ADD w int DEFAULT 7');
SELECT count(*) FROM cdc_apply();
SELECT rows_of('ods.t_live');
CALL unseen('ALTER TABLE t SET UNLOGGED');
TABLE states;
SELECT refusal('TABLE ods.t_live'), refusal($$SELECT cdc_apply('t')$$);
ALTER TABLE t SET LOGGED;
SELECT settle('t');
CALL unseen('ALTER TABLE t DROP CONSTRAINT t_pkey');
SELECT count(*) FROM cdc_apply();
TABLE states;
ALTER TABLE t ADD PRIMARY KEY (id);
SELECT count(*) FROM cdc_apply();
SELECT settle('t');

-- A partition that came unseen
CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
SELECT cdc_enable_table('p');
CREATE TABLE p1 (id int PRIMARY KEY);
INSERT INTO p1 VALUES (1);
CALL unseen('ALTER TABLE p ATTACH PARTITION p1 DEFAULT');
TABLE states;
SELECT settle('p');
TRUNCATE p1;
SELECT settle('p');

-- The store loses rows. A change whose omitted value is lost makes no version with a NULL.
TRUNCATE ods_internal.t__current;
TABLE states;
SELECT count(*) FROM cdc_apply();
SELECT rows_of('ods.t_live') = rows_of('t') AS is_mended;
CREATE TABLE big (id int PRIMARY KEY, n int, doc text);
ALTER TABLE big ALTER doc SET STORAGE EXTERNAL;
INSERT INTO big VALUES (1, 0, repeat('x', 50000));
SELECT cdc_enable_table('big');
DELETE FROM ods_internal.big__current;
UPDATE big SET n = 1;
SELECT refusal('TABLE ods.big_live');
SELECT count(*) FROM cdc_apply();
SELECT settle('big');
SELECT hdr__operation, n, length(doc) FROM ods.big_history;
SELECT hdr__operation, n, length(doc) FROM ods.big_changes;

-- cdc_verify holds closed versions against the retained changes.
CREATE TABLE e (id int PRIMARY KEY, v int);
INSERT INTO e SELECT generate_series(1, 4), 0;
SELECT cdc_enable_table('e');
UPDATE e SET v = 1;
UPDATE e SET v = 2;
SELECT settle('e');
UPDATE ods_internal.e__prior SET v = 9 WHERE (id, v) IN ((1, 0), (2, 1));
UPDATE ods_internal.e__prior SET hdr__offsets = '\x000101' WHERE (id, v) = (3, 1);
SELECT key, regexp_replace(problem, '\d{4}-\S+ \S+', 'T') AS problem FROM cdc_verify('e') ORDER BY 1, 2;

-- A model shows the input that holds it back, and its lag grows.
CREATE TABLE c (id int PRIMARY KEY, city text);
CREATE TABLE s (id int PRIMARY KEY, c_id int, amount int);
SELECT cdc_create_dimension('dw.dim_c', 'c'), cdc_create_fact('dw.fact_s', 's', '{dw.dim_c(c_id)}', '{amount}'),
       cdc_create_cube('dw.k', 'dw.fact_s');
SELECT count(*) FROM cdc_apply();
SELECT cdc_pause('c');
TABLE states;
SELECT cdc_resume('c'), cdc_disable_table('c');
TABLE states;
SELECT lag AS before FROM cdc.status WHERE name = 'dw.k' \gset
SELECT lag > :'before' AS grows FROM cdc.status WHERE name = 'dw.k';
SELECT refusal('TABLE ods.c_live'), rows_of('ods.c_live_history');
SELECT cdc_enable_table('c');
SELECT count(*) FROM cdc_apply();
TABLE states;

-- A DELETE on the commit log is seen at once.
INSERT INTO c VALUES (7, 'Bern');
DELETE FROM cdc.commits WHERE lsn = (SELECT max(lsn) FROM cdc.commits);
SELECT refusal('TABLE ods.c_live');
SELECT settle('c');

-- A trigger of the same name is not the same trigger.
DROP TRIGGER pg_cdc_capture ON e;
CREATE TRIGGER pg_cdc_capture AFTER INSERT ON e FOR EACH ROW EXECUTE FUNCTION cdc.capture();
ALTER TABLE e ENABLE ALWAYS TRIGGER pg_cdc_capture;
SELECT count(*) FROM cdc_apply();
TABLE states;
SELECT cdc_enable_table('e');
UPDATE e SET v = 3;
SELECT rows_of('ods.e_live');

-- A constant default is known for the past, although its statement rewrites the table.
CREATE DOMAIN word AS text CHECK (VALUE <> '');
ALTER TABLE p ADD a word DEFAULT 'x';
INSERT INTO p VALUES (1);
SELECT settle('p');
SELECT versions('ods.p_history');

-- The heap under another name still serves.
CREATE ACCESS METHOD heap2 TYPE TABLE HANDLER heap_tableam_handler;
ALTER TABLE c SET ACCESS METHOD heap2;
INSERT INTO c VALUES (1, 'Oslo');
SELECT settle('c');
