-- Hubs, links, satellites, PIT and bridge tables.
\i sql/include/store.sql
\i sql/include/models.sql

SELECT cdc_hash_key(parts, 'automatedv') FROM (VALUES ('{1001}'::text[]), ('{" ab ",7}'), ('{ab,NULL,""}'), ('{NULL," "}')) v (parts);
SELECT cdc_hashdiff('{" ab ",7}', 'automatedv') = decode(md5('AB||7'), 'hex') AS given, cdc_hashdiff('{NULL," "}', 'automatedv') = decode(md5('^^||^^'), 'hex') AS empty;
SELECT count(DISTINCT cdc_hash_key(parts)) FROM (VALUES ('{a,b}'::text[]), ('{ab}'), ('{A,b}'), ('{"a ",b}'), ('{a,NULL}'), ('{a,""}'), ('{a}'), ('{a,-}')) v (parts);
SELECT refusal($$SELECT cdc_hash_key('{1}', 'md5')$$);

CREATE TABLE customer (id int PRIMARY KEY, name text, vip boolean);
CREATE TABLE lead (n int PRIMARY KEY, customer text);
CREATE TABLE orders (order_id bigint PRIMARY KEY, customer_id int, total numeric);
CREATE TABLE phone (n serial PRIMARY KEY, customer_id int, kind text, number text);
INSERT INTO customer VALUES (1, 'Ann', false), (2, 'Bo', true);
INSERT INTO orders VALUES (100, 1, 5), (101, NULL, 6), (102, 7, 7);
INSERT INTO phone (customer_id, kind, number) VALUES (1, 'home', '11'), (1, 'work', '12');
SELECT cdc_create_hub('dv.hub_customer', 'customer');
SELECT cdc_create_hub('dv.hub_order', 'orders', key_style => 'sequence', record_source => 'shop');
SELECT cdc_create_link('dv.link_placed', 'orders', ARRAY['dv.hub_order(order_id)', 'dv.hub_customer(customer_id) AS buyer'], driving_key => 'order');
SELECT cdc_create_link('dv.link_any', 'orders', ARRAY['dv.hub_order(order_id)', 'dv.hub_customer(customer_id)']);
SELECT cdc_create_satellite('dv.sat_name', 'customer', 'dv.hub_customer', '{name}');
SELECT cdc_create_satellite('dv.sat_vip', 'customer', 'dv.hub_customer', '{vip}', historized => false);
SELECT cdc_create_satellite('dv.sat_total', 'orders', 'dv.link_placed');
SELECT cdc_create_satellite('dv.sat_phone', 'phone', 'dv.hub_customer(customer_id)', '{kind, number}', multi_active_key => '{kind}');
SELECT settled();
SELECT relname, shape_of(oid) FROM pg_class WHERE relnamespace = 'dv'::regnamespace AND relkind = 'r' ORDER BY 1;
SELECT id, record_source, customer_key = cdc_hash_key(ARRAY[id::text]) AS hashed FROM dv.hub_customer ORDER BY id;
SELECT order_key, order_id, record_source FROM dv.hub_order ORDER BY 1;
SELECT hashdiff = cdc_hashdiff(ARRAY[vip::text]) FROM dv.sat_vip_current;

-- An order moves from customer 1 to 2 and back: two rows, three periods. A NULL points at the ghost.
UPDATE orders SET customer_id = 2 WHERE order_id = 100;
SELECT settled();
UPDATE orders SET customer_id = 1 WHERE order_id = 100;
UPDATE customer SET vip = NOT vip;
SELECT settled();
SELECT (SELECT count(*) FROM dv.link_placed WHERE order_key = 1) AS driven, (SELECT count(*) FROM dv.link_any WHERE order_key = 1) AS plain;
SELECT order_key, id, c.record_source, valid_to = 'infinity' AS open
FROM dv.link_placed_history l JOIN dv.hub_customer c ON customer_key = buyer_key ORDER BY order_key, valid_from;
SELECT (SELECT count(*) FROM dv.sat_name) AS names, (SELECT count(*) FROM dv.sat_vip) AS vips, (SELECT count(*) FROM dv.sat_total) AS totals;

-- A set that is written again in another order adds nothing. A key that returns has its number again.
BEGIN;
DELETE FROM phone;
INSERT INTO phone (customer_id, kind, number) VALUES (1, 'work', '12'), (1, 'home', '11');
COMMIT;
DELETE FROM orders WHERE order_id = 102;
DELETE FROM customer WHERE id = 2;
SELECT settled();
SELECT kind, number FROM dv.sat_phone ORDER BY 1;
SELECT id FROM dv.hub_customer_current;
SELECT name, is_deleted FROM dv.sat_name WHERE customer_key = cdc_hash_key('{2}') ORDER BY load_date;
INSERT INTO orders VALUES (102, 1, 7);
SELECT settled();
SELECT order_key, valid_to = 'infinity' AS open FROM dv.hub_order_history WHERE order_id = 102 ORDER BY valid_from;

-- A second source has the key as text. The earliest sighting wins.
INSERT INTO lead VALUES (1, '1'), (2, 'x9'), (3, NULL);
SELECT cdc_add_source('dv.hub_customer', 'lead', '{customer}');
SELECT cdc_add_source('dv.hub_customer', 'lead', '{customer}');
SELECT cdc_create_hub('dv.hub_customer', 'customer');
SELECT settled();
INSERT INTO customer VALUES (3, 'Cy', false);
INSERT INTO lead VALUES (4, '3');
SELECT settled();
SELECT id, pg_typeof(id), record_source FROM dv.hub_customer ORDER BY id;

-- In the other profile, spellings are one key.
SELECT cdc_create_hub('dv.hub_lead', 'lead', '{customer}', hash_profile => 'automatedv');
SELECT settled();
INSERT INTO lead VALUES (5, ' X9 '), (6, ' ');
DELETE FROM lead WHERE n = 2;
SELECT settled();
SELECT customer, lead_key = decode(md5(upper(customer)), 'hex') AS hashed FROM dv.hub_lead_history ORDER BY 1;

-- Each date of a PIT table finds the satellite's row of then, or the ghost. A bridge has the links of then.
SELECT cdc_create_pit('dv.pit_customer', 'dv.hub_customer', every => '50 ms');
SELECT cdc_create_bridge('dv.bridge', '{dv.hub_customer, dv.link_placed, dv.hub_order}', every => '50 ms');
SELECT settled();
UPDATE customer SET name = 'Anne' WHERE id = 1;
INSERT INTO orders VALUES (103, 8, 1);
SELECT FROM pg_sleep(0.06);
SELECT settled();
SELECT shape_of('dv.pit_customer'), shape_of('dv.bridge');
SELECT count(*) = (SELECT count(*) - 1 FROM dv.hub_customer) * count(DISTINCT snapshot_date) AS complete,
       count(*) FILTER (WHERE s.name IS DISTINCT FROM h.name) AS wrong, bool_or(s.record_source = 'SYSTEM') AS has_ghosts
FROM dv.pit_customer p JOIN dv.sat_name s ON (s.customer_key, s.load_date) = (sat_name_key, sat_name_load_date)
     LEFT JOIN dv.sat_name_history h ON h.customer_key = p.customer_key AND tstzrange(valid_from, valid_to) @> snapshot_date;
SELECT count(*) AS wrong
FROM dv.bridge b FULL JOIN (
    SELECT * FROM (SELECT DISTINCT snapshot_date FROM dv.bridge) d JOIN dv.link_placed_history l ON tstzrange(valid_from, valid_to) @> snapshot_date
    WHERE buyer_key IN (SELECT customer_key FROM dv.hub_customer_history)) w USING (snapshot_date, placed_key, order_key)
WHERE b.customer_key IS DISTINCT FROM w.buyer_key;
SELECT id, order_id FROM dv.bridge_current JOIN dv.hub_customer USING (customer_key) JOIN dv.hub_order USING (order_key) ORDER BY 1, 2;
SELECT cdc_drop('dv.bridge', drop_data => true), cdc_drop('dv.pit_customer', drop_data => true);

-- A star on the vault. Forgetting a customer reaches it.
SELECT cdc_create_dimension('dw.dim_customer', 'dv.sat_name');
SELECT cdc_create_fact('dw.fact_order', 'dv.sat_total', '{dw.dim_customer(buyer_id)}', '{total}', '{order_order_id}');
SELECT settled();
UPDATE customer SET name = 'Annie' WHERE id = 1;
UPDATE orders SET total = 9 WHERE order_id = 100;
SELECT settled();
SELECT id, name, version, record_status FROM dw.dim_customer ORDER BY id, version;
SELECT order_order_id, id, total FROM dw.fact_order JOIN dw.dim_customer USING (customer_key) ORDER BY 1;
SELECT cdc_forget('customer', '{2}') > 0;
SELECT (SELECT count(*) FROM dv.sat_name WHERE name = 'Bo') AS vault, (SELECT count(*) FROM dw.dim_customer WHERE name = 'Bo') AS star,
       (SELECT count(*) FROM ods_internal.dv_sat_name__journal) AS journal, settled();

-- Dropping a source takes its links and satellites along, and leaves the hubs of which it was only an implied input.
SELECT cdc_drop('orders', cascade => true, drop_data => true);
SELECT settled();
SELECT name FROM cdc.status WHERE kind <> 'table' ORDER BY 1;
SELECT id FROM dv.hub_customer ORDER BY 1;

SELECT refusal('SELECT ' || call) FROM unnest(ARRAY[
    $$cdc_create_hub('dv.h', 'customer', key_style => 'serial')$$,
    $$cdc_create_hub('dv.h', 'dv.sat_name')$$,
    $$cdc_create_hub('dv.hub_lead', 'lead', '{customer}', replace => true)$$,
    $$cdc_create_link('dv.l', 'lead', '{dv.hub_customer(customer)}')$$,
    $$cdc_create_link('dv.l', 'lead', ARRAY['dv.hub_customer(customer, n)', 'dv.hub_customer(n) AS other'])$$,
    $$cdc_create_link('dv.l', 'lead', '{dv.hub_customer(customer), dv.hub_customer(n)}')$$,
    $$cdc_create_link('dv.l', 'lead', '{dv.hub_customer(customer), dv.hub_lead(n)}')$$,
    $$cdc_create_link('dv.l', 'lead', '{dv.hub_customer(customer), dv.sat_name(n)}')$$,
    $$cdc_create_link('dv.l', 'lead', '{dv.hub_customer(customer}')$$,
    $$cdc_create_link('dv.l', 'lead', '{dv.hub_customer(customer)}', '{n}', driving_key => 'lead')$$,
    $$cdc_create_satellite('dv.s', 'phone', 'dv.hub_lead')$$,
    $$cdc_add_source('dv.hub_customer', 'phone', '{customer_id, kind}')$$,
    $$cdc_create_pit('dv.p', 'dv.hub_customer', '{dv.sat_vip}')$$,
    $$cdc_create_pit('dv.p', 'dv.hub_customer', every => '0')$$,
    $$cdc_create_satellite('other.sat_name', 'customer', 'dv.hub_customer'), cdc_create_pit('dv.p', 'dv.hub_customer')$$,
    $$cdc_create_bridge('dv.b', '{dv.hub_customer, dv.hub_lead}')$$,
    $$cdc_create_dimension('dw.d', 'dv.sat_vip')$$,
    $$cdc_create_dimension('dw.d', 'dw.dim_customer')$$]) call;

-- A whole schema, with an association, a table that refers to itself, and names that collide.
CREATE SCHEMA app;
CREATE TABLE app.staff (staff_key int PRIMARY KEY, boss_id int REFERENCES app.staff, load_date date);
CREATE TABLE app."Team's" (id int PRIMARY KEY);
CREATE TABLE app.member (staff int REFERENCES app.staff, team int REFERENCES app."Team's", since date, PRIMARY KEY (staff, team));
CREATE TABLE app.keyless (n int);
INSERT INTO app.staff VALUES (1, NULL), (2, 1);
INSERT INTO app."Team's" VALUES (1);
INSERT INTO app.member VALUES (2, 1, '2020-01-01');
SELECT cdc_generate_vault('app', 'raw', dry_run => true);
SELECT to_regnamespace('raw');
SELECT count(*) FROM cdc_generate_vault('app', 'raw');
SELECT settled();
\set ECHO none
SELECT cdc_generate_vault('app', 'raw', dry_run => true) \gexec
\set ECHO all
SELECT since FROM raw.sat_member_current;
