-- The rows of cdc_audit_log and cdc_diff through schema changes, and with large or odd values.
\i sql/include/store.sql
\i sql/include/audit.sql
CREATE TABLE t (id int PRIMARY KEY, gone text, code text, price numeric);
SELECT cdc_enable_table('t');
INSERT INTO t VALUES (1, NULL, 'x', 1.5);
SELECT clock_timestamp() AS first \gset
UPDATE t SET gone = 'was here';
UPDATE t SET code = '7', price = 1.6;
SELECT count(*) FROM cdc_apply();
-- A dropped column, a misfit, a conversion that keeps the originals, and a column whose past is unknown.
ALTER TABLE t DROP gone, ALTER code TYPE int USING code::int, ALTER price TYPE int;
UPDATE t SET code = 8;
ALTER TABLE t ADD late int GENERATED ALWAYS AS (id * 10) STORED;
SELECT count(*) FROM cdc_apply();
UPDATE t SET code = NULL;
SELECT count(*) FROM cdc_apply();
SELECT * FROM entries();
SELECT * FROM cdc_diff('t', :'first');

-- The versions say the same.
CREATE TABLE from_changes AS SELECT * FROM cdc_audit_log();
CALL expire('t');
SELECT count(*) FROM ods.t_changes;
(SELECT * FROM cdc_audit_log() EXCEPT ALL TABLE from_changes) UNION ALL (TABLE from_changes EXCEPT ALL SELECT * FROM cdc_audit_log());
SELECT cdc_drop('t', drop_data => true);

-- A large value that stays the same is stored once, and is in every row.
CREATE TABLE doc (id int PRIMARY KEY, v int, body text);
CREATE FUNCTION large(first text, length int) RETURNS text LANGUAGE sql
RETURN left(first || (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n), length);
INSERT INTO doc VALUES (1, 0, large('a', 5000));
SELECT cdc_enable_table('doc');
SELECT clock_timestamp() AS first \gset
CREATE VIEW bodies AS
SELECT op, changed, left(old_row->>'body', 1) || length(old_row->>'body') AS old,
       left(new_row->>'body', 1) || length(new_row->>'body') AS new FROM entries('doc', '{1}');
UPDATE doc SET v = 1;
UPDATE doc SET v = 2;
SELECT count(*) FROM cdc_apply();
SELECT to_regclass('ods_internal.doc__values_3') IS NOT NULL AS is_shared;
UPDATE doc SET body = large('b', 6000);
UPDATE doc SET v = 3;
TABLE bodies;
SELECT wrong_filters();
SELECT count(*) FROM cdc_apply();
CALL expire('doc');
TABLE bodies;
SELECT changed_columns, length(old_row->>'body') AS old, length(new_row->>'body') AS new FROM cdc_diff('doc', :'first');

-- Values are as to_jsonb() has them. One that jsonb can't hold is given as text.
CREATE TYPE pair AS (a int, b text);
CREATE TABLE kinds (id int PRIMARY KEY, j json, b jsonb, list int[], p pair, at timestamptz, bytes bytea, f float);
SELECT cdc_enable_table('kinds');
INSERT INTO kinds VALUES (1, '[1, {"a": null}]', '"text"', '{1, NULL}', (1, 'x'), '2026-01-01 12:00', '\x00ff', 'NaN');
SET timezone = 'Asia/Tokyo';
SELECT new_row, new_row = (SELECT to_jsonb(k) FROM kinds k) AS is_same FROM cdc_audit_log('kinds');
UPDATE kinds SET j = '"\u0000"';
SELECT new_row->'j' FROM cdc_audit_log('kinds');

-- Two rows of this table have more columns than a query may.
DO $$ BEGIN
    EXECUTE format('CREATE TABLE wide (id int PRIMARY KEY, %s)',
                   (SELECT string_agg('c' || n || ' int2', ', ') FROM generate_series(1, 900) n));
END $$;
INSERT INTO wide VALUES (1);
SELECT cdc_enable_table('wide');
UPDATE wide SET c900 = 1;
SELECT count(*) FROM cdc_apply();
SELECT op, changed, old_row->'c900', new_row->'c900' FROM entries('wide');
CALL expire('wide');
SELECT op, changed, old_row->'c900', new_row->'c900' FROM entries('wide');

-- A value that is read for the first time is no change, whether an import lacked its column or it was excluded.
CREATE TABLE lacking (id int PRIMARY KEY, v text, w text, hidden text);
INSERT INTO lacking VALUES (1, 'same', 'w', 'h'), (2, 'new', 'w', 'h'), (3, NULL, NULL, NULL);
SELECT cdc_enable_table('lacking', excluded_columns => '{hidden}');
CREATE TABLE snapshot AS
SELECT id, v, date '2020-01-01' AS valid_from, NULL::date AS valid_to FROM (VALUES (1, 'same'), (2, 'old'), (3, 'old')) s (id, v);
SELECT cdc_import_history('lacking', 'snapshot'), cdc_alter('lacking', 'excluded_columns', '{}');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM cdc_diff('lacking', '2021-01-01');
UPDATE lacking SET w = 'set', hidden = 'set' WHERE id = 3;
SELECT op, old_row, new_row, changed FROM entries('lacking');
SELECT count(*) FROM cdc_apply();
CALL expire('lacking');
SELECT op, key, changed FROM entries('lacking');
CALL expire('lacking', 'history_retention');
SELECT op, key, changed FROM entries('lacking');
