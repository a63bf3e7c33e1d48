-- The rows of a model that can't be computed again: those older than the retained history, and those of a dropped link.
\i sql/include/store.sql
\i sql/include/models.sql

-- Forgetting finds the earlier links of a row, and the members that were once below it.
CREATE TABLE orders (id int PRIMARY KEY, customer int, shop int, note text);
CREATE TABLE shop (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, boss int, name text, op text);
INSERT INTO orders VALUES (1, 1, 1, 'secret'), (2, 1, 1, 'plain');
INSERT INTO shop VALUES (1, 'corner');
INSERT INTO staff VALUES (1, NULL, 'top', '-'), (2, 1, 'secret', '+'), (3, 2, 'moves', '-'), (4, 3, 'below', '+'), (5, 2, 'leaves', '+');
SELECT cdc_create_hub('dv.hub_order', 'orders');
SELECT cdc_create_hub('dv.hub_customer', 'orders', '{customer}', key_style => 'sequence');
SELECT cdc_create_link('dv.link_placed', 'orders', '{dv.hub_order(id), dv.hub_customer(customer)}');
SELECT cdc_create_satellite('dv.sat_note', 'orders', 'dv.link_placed', '{note}');
SELECT cdc_create_satellite('dv.sat_orders', 'orders', 'dv.hub_customer', '{note}', multi_active_key => '{id}');
SELECT cdc_create_dimension('dw.dim_placed', 'orders', '{customer, id}', '{note, name}', lookups => '{shop ON shop.id = orders.shop}');
SELECT cdc_create_hierarchy('dw.dim_staff', 'staff', 'id', 'boss', label => 'name', sort_order => 'name', operator => 'op');
SELECT settled();
UPDATE orders SET customer = 2 WHERE id = 1;
UPDATE staff SET boss = 1 WHERE id = 3;
DELETE FROM orders WHERE id = 1;
DELETE FROM staff WHERE id = 5;
DELETE FROM shop;
SELECT settled();
SELECT expire_history();
DELETE FROM staff WHERE id = 2;
SELECT cdc_forget('orders', '{1}') > 0, cdc_forget('staff', '{2}') > 0;
SELECT settled();
SELECT id, customer FROM dv.link_placed_history LEFT JOIN dv.hub_order USING (order_key) JOIN dv.hub_customer USING (customer_key);
SELECT note FROM dv.sat_note_history UNION ALL SELECT note FROM dv.sat_orders_history;
SELECT id, version, level_1, level_2, level_3, level_4, depth, path, signs, sign, cardinality(tree_order) AS sort_keys,
       'secret' = ANY (tree_order) AS is_in_order
FROM dw.dim_staff ORDER BY id, version;

-- It finds the values that were looked up, too.
\set VERBOSITY terse
SELECT cdc_forget('shop', '{1}') > 0;
SELECT id, note, name FROM dw.dim_placed ORDER BY start_date;

-- A hub's old business keys convert to a new type.
CREATE TABLE code (n int PRIMARY KEY, code text);
INSERT INTO code VALUES (1, '11'), (2, '12');
SELECT cdc_create_hub('dv.hub_code', 'code', '{code}');
DELETE FROM code WHERE n = 1;
SELECT settled();
SELECT expire_history();
ALTER TABLE code ALTER code TYPE int USING code::int;
SELECT settled();
SELECT code, pg_typeof(code) FROM dv.hub_code_history ORDER BY 1;

-- A hub keeps what a dropped link brought it, with the numbers, the type and the periods. Those that were open end.
CREATE TABLE person (id int PRIMARY KEY);
CREATE TABLE visit (n int PRIMARY KEY, person text);
INSERT INTO person VALUES (1);
INSERT INTO visit VALUES (1, '1'), (2, '2'), (3, 'x3'), (4, '4');
SELECT cdc_create_hub('dv.hub_person', 'person', key_style => 'sequence');
SELECT cdc_create_link('dv.link_visit', 'visit', '{dv.hub_person(person)}', '{n}');
SELECT cdc_create_link('dv.link_self', 'visit', '{dv.hub_person(n)}', '{person}', filter => 'n = 1');
SELECT settled();
INSERT INTO person VALUES (4);
SELECT settled();
CREATE TABLE test.before AS TABLE dv.hub_person;
DELETE FROM person WHERE id = 4;
SELECT cdc_drop('visit', cascade => true, drop_data => true);
SELECT settled();
INSERT INTO person VALUES (2);
SELECT settled();
SELECT rows_of('dv.hub_person') = rows_of('before') AS is_unchanged, cdc_rebuild('dv.hub_person');
SELECT state FROM cdc.status WHERE name = 'dv.hub_person';
SELECT id, record_source, valid_from = load_date AS is_first, valid_to = 'infinity' AS is_open FROM dv.hub_person_history ORDER BY id, valid_from;

-- Forgetting reaches those rows, and a new definition does without them.
DELETE FROM person WHERE id = 2;
SELECT cdc_forget('person', '{2}') > 0;
SELECT settled();
SELECT id FROM dv.hub_person_history ORDER BY id;
SELECT cdc_create_hub('dv.hub_person', 'person', key_style => 'sequence', replace => true);
SELECT settled();
SELECT id, pg_typeof(id), record_source FROM dv.hub_person_history ORDER BY id;

-- So does a link with what a satellite brought it, and its hubs with it.
CREATE TABLE fee (n int PRIMARY KEY, id int, customer int, amount int);
INSERT INTO fee VALUES (1, 8, 9, 5);
SELECT cdc_create_satellite('dv.sat_fee', 'fee', 'dv.link_placed(id, customer)', '{amount}');
SELECT settled();
SELECT cdc_drop('dv.sat_fee');
SELECT settled();
SELECT id, customer, valid_to = 'infinity' AS is_open
FROM dv.link_placed_history JOIN dv.hub_order USING (order_key) JOIN dv.hub_customer USING (customer_key) ORDER BY id;
