-- A vault and a star through changes to their sources' columns, redefinition and forgetting, all as a plain role.
\i sql/include/store.sql
\i sql/include/models.sql
CREATE ROLE keeper;
GRANT CREATE ON DATABASE :"DBNAME" TO keeper;
GRANT CREATE ON SCHEMA public TO keeper;
SET ROLE keeper;
CREATE TABLE city (id int PRIMARY KEY, name text, note text);
CREATE TABLE customer (id int PRIMARY KEY, name text, city_id int, boss int, note text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, day date, total int, note text);
INSERT INTO city VALUES (1, 'Oslo'), (2, 'Lima');
INSERT INTO customer VALUES (1, 'Ann', 1, NULL), (2, 'Bo', 1, 1), (777000001, 'Secret', 2, 1);
INSERT INTO orders VALUES (10, 1, '2020-01-01', 5), (20, 2, '2020-01-02', 6), (777000002, 777000001, '2020-01-02', 777000003), (30, NULL, NULL, 7);

CREATE TABLE calls (n serial, model text, call text);
INSERT INTO calls (model, call) VALUES
    ('dv.hub_customer', $$hub(%L, 'customer', key_style => 'sequence'$$),
    ('dv.hub_order', $$hub(%L, 'orders', key_style => 'sequence'$$),
    ('dv.link_placed', $$link(%L, 'orders', '{dv.hub_order(id), dv.hub_customer(customer_id)}', driving_key => 'order'$$),
    ('dv.link_reports', $$link(%L, 'customer', '{dv.hub_customer(id), dv.hub_customer(boss) AS boss}'$$),
    ('dv.sat_customer', $$satellite(%L, 'customer', 'dv.hub_customer', '{name}'$$),
    ('dv.sat_placed', $$satellite(%L, 'orders', 'dv.link_placed', '{total}'$$),
    ('dv.pit_customer', $$pit(%L, 'dv.hub_customer', every => '100 years'$$),
    ('dv.bridge', $$bridge(%L, '{dv.hub_customer, dv.link_placed, dv.hub_order}', every => '100 years'$$),
    ('dw.dim_date', $$date_dimension(%L, '2020-01-01', '2020-01-01'$$),
    ('dw.dim_customer', $$dimension(%L, 'customer', attributes => '{customer.name AS name, city.name AS city}', lookups => '{city ON city.id = city_id}'$$),
    ('dw.dim_staff', $$hierarchy(%L, 'customer', 'id', 'boss', label => 'name'$$),
    ('dw.dim_vaulted', $$dimension(%L, 'dv.sat_customer'$$),
    ('dw.fact_order', $$fact(%L, 'orders', '{dw.dim_customer(customer_id), dw.dim_staff(customer_id), dw.dim_date(day)}', '{total}'$$),
    ('dw.fact_vaulted', $$fact(%L, 'dv.sat_placed', '{dw.dim_vaulted(customer_id)}', '{total}', aggregate => true$$);
CREATE FUNCTION declare(which text, more text DEFAULT '') RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT string_agg(format('SELECT cdc_create_' || call || '%s)', model, more), ';' ORDER BY n) FROM calls WHERE model ~ which);
END $$;
CREATE FUNCTION contents() RETURNS TABLE (relation regclass, line text) LANGUAGE sql AS $$
    SELECT oid, unnest(rows_of(oid::regclass::text)) FROM pg_class
    WHERE relnamespace::regnamespace::text IN ('dv', 'dw') AND relkind = 'r' $$;
CREATE FUNCTION failing() RETURNS TABLE (name text, last_error text) LANGUAGE sql SET client_min_messages = error AS $$
    SELECT FROM cdc_apply();
    SELECT name, last_error FROM cdc.status WHERE state <> 'streaming' ORDER BY name COLLATE "C" $$;

SELECT declare('');
SELECT settled();
UPDATE city SET name = 'Christiania' WHERE id = 1;
UPDATE customer SET name = name || '!';
UPDATE orders SET customer_id = 1, total = 8 WHERE id = 20;
SELECT settled();
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace::regnamespace::text IN ('dv', 'dw');

-- Replacing or rebuilding any of them changes nothing, with their sources' history or without.
CREATE TABLE before AS SELECT * FROM contents();
CREATE VIEW changed AS (SELECT * FROM contents() EXCEPT ALL TABLE before) UNION ALL (TABLE before EXCEPT ALL SELECT * FROM contents());
SELECT declare('', ', replace => true');
SELECT settled();
SELECT sum(cdc_rebuild(model)) FROM calls;
TABLE changed;
SELECT expire_history();
SELECT declare('', ', replace => true');
SELECT settled();
SELECT sum(cdc_rebuild(model)) FROM calls;
TABLE changed;

-- A new attribute is known only as far back as history goes.
SELECT cdc_create_satellite('dv.sat_customer', 'customer', 'dv.hub_customer', '{name, boss}', replace => true);
SELECT settled();
SELECT name, boss FROM dv.sat_customer_history JOIN dv.hub_customer USING (customer_key) WHERE id = 2 ORDER BY valid_from;
SELECT declare('sat_customer', ', replace => true');
SELECT settled();
TABLE changed;

-- Forgetting leaves no trace of a customer and an order, also of what is older than the retained history.
DELETE FROM orders WHERE id = 777000002;
DELETE FROM customer WHERE id = 777000001;
SELECT settled();
SELECT count(DISTINCT relation) FROM contents() WHERE line ~ '77700000|Secret';
SELECT cdc_forget('orders', '{777000002}') > 0, cdc_forget('customer', '{777000001}') > 0;
SELECT * FROM contents() WHERE line ~ '77700000|Secret';
SELECT settled();
SELECT count(*) AS orphans FROM dv.sat_customer WHERE customer_key NOT IN (SELECT customer_key FROM dv.hub_customer);

-- While another row's history has the key, the hub keeps it, and the star has an inferred member.
INSERT INTO customer VALUES (4, 'Secret', 2, 1);
INSERT INTO orders VALUES (40, 4, '2020-01-01', 9);
DELETE FROM customer WHERE id = 4;
SELECT settled();
SELECT cdc_forget('customer', '{4}') > 0;
SELECT * FROM contents() WHERE line ~ 'Secret';
SELECT settled();
SELECT (SELECT record_source FROM dv.hub_customer WHERE id = 4),
       (SELECT record_status FROM dw.fact_order f JOIN dw.dim_customer USING (customer_key) WHERE f.id = 40);

-- Keys become text, and a measure gets decimals.
ALTER TABLE customer ALTER id TYPE text, ALTER boss TYPE text;
ALTER TABLE orders ALTER customer_id TYPE text, ALTER total TYPE numeric;
INSERT INTO customer VALUES ('x5', 'Ed', 2, '2');
INSERT INTO orders VALUES (50, 'x5', '2020-01-01', 1.5);
SELECT settled();
SELECT customer_key, id FROM dv.hub_customer ORDER BY 1;
SELECT f.id, name, path, total FROM dw.fact_order f JOIN dw.dim_customer USING (customer_key) JOIN dw.dim_staff USING (staff_key) ORDER BY 1;
SELECT id, version, total FROM dw.fact_vaulted JOIN dw.dim_vaulted USING (vaulted_key) ORDER BY 1, 2;

-- Dropping a column stops the models that use it, and no others.
ALTER TABLE city DROP note;
ALTER TABLE customer DROP note;
ALTER TABLE orders DROP note;
SELECT * FROM failing();
ALTER TABLE city DROP name;
ALTER TABLE orders DROP total;
SELECT * FROM failing();
SELECT cdc_create_dimension('dw.dim_customer', 'customer', attributes => '{name}', replace => true);
SELECT cdc_drop('dv.sat_placed', cascade => true), cdc_drop('dw.fact_order');
SELECT settled();
ALTER TABLE orders DROP customer_id;
INSERT INTO customer VALUES ('x6');
SELECT * FROM failing();
SELECT cdc_drop('dv.link_placed', cascade => true);
SELECT settled();
SELECT customer_key, id FROM dv.hub_customer ORDER BY 1;
