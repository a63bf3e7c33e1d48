-- A transform as an object: declaring, scheduling, replacing and dropping it, and what other calls and DDL make of it.
\i sql/include/store.sql
\i sql/include/models.sql

CREATE TABLE customer (id int PRIMARY KEY, name text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, amount int);
INSERT INTO customer VALUES (1, 'Amara'), (2, 'Bjorn');
INSERT INTO orders VALUES (1, 1, 10), (2, 1, 20), (3, 2, 5);
\set totals 'SELECT customer_id, count(*) AS orders, sum(amount) AS total FROM orders GROUP BY customer_id'

-- A refused call leaves nothing: no object, no schema and no captured input.
SELECT test.refusal(format('SELECT cdc_create_transform(%L, %L)', name, query)) FROM (VALUES
    ('dw.t', NULL), (NULL, :'totals'), ('dw.t', 'SELECT nothing FROM orders'), ('cdc.t', :'totals'), ('public.customer', :'totals'),
    ('dw.t', 'SELECT id FROM orders ORDER BY amount LIMIT 2'),
    ('dw.t', 'SELECT id, 1 / 0 AS never FROM orders'), ('dw.t', 'SELECT id, amount AS valid_from FROM orders')) v (name, query);
SELECT count(*), to_regnamespace('dw') FROM cdc.status;
SET client_min_messages = error;
CREATE PUBLICATION everything FOR ALL TABLES;
SET client_min_messages = warning;
SELECT cdc_create_transform('dw.totals', :'totals');
DROP PUBLICATION everything;

-- One apply takes a chain that was declared in one transaction to one LSN.
BEGIN;
SELECT cdc_create_transform('dw.totals', :'totals');
SELECT cdc_create_transform('dw.tiers', $$
    SELECT c.id, c.name, t.total, t.total >= 30 AS is_gold FROM customer c JOIN dw.totals t ON t.customer_id = c.id$$, '{id}');
SELECT cdc_create_dimension('dw.dim_tier', 'dw.tiers', attributes => '{name, is_gold}');
SELECT cdc_create_fact('dw.fact_value', 'dw.tiers', '{dw.dim_tier(id)}', measures => '{total}');
SELECT cdc_create_cube('dw.value', 'dw.fact_value');
COMMIT;
SELECT name, kind, mode FROM cdc_apply() WHERE kind <> 'table';
SELECT name, kind, source, state, pending_changes, applied_lsn = cdc_get_max_lsn() AS is_current FROM cdc.status;
INSERT INTO orders VALUES (4, 2, 40);
SELECT name, pending_changes FROM cdc.status;
SELECT array_agg(name), count(DISTINCT lsn) AS lsns FROM cdc_apply('dw.value');
SELECT id, is_gold FROM dw.dim_tier WHERE id = 2 ORDER BY start_date;
SELECT value FROM cdc_query_cube('dw.value', '{}', '{total}');
SELECT customer_id, total, valid_to = 'infinity' AS is_open FROM dw.totals_history ORDER BY customer_id, valid_from;
SELECT test.settled();

-- A change that the transform's result doesn't show gives its readers no work, and an idle apply writes nothing.
UPDATE orders SET id = 5 WHERE id = 4;
SELECT name FROM cdc_apply();
SELECT count(*) FROM cdc.status WHERE applied_lsn <> cdc_get_max_lsn();
BEGIN;
SELECT count(*) FROM cdc_apply();
SELECT pg_current_xact_id_if_assigned();
COMMIT;

-- Readers wait for a paused transform, even with their other inputs, and cleanup keeps what it has yet to read.
SELECT cdc_pause('dw.totals'::regclass::text), cdc_alter('orders', 'retention', '0');
INSERT INTO orders VALUES (6, 1, 1);
UPDATE customer SET name = 'Amara O.' WHERE id = 1;
SELECT name FROM cdc_apply();
SELECT cdc_cleanup() > 0;
SELECT name, state, pending_changes, replace(detail, 'no worker: pg_cdc.background is off', '') AS detail FROM cdc.status;
SELECT cdc_resume('dw.totals'), test.settled();
SELECT name, total FROM dw.tiers_history WHERE id = 1 ORDER BY valid_from;

-- Users see one object.
SELECT DISTINCT name FROM cdc.storage WHERE name ~ 'totals';
SELECT part FROM cdc.storage WHERE name = 'dw.totals' AND part IN ('rows', 'history', 'changes', 'current') ORDER BY 1;
SELECT count(*) FILTER (WHERE line ~ 'totals') AS nodes, count(*) FILTER (WHERE line ~ '-->') AS edges
FROM string_to_table(cdc_graph(), E'\n') line;
SELECT count(*) > 0 FROM cdc_explain('dw.totals');
SELECT test.refusal(format('SELECT %s', call)) FROM unnest(ARRAY[
    $$cdc_explain('orders')$$, $$cdc_disable_table('dw.totals')$$, $$cdc_reload('dw.totals')$$, $$cdc_restore('dw.totals', now())$$,
    $$cdc_import_history('dw.totals', 'orders')$$, $$cdc_forget('dw.totals', '{1}')$$, $$cdc_enable_table('dw.totals')$$,
    $$cdc_alter('dw.totals', 'excluded_columns', '{total}')$$, $$cdc_drop('dw.totals')$$, $$cdc_drop('orders')$$]) call;
BEGIN;
SELECT source, skipped FROM cdc_enable_schema('dw') WHERE source::text ~ 'totals';
ROLLBACK;
INSERT INTO orders VALUES (7, 1, 100);
SELECT test.settled();
SELECT cdc_undo(cdc_get_max_lsn());
SELECT test.settled();
TABLE dw.totals ORDER BY 1;

-- The same call does nothing, another is refused, and so is a cycle.
SELECT cdc_create_transform('dw.totals', :'totals');
SELECT count(*) FROM cdc_apply();
SELECT cdc_create_transform('dw.totals', :'totals', history => false);
SELECT cdc_create_transform('dw.totals', replace(:'totals', 'sum', 'max'));
SELECT cdc_create_check('dw.totals', :'totals');
SELECT cdc_create_transform('dw.totals', 'SELECT id AS customer_id, total FROM dw.tiers', replace => true);
SELECT cdc_create_transform('dw.totals', :'totals', history => false, replace => true);

-- Replacing keeps what users have built, and the readers follow in the same transaction.
CREATE INDEX by_total ON dw.totals (total);
CREATE VIEW best AS SELECT customer_id FROM dw.totals WHERE total > 40;
CREATE VIEW ever AS SELECT customer_id, valid_from FROM dw.totals_history;
GRANT SELECT ON dw.totals, dw.totals_history TO PUBLIC;
SELECT cdc_create_transform('dw.totals', $$
    SELECT customer_id, sum(amount * 2) AS total, max(amount) AS largest FROM orders GROUP BY customer_id$$, replace => true);
SELECT test.shape_of('dw.totals'), to_regclass('dw.by_total'), has_table_privilege('public', 'dw.totals_history', 'SELECT');
SELECT (SELECT count(*) FROM best) AS best, (SELECT count(*) > 2 FROM ever) AS has_past, (SELECT value FROM cdc_query_cube('dw.value', '{}', '{total}'));
SELECT test.settled();
\set retyped 'SELECT customer_id, sum(amount * 1.5) AS total FROM orders GROUP BY customer_id'
SELECT cdc_create_transform('dw.totals', :'retyped', replace => true);
DROP VIEW best, ever;
SELECT cdc_create_transform('dw.totals', :'retyped', replace => true);
SELECT test.settled();
TABLE dw.tiers ORDER BY id;

-- A definition that reads something new is filled by the next apply, once that input has come as far as the readers.
SELECT cdc_pause('customer');
UPDATE customer SET name = 'Bjorn L.' WHERE id = 2;
SELECT cdc_create_dimension('dw.dim_total', 'dw.totals');
UPDATE orders SET amount = 41 WHERE id = 5;
SELECT count(*) FROM cdc_apply();
SELECT cdc_create_transform('dw.totals', $$
    SELECT customer_id, sum(amount * 1.5) AS total FROM orders
    WHERE customer_id NOT IN (SELECT id FROM customer WHERE name = 'Bjorn L.') GROUP BY customer_id$$, replace => true);
SELECT count(*) FROM cdc_apply();
SELECT cdc_resume('customer'), test.settled();
SELECT customer_id FROM dw.dim_total_current;
SELECT cdc_drop('dw.dim_total', drop_data => true), cdc_create_transform('dw.totals', :'retyped', replace => true), test.settled();

-- The key, the history and `every` can change.
SELECT cdc_create_transform('dw.t', 'SELECT id, amount FROM orders', history => false), test.settled();
SELECT to_regclass('dw.t_history'), test.refusal($$SELECT cdc_create_dimension('dw.dim_t', 'dw.t')$$);
SELECT cdc_create_transform('dw.t', 'SELECT DISTINCT amount > 9 AS is_large FROM orders', replace => true), test.settled();
SELECT is_large FROM dw.t_history ORDER BY 1;
SELECT cdc_create_transform('dw.t', 'SELECT count(*) FROM orders', replace => true), test.settled();
SELECT count FROM dw.t_history ORDER BY valid_from;
SELECT cdc_create_transform('dw.t', 'SELECT id FROM orders ORDER BY amount DESC LIMIT 1', '{id}', every => '1 second', replace => true);
SELECT cdc_create_dimension('dw.dim_t', 'dw.t');
SELECT * FROM cdc_explain('dw.t');

-- An instant comes although nothing commits.
INSERT INTO orders VALUES (8, 2, 1000);
SELECT test.settled(), pg_sleep(1.05);
SELECT test.settled();
SELECT (SELECT id FROM dw.t), (SELECT id FROM dw.dim_t_current);
SELECT cdc_drop('dw.dim_t', drop_data => true);
SELECT cdc_create_transform('dw.t', 'SELECT id FROM orders', history => false, replace => true), test.settled();
SELECT to_regclass('dw.t_history'), to_regproc('dw.t_as_of'), cdc_drop('dw.t', drop_data => true);

-- What a drop has left out of sight doesn't keep the name from being used again.
SELECT cdc_create_transform('dw.t', 'SELECT id FROM orders'), cdc_drop('dw.t');
DROP TABLE dw.t;
DROP VIEW dw.t_history;
SELECT cdc_create_transform('dw.t', 'SELECT id FROM orders'), cdc_drop('dw.t', drop_data => true);

-- Rebuilding and TRUNCATE.
UPDATE dw.totals SET total = 0 WHERE customer_id = 1;
SELECT count(*) > 0 FROM cdc_verify('dw.totals');
DROP VIEW dw.totals_history CASCADE;
SELECT cdc_rebuild('dw.totals'), test.settled();
TRUNCATE dw.totals;
SELECT state FROM cdc.status WHERE name = 'dw.totals';
SELECT test.settled();
SELECT count(*) FROM dw.totals;

-- Its history outlives that of its inputs, and has a retention of its own.
SELECT count(*) AS versions FROM dw.totals_history \gset
SELECT test.expire_history();
SELECT cdc_rebuild('dw.totals');
SELECT count(*) = :versions AS is_whole FROM dw.totals_history;
SELECT cdc_create_transform('dw.totals', 'SELECT sum(amount) AS total FROM orders', replace => true);
SELECT cdc_alter('dw.totals', 'history_retention', '0'), cdc_cleanup() > 0;
SELECT count(*), test.settled() FROM dw.totals_history;

-- DDL on the table.
SELECT test.refusal('ALTER TABLE dw.totals ' || action) FROM unnest(ARRAY[
    'DROP total', 'RENAME total TO sum', 'ALTER total TYPE text', 'SET UNLOGGED']) action;
DROP TABLE ods_internal.dw_totals__changes;
CREATE SCHEMA mart;
ALTER TABLE dw.totals ADD note text DEFAULT 'mine';
ALTER TABLE dw.totals RENAME TO sums;
ALTER TABLE dw.sums SET SCHEMA mart;
INSERT INTO orders VALUES (9, 3, 2);
SELECT name FROM cdc_apply('mart.sums');
SELECT test.settled();
TABLE mart.sums ORDER BY 1;
SELECT * FROM dw.totals_as_of(now()) ORDER BY 1;

-- Dropping.
BEGIN;
SELECT cdc_drop('dw.totals', cascade => true);
SELECT (SELECT count(*) FROM mart.sums) AS rows, (SELECT count(*) FROM dw.totals_history) AS versions,
       (SELECT array_agg(name) FROM cdc.objects WHERE kind <> 'task') AS objects;
ROLLBACK;
BEGIN;
DROP TABLE orders;
SELECT name, state FROM cdc.status WHERE kind = 'transform';
ROLLBACK;
DROP TABLE mart.sums;
SELECT count(*) FROM cdc_apply();
SELECT name, state FROM cdc.status WHERE kind = 'transform';
DROP SCHEMA dw CASCADE;
SELECT name FROM cdc.objects WHERE kind <> 'task' ORDER BY 1;
SELECT oid::regclass FROM pg_class WHERE relname ~ 'totals|tiers';
