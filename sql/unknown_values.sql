-- A NULL that stands for a value which the store lacks is neither judged by a policy nor written to the source.
\i sql/include/store.sql
CREATE ROLE gap_reader;
CREATE FUNCTION test.last_lsn() RETURNS bigint LANGUAGE sql AS 'SELECT max(lsn) FROM cdc.commits WHERE changes > 0';
CREATE FUNCTION test.seen(relation text) RETURNS text LANGUAGE plpgsql SET role = gap_reader AS $$
DECLARE
    bodies text;
BEGIN
    EXECUTE format('SELECT string_agg(body, %L ORDER BY body) FROM ods.%s', ' ', relation) INTO bodies;
    RETURN bodies;
END $$;

-- A misfit hides its version, but only from a policy that reads its column.
CREATE TABLE m (id int PRIMARY KEY, level text, body text);
INSERT INTO m VALUES (1, 'secret', 'classified'), (2, NULL, 'public');
ALTER TABLE m ENABLE ROW LEVEL SECURITY;
SELECT cdc_enable_table('m', role_name => 'gap_reader');
SELECT clock_timestamp() AS t0 \gset
UPDATE m SET level = '7' WHERE id = 1;
ALTER TABLE m ALTER level TYPE int USING level::int;
CREATE POLICY p ON m USING (level IS NULL);
SELECT seen('m_current') AS current, seen('m_history') AS history, seen('m_changes') AS changes;
SELECT settle('m');
SELECT seen('m_current') AS current, seen('m_live') AS live, seen('m_history') AS history,
       seen('m_live_history') AS live_history, seen(format('m_as_of(%L)', :'t0')) AS as_of;
ALTER POLICY p ON m USING (id = 1);
SELECT seen('m_history');

-- So does the past of a column that is included later. A true NULL counts once a comparison has found it.
CREATE TABLE k (id int PRIMARY KEY, body text, is_hidden boolean);
INSERT INTO k VALUES (1, 'hidden', true), (2, 'plain', NULL), (3, 'gone', true);
ALTER TABLE k ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON k USING (is_hidden IS NOT TRUE);
SELECT cdc_enable_table('k', role_name => 'gap_reader', excluded_columns => '{is_hidden}');
DELETE FROM k WHERE id = 3;
SELECT cdc_alter('k', 'excluded_columns', '{}');
SELECT seen('k_current') AS current, seen('k_history') AS history, seen('k_changes') AS changes;
SELECT cdc_reload('k') IS NOT NULL AS has_compared;
SELECT seen('k_current') !~ 'hidden|gone' IS NOT FALSE AS hides, seen('k_live') AS live;
SELECT settle('k');
INSERT INTO k VALUES (4, 'new', NULL);
SELECT seen('k_current') AS current, seen('k_live') AS live, seen('k_history') AS history,
       seen('k_live_history') AS live_history, seen('k_changes') AS changes;

-- A disabled table follows renames, so a policy never reads another column of the same name.
CREATE TABLE j (id int PRIMARY KEY, tenant int, body text);
INSERT INTO j VALUES (1, 1, 'moved');
ALTER TABLE j ENABLE ROW LEVEL SECURITY;
SELECT cdc_enable_table('j', role_name => 'gap_reader');
SELECT cdc_disable_table('j');
ALTER TABLE j RENAME tenant TO old_tenant;
ALTER TABLE j ADD tenant int DEFAULT 2;
CREATE POLICY p ON j USING (tenant = 1);
SELECT refusal($$SELECT seen('j_history')$$);
DROP POLICY p ON j;
ALTER TABLE j DROP old_tenant;
ALTER TABLE j ADD old_tenant int DEFAULT 2;
CREATE POLICY p ON j USING (old_tenant = 1);
SELECT refusal($$SELECT seen('j_history')$$);
DROP POLICY p ON j;
ALTER TABLE j ADD IF NOT EXISTS body text;
CREATE POLICY p ON j USING (body = 'moved');
SELECT seen('j_history');
DROP POLICY p ON j;
ALTER TABLE j DROP body;
ALTER TABLE j ADD IF NOT EXISTS body text;
CREATE POLICY p ON j USING (body = 'moved');
SELECT split_part(refusal('SET ROLE gap_reader; SELECT count(*) FROM ods.j_history'), E'\n', 1) AS refusal;

-- A restore leaves an unknown value as it is, also in a row that changes its key back.
CREATE TABLE x (id int PRIMARY KEY, v text, s text DEFAULT 'default');
INSERT INTO x VALUES (1, 'a', 'precious'), (2, 'b', 'moved'), (3, 'c', 'lost'), (4, 'd', NULL);
SELECT cdc_enable_table('x', excluded_columns => '{s}');
SELECT clock_timestamp() AS t0 \gset
UPDATE x SET v = 'oops' WHERE id = 1;
SELECT last_lsn() AS before_gap \gset
UPDATE x SET id = 20 WHERE id = 2;
DELETE FROM x WHERE id = 3;
SELECT cdc_alter('x', 'excluded_columns', '{}');
UPDATE x SET s = 'oops' WHERE id = 4;
SELECT last_lsn() AS within_gap \gset
SELECT settle('x');
SELECT last_lsn() AS comparison, clock_timestamp() AS t1 \gset
SELECT cdc_undo(:comparison);
SELECT cdc_undo(:before_gap), cdc_undo(:within_gap);
SELECT rows_of('x');
SELECT cdc_restore('x', :'t0');
SELECT rows_of('x');
UPDATE x SET s = 'oops';
SELECT cdc_restore('x', :'t1');
SELECT rows_of('x');

-- Columns that were added with values of their own are computed, or get their defaults.
CREATE TABLE w (id int PRIMARY KEY, v text UNIQUE, a int);
INSERT INTO w VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3);
SELECT cdc_enable_table('w');
SELECT clock_timestamp() AS t0 \gset
DELETE FROM w WHERE id = 2;
SELECT last_lsn() AS deletion \gset
UPDATE w SET v = 'oops' WHERE id = 1;
UPDATE w SET v = 'a' WHERE id = 3;
ALTER TABLE w ADD g text GENERATED ALWAYS AS (upper(v)) STORED, ADD n int GENERATED ALWAYS AS IDENTITY,
    ADD r float NOT NULL DEFAULT 1 + 0 * random();
ALTER TABLE w ADD b text DEFAULT 'n', ALTER a TYPE bigint;
SELECT settle('w');
BEGIN;
SELECT cdc_undo(:deletion);
SELECT id, v, g, n > 0 AS n, r, b FROM w ORDER BY id;
ROLLBACK;
SELECT cdc_restore('w', :'t0');
SELECT id, v, g, n > 0 AS n, r, b FROM w ORDER BY id;
SELECT cdc_restore('w', :'t0');

-- Nothing is known of the time while a table was disabled.
CREATE TABLE l (id int PRIMARY KEY, v text);
INSERT INTO l VALUES (1, 'a');
SELECT cdc_enable_table('l');
SELECT clock_timestamp() AS t0 \gset
SELECT cdc_disable_table('l');
INSERT INTO l VALUES (2, 'new');
SELECT clock_timestamp() AS t1 \gset
SELECT cdc_enable_table('l');
SELECT split_part(refusal(format('SELECT cdc_restore(%L, %L)', 'l', :'t1')), E'\n', 1);
SELECT cdc_restore('l', clock_timestamp());
SELECT cdc_restore('l', :'t0');

-- An exclusion follows a rename while the table is disabled, and passes to the table's next instance.
CREATE TABLE q (id int PRIMARY KEY, pw text);
INSERT INTO q VALUES (1, 'hush');
SELECT cdc_enable_table('q', excluded_columns => '{pw}');
SELECT cdc_disable_table('q');
ALTER TABLE q RENAME pw TO pw_hash;
SELECT cdc_enable_table('q');
SELECT cdc_disable_table('q');
SELECT cdc_enable_table('q', capture_instance => 'q2', view_name => 'q2');
ALTER TABLE q ADD pw text;
SELECT shape_of('ods.q_history') AS first, shape_of('ods.q2_history') AS second;

-- No delete reaches the earlier instance, so it forgets a key without one.
SELECT cdc_forget('public_q', '{1}');
SELECT count(*) FROM ods.q_history;

-- A transaction of which a key is forgotten can't be undone.
CREATE TABLE f (id text PRIMARY KEY);
INSERT INTO f VALUES ('old');
SELECT cdc_enable_table('f');
UPDATE f SET id = 'new';
SELECT last_lsn() AS renaming \gset
SELECT cdc_forget('f', '{old}');
SELECT replace(refusal(format('SELECT cdc_undo(%s)', :renaming)), :'renaming', 'N');
TABLE f;

-- A key may take another equality only if the keys in its history stay the same keys.
CREATE EXTENSION citext;
CREATE TABLE loose (k text PRIMARY KEY);
CREATE TABLE strict (k citext PRIMARY KEY);
CREATE TABLE plain (k text PRIMARY KEY);
INSERT INTO loose VALUES ('Bo');
INSERT INTO strict VALUES ('Bo');
INSERT INTO plain VALUES ('Bo');
SELECT cdc_enable_table('loose'), cdc_enable_table('strict'), cdc_enable_table('plain');
UPDATE loose SET k = 'bo';
UPDATE strict SET k = 'bo';
SELECT refusal('ALTER TABLE loose ALTER k TYPE citext');
SELECT refusal('ALTER TABLE strict ALTER k TYPE text');
ALTER TABLE plain ALTER k TYPE citext;
SELECT settle('plain');
