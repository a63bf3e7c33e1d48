-- A transform follows the changes to its inputs' schemas, and never stands in their way.
\set SHOW_CONTEXT never
CREATE SCHEMA shop;
CREATE TYPE shop.state AS ENUM ('open', 'paid');
CREATE FUNCTION shop.gross(numeric) RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
CREATE TABLE shop.customer (id int PRIMARY KEY, code text, name text);
CREATE TABLE shop.orders (id int PRIMARY KEY, code text, amount int, state shop.state, note text);
INSERT INTO shop.customer VALUES (1, '10', 'Amara'), (2, '20', 'Bjorn');
INSERT INTO shop.orders VALUES (1, '10', 5, 'paid'), (2, '10', 7, 'open'), (3, '20', 9, 'paid');
CREATE VIEW large AS SELECT id, code FROM shop.orders WHERE id > 1;
SELECT cdc_create_transform(name, query) FROM (VALUES
    ('totals', $$SELECT c.id, c.name, sum(o.amount), shop.gross(sum(o.amount)), string_agg(o.state::text, ',') AS states
                 FROM shop.customer c JOIN shop.orders o USING (code) WHERE o.state = 'paid' GROUP BY c.id$$),
    ('copied', 'SELECT * FROM shop.customer'),
    ('halves', 'SELECT id, amount * 0.5 AS half FROM shop.orders'),
    ('counted', 'SELECT count(*) FROM large')) t (name, query);

-- Applies, and lists what is wrong.
CREATE FUNCTION problems() RETURNS TABLE (name text, problem text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM cdc_apply();
    RETURN QUERY SELECT s.name, s.state FROM cdc.status s WHERE s.state = 'error' ORDER BY 1;
    FOR name IN SELECT s.name FROM cdc.status s WHERE s.kind = 'transform' AND s.state <> 'error' LOOP
        FOR problem IN SELECT v::text FROM cdc_verify(name) v LOOP
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;
SELECT * FROM problems();
UPDATE shop.orders SET amount = 6 WHERE id = 1;
SELECT * FROM problems();

-- A retyped column: the query means what the call would mean now, in the past too.
ALTER TABLE shop.orders ALTER amount TYPE numeric(8, 2) USING amount / 4.0;
SELECT * FROM problems();
SELECT id, sum, pg_typeof(sum), gross FROM totals_history ORDER BY id, valid_from;
SELECT id, half FROM halves_history ORDER BY id, valid_from;

-- The same type with other values.
ALTER TABLE shop.orders ALTER amount TYPE numeric(8, 2) USING amount * 4;
SELECT * FROM problems();
SELECT id, sum FROM totals_history ORDER BY id, valid_from;

-- A view that is redefined is followed, unless it now reads other tables.
CREATE OR REPLACE VIEW large AS SELECT id, code FROM shop.orders WHERE id > 2;
SELECT * FROM problems();
TABLE counted;
CREATE OR REPLACE VIEW large AS SELECT id, code FROM shop.customer;
SELECT * FROM problems();
DROP VIEW large;
CREATE VIEW large AS SELECT id FROM shop.orders;
SELECT * FROM problems();
TABLE counted;
DROP VIEW large;

-- The indexes on the join's columns don't keep those from taking another type.
BEGIN;
ALTER TABLE shop.orders ALTER code TYPE int USING code::int;
ALTER TABLE shop.customer ALTER code TYPE int USING code::int;
COMMIT;
SELECT * FROM problems();
SELECT *, pg_typeof(code) FROM copied ORDER BY 1;

-- New names, and added columns, even one that takes a former name.
ALTER TABLE shop.customer RENAME name TO full_name;
ALTER TABLE shop.customer ADD name text DEFAULT 'other';
ALTER TABLE shop.orders RENAME TO purchase;
ALTER TYPE shop.state RENAME VALUE 'paid' TO 'settled';
ALTER TYPE shop.state RENAME TO stage;
ALTER FUNCTION shop.gross RENAME TO with_tax;
ALTER SCHEMA shop RENAME TO store;
ALTER TYPE store.stage SET SCHEMA public;
UPDATE store.customer SET full_name = 'Ama' WHERE id = 1;
SELECT * FROM problems();
SELECT * FROM copied ORDER BY 1;
SELECT id, name, sum, gross, states FROM totals_history ORDER BY id, valid_from;
SELECT line FROM cdc_explain('copied') line WHERE line ~ 'rename|SELECT';

-- A function that is redefined.
CREATE OR REPLACE FUNCTION store.with_tax(numeric) RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 3';
SELECT * FROM problems();
SELECT id, sum, gross FROM totals ORDER BY 1;

-- Another key, and a table that takes the place of another.
ALTER TABLE store.purchase DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, code);
UPDATE store.purchase SET code = 20 WHERE id = 1;
SELECT * FROM problems();
BEGIN;
CREATE TABLE store.rebuilt (LIKE store.customer INCLUDING ALL);
INSERT INTO store.rebuilt SELECT id, code, upper(full_name) FROM store.customer;
DROP TABLE store.customer;
ALTER TABLE store.rebuilt RENAME TO customer;
COMMIT;
SELECT * FROM problems();
SELECT id, name, sum FROM totals ORDER BY 1;

-- A dropped column stops only the transforms that read it, even if another takes its name.
ALTER TABLE store.purchase DROP note;
ALTER TABLE store.purchase DROP amount, ADD amount int;
SELECT * FROM problems();
SELECT cdc_create_transform('halves', 'SELECT id, code / 2 AS half FROM store.purchase', '{id}', replace => true);
SELECT cdc_drop('totals', drop_data => true);
SELECT * FROM problems();
SELECT * FROM halves ORDER BY 1;

-- A dropped table leaves the rows as they were.
DROP TABLE store.purchase;
SELECT * FROM problems() WHERE name <> 'shop_orders';
SELECT * FROM halves ORDER BY 1;

-- A column that was indexed for its short values may be widened, in a store and in the vault.
CREATE TABLE note (id int PRIMARY KEY, topic varchar(10), size int);
INSERT INTO note VALUES (1, 'short', 1);
SELECT cdc_create_hub('hub_note', 'note'), cdc_create_satellite('sat_note', 'note', 'hub_note');
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_transform('same_topic', 'SELECT a.id, b.id AS other FROM note a JOIN note b USING (topic)', '{id, other}'),
       cdc_create_transform('same_in_vault', 'SELECT a.size, b.size AS other FROM sat_note_current a JOIN sat_note_current b USING (topic)', '{size, other}');
SELECT count(*) > 0 FROM cdc_apply();
ALTER TABLE note ALTER topic TYPE text;
INSERT INTO note SELECT 2, string_agg(md5(n::text), ''), 2 FROM generate_series(1, 200) n;
SELECT count(*) > 0 FROM cdc_apply();
SELECT (SELECT count(*) FROM same_topic) AS pairs, (SELECT count(*) FROM same_in_vault) AS in_vault;
SELECT count(*) AS scans FROM cdc_explain('same_topic') line WHERE line ~ 'no index';
