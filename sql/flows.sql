-- Flows into tables.
\i sql/include/jobs.sql
CREATE TABLE source (id int, name text, price numeric, doc json);
INSERT INTO source VALUES (1, 'a', 1.005, '{}'), (2, 'b', 2, NULL), (3, 'c', NULL, '[]');
CREATE TABLE item (id bigint PRIMARY KEY, name varchar(5) UNIQUE, price numeric(6, 2), doc json, note text DEFAULT 'new');

-- The four modes. An unchanged row is not rewritten, although its price is rounded and json has no equality.
SELECT cdc_create_flow(mode, 'TABLE source; -- all', 'item', mode => mode) FROM unnest('{append, replace, upsert, sync}'::text[]) mode;
CALL run('append');
TABLE counts;
CALL run('append');
TABLE errors;
CREATE TABLE before AS SELECT id, xmin AS writer FROM item;
UPDATE source SET name = 'B' WHERE id = 2;
UPDATE source SET id = 4, name = 'd' WHERE id = 3;
CALL run('upsert');
TABLE counts;
SELECT i.*, i.xmin = writer AS untouched FROM item i LEFT JOIN before USING (id) ORDER BY id;
INSERT INTO source VALUES (5, 'c');
CALL run('sync');
TABLE counts;
CALL run('sync');
TABLE counts;
CALL run('replace');
TABLE counts;

-- A failure names the row, and leaves the target as it was.
INSERT INTO source VALUES (2, 'again');
CALL run('sync');
UPDATE source SET id = NULL WHERE name = 'again';
CALL run('sync');
UPDATE source SET id = 6, name = 'too long' WHERE name = 'again';
CALL run('replace');
TABLE errors;
SELECT id, name FROM item ORDER BY id;

-- max_deleted
CREATE TABLE many AS SELECT generate_series(1, 101) AS id;
SELECT cdc_create_flow('few', 'SELECT generate_series(1, 50) AS id', 'many', mode => 'sync', key_columns => '{ID}');
CALL run('few');
SELECT cdc_alter('few', 'max_deleted', '0.6');
CALL run('few');
SELECT cdc_alter('few', 'query', 'SELECT 1 AS id WHERE false');
CALL run('few');
TABLE counts;

-- Other keys, positions, and ignored values.
SELECT cdc_create_flow('by_name', $$SELECT 10, 'a' AS label, 7$$, 'item', mode => 'upsert', key_columns => '{label}', match_columns => 'position');
CALL run('by_name');
SELECT id, price FROM item WHERE name = 'a';
SELECT cdc_alter('by_name', 'update_key_columns', 'true');
CALL run('by_name');
SELECT id, price FROM item WHERE name = 'a';
SELECT cdc_create_flow('patch', $$SELECT * FROM (VALUES (10, '?', 'seen'), (2, '9', '?'), (11, '?', '?'), (4, '?', '?'), (5, '1', NULL)) v (id, price, note)$$,
    'item', mode => 'upsert', ignore_value => '?');
CALL run('patch');
TABLE counts;
SELECT id, price, note FROM item ORDER BY id;

-- Identity, generated and partitioned targets, odd names, and a query that reads its own target.
CREATE TABLE "My {t}" ("a%b" int GENERATED ALWAYS AS IDENTITY, twice int GENERATED ALWAYS AS ("a%b" * 2) STORED, "user" text, line int)
PARTITION BY LIST (line);
CREATE TABLE part PARTITION OF "My {t}" DEFAULT;
INSERT INTO "My {t}" ("user", line) VALUES ('it''s', 1);
SELECT cdc_create_flow('odd', 'SELECT "a%b" + 1, "user", line FROM "My {t}"', '"My {t}"', mode => 'replace', match_columns => 'position');
CALL run('odd');
TABLE "My {t}";

-- Rows that refer to each other: a child is repointed before its old parent goes.
CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE, kept text);
INSERT INTO tree VALUES (1, NULL), (2, 1);
UPDATE tree SET kept = 'yes';
SELECT cdc_create_flow('tree', 'VALUES (2, 3), (3, NULL)', 'tree', mode => 'sync', match_columns => 'position');
CALL run('tree');
SELECT * FROM tree ORDER BY id;

-- A template table follows its query, and loses no data unless it is replaced.
CREATE VIEW shape AS
SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) AS columns,
       (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = to_regclass('mart.t') AND contype = 'p') AS key
FROM pg_attribute WHERE attrelid = to_regclass('mart.t') AND attnum > 0 AND NOT attisdropped;
SELECT cdc_create_flow('t', $$SELECT 1 AS id, 1.5 AS a, 2 AS b, 'x' AS c, NULL AS d$$, 'mart.t', mode => 'upsert', key_columns => '{id}');
SELECT *, (SELECT count(*) FROM mart.t) FROM shape;
CALL run('t');
SELECT cdc_alter('t', 'query', 'SELECT 2 AS id, 3 AS a, 2.5 AS b, true AS e');
TABLE shape;
CALL run('t');
SELECT * FROM mart.t ORDER BY id;
SELECT cdc_alter('t', 'mode', 'replace'), cdc_alter('t', 'query', $$SELECT 3 AS id, date '2024-01-01' AS a$$);
SELECT *, (SELECT count(*) FROM mart.t) FROM shape;
CALL run('t');
SELECT * FROM shape, mart.t;
SELECT cdc_import_table('mart.t');
SELECT cdc_import_table('mart.t');
SELECT cdc_alter('t', 'query', 'SELECT 3 AS id, 1 AS z');
SELECT cdc_create_flow('all', 'SELECT * FROM many', 'copy');
ALTER TABLE many ADD more text;
CALL run('all');
TABLE copy;
SELECT cdc_drop('all');
SELECT cdc_drop('all', cascade => true, drop_data => true), cdc_drop('t', cascade => true, drop_data => true);
SELECT to_regclass('copy') AS template, to_regclass('mart.t') AS imported;

-- A wrong flow is refused, and leaves nothing behind.
SELECT cdc_create_flow('sync', 'TABLE source; -- all', 'item', mode => 'sync');
SELECT cdc_create_flow('f', 'SELECT nope FROM source', 'fresh');
SELECT outcome(format('SELECT cdc_create_flow(%s)', arguments)) FROM unnest(ARRAY[
    $$'sync', 'TABLE item', 'item'$$, $$'f', NULL, 'item'$$, $$'f', 'TABLE source'$$, $$'f', 'TABLE source', 'item', '/f'$$,
    $$'f', 'DELETE FROM source RETURNING *', 'item'$$, $$'f', 'SELECT 1; SELECT 2', 'item'$$, $$'f', 'SELECT', 'item'$$,
    $$'f', 'SELECT name AS id FROM source', 'item'$$, $$'f', 'SELECT 1 AS nope', 'item'$$, $$'f', 'SELECT 1 AS id, 2 AS id', 'item'$$,
    $$'f', 'SELECT 1, 2', 'many', match_columns => 'order'$$, $$'f', 'SELECT 1, 2, 3', 'many', match_columns => 'position'$$,
    $$'f', 'SELECT 1', 'fresh'$$, $$'f', 'TABLE source', 'fresh', mode => 'sync'$$, $$'f', 'TABLE source', 'fresh', mode => 'merge'$$,
    $$'f', 'SELECT name FROM source', 'item', mode => 'upsert'$$, $$'f', 'TABLE source', 'item', max_errors => 1$$,
    $$'f', 'TABLE source', 'item', update_key_columns => true$$, $$'f', 'TABLE source', 'item', max_deleted => 2$$,
    $$'f', 'TABLE source', 'item', max_deleted => 1$$, $$'f', 'TABLE source', target_file => '/f', allow_publication => true$$,
    $$'f', 'TABLE source', 'item', key_columns => '{id}', update_key_columns => true$$,
    $$'f', 'TABLE shape', 'shape'$$, $$'f', 'TABLE source', 'a.b.c'$$]) arguments;
SELECT cdc_alter('sync', 'colour', 'red');
SELECT count(*), to_regclass('fresh') FROM cdc.objects WHERE name = 'f';

-- Each mode fires the target's triggers, those of statements too.
CREATE TABLE watched (id int PRIMARY KEY, v int);
CREATE TABLE fired (n int GENERATED ALWAYS AS IDENTITY, event text);
CREATE FUNCTION note_firing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fired (event) VALUES (TG_LEVEL || ' ' || TG_OP);
    RETURN NULL;
END $$;
CREATE TRIGGER each_row AFTER INSERT OR UPDATE OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION note_firing();
CREATE TRIGGER each_statement AFTER INSERT OR UPDATE OR DELETE ON watched EXECUTE FUNCTION note_firing();
SELECT cdc_create_flow('watched ' || mode, query, 'watched', mode => mode) FROM (VALUES
    ('append', 'SELECT 1 AS id, 1 AS v'), ('upsert', 'SELECT 1 AS id, 2 AS v'), ('sync', 'SELECT 2 AS id, 1 AS v'),
    ('replace', 'SELECT 3 AS id, 1 AS v')) f (mode, query);
SELECT cdc_create_job('watched', '{watched append, watched upsert, watched sync, watched replace}');
CALL cdc_run_job('watched');
SELECT event, count(*) FROM fired GROUP BY 1 ORDER BY 1;
