-- Checks: transforms whose rows are violations.
\i sql/include/store.sql
\i sql/include/models.sql

CREATE TABLE customer (id int PRIMARY KEY);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int);
INSERT INTO customer VALUES (1), (2);
INSERT INTO orders VALUES (1, 1), (2, 2), (3, 2);
CREATE VIEW report AS
SELECT kind, state, substring(detail FROM '\d+ violations?') AS detail, (SELECT problem FROM cdc_health() h WHERE h.name = s.name)
FROM cdc.status s WHERE name = 'dq.orphans';

\set orphans 'SELECT o.id, o.customer_id FROM orders o WHERE NOT EXISTS (SELECT FROM customer c WHERE c.id = o.customer_id)'
SELECT cdc_create_check('dq.orphans', :'orphans');
SELECT cdc_create_check('dq.orphans', :'orphans');
SELECT cdc_create_dimension('dw.dim_order', 'orders'), cdc_create_dimension('dw.dim_orphan', 'dq.orphans');
SELECT test.settled();
TABLE report;

-- Violations are counted and listed, and stop nothing.
DELETE FROM customer WHERE id = 2;
INSERT INTO orders VALUES (4, 9);
SELECT test.settled();
TABLE report;
SELECT (SELECT count(*) FROM dw.dim_order_current) AS orders, (SELECT count(*) FROM dw.dim_orphan_current) AS orphans;

-- Counting them reads no row, and waits for no lock.
BEGIN;
SELECT detail FROM report;
SELECT count(*) FROM pg_locks WHERE relation = 'dq.orphans'::regclass;
COMMIT;

-- The history says when each began and ended.
INSERT INTO customer VALUES (2);
SELECT test.settled();
TABLE report;
SELECT id, valid_from = (SELECT hdr__from_timestamp FROM ods.customer_history WHERE hdr__operation = 'D') AS since_the_delete,
       valid_to = (SELECT hdr__from_timestamp FROM ods.customer_history WHERE hdr__operation = 'I') AS until_the_insert
FROM dq.orphans_history ORDER BY id;

-- The count survives a pause, a rebuild, TRUNCATE and a new definition.
SELECT cdc_pause('dq.orphans');
TABLE report;
SELECT cdc_resume('dq.orphans'), cdc_rebuild('dq.orphans');
TRUNCATE dq.orphans;
SELECT test.settled();
TABLE report;
SELECT cdc_create_check('dq.orphans', 'SELECT id, customer_id FROM orders WHERE customer_id > 1', replace => true);
TABLE report;
DELETE FROM orders WHERE customer_id > 1;
SELECT test.settled();
TABLE report;
SELECT count(*) > 0 FROM cdc_explain('dq.orphans');
