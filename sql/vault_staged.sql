-- Staged rows with their own load dates: late rows, what is built on the vault, forgetting and bad input.
\i sql/include/store.sql
\i sql/include/models.sql
SET TimeZone = 'UTC';
SET DateStyle = ISO;
SET client_min_messages = warning;
CREATE TABLE stage (n int PRIMARY KEY, code text, shop int, name text, note text, loaded date, file text);
INSERT INTO stage VALUES (1, 'c1', 1, 'Ann', 'one', '2020-01-10', 'f1'), (2, 'c1', 1, 'Ann', 'two', '2020-03-10', 'f3');
SELECT cdc_create_hub('dv.hub_customer', 'stage', '{code}', hash_profile => 'automatedv_sha256', load_date => 'loaded', record_source_column => 'file'),
       cdc_create_hub('dv.hub_shop', 'stage', '{shop}', hash_profile => 'automatedv_sha256', load_date => 'loaded', record_source => 'file'),
       cdc_create_link('dv.link_at', 'stage', '{dv.hub_customer(code), dv.hub_shop(shop)}', driving_key => 'customer', load_date => 'loaded'),
       cdc_create_satellite('dv.sat', 'stage', 'dv.hub_customer', unhashed_attributes => '{note, shop}', record_source_column => 'file');
SELECT cdc_create_pit('dv.pit', 'dv.hub_customer', every => '1 month'),
       cdc_create_bridge('dv.bridge', '{dv.hub_customer, dv.link_at, dv.hub_shop}', every => '1 month'),
       cdc_create_dimension('dw.dim_customer', 'dv.sat', attributes => '{name}'),
       cdc_create_fact('dw.fact_at', 'dv.link_at', '{dw.dim_customer(customer_code)}'),
       cdc_create_transform('dw.names', 'SELECT name, count(*) FROM dv.sat_current GROUP BY 1');
CREATE VIEW sat AS SELECT load_date::date, record_source, name, note FROM dv.sat_history ORDER BY 1;
CREATE VIEW snapshots AS
SELECT snapshot_date::date, sat_load_date::date, shop
FROM dv.pit LEFT JOIN dv.bridge USING (customer_key, snapshot_date) LEFT JOIN dv.hub_shop USING (shop_key)
WHERE snapshot_date < '2020-04-02' ORDER BY 1;
SELECT settled();
TABLE sat;
SELECT customer_key = sha256('C1') AS key, hashdiff = sha256('ANN') AS hashdiff FROM dv.sat_current;
SELECT record_source AS constant FROM dv.hub_shop_current;

-- A late row between two equal ones, after the staged rows and their history have gone.
TRUNCATE stage;
SELECT settled(), expire_history();
INSERT INTO stage VALUES (1, 'c1', 2, 'Bea', 'three', '2020-02-10', 'f2');
SELECT settled();
TABLE sat;
TABLE snapshots;

-- An earlier first row makes the next redundant, and an update corrects its load.
INSERT INTO stage VALUES (2, 'c1', 1, 'Ann', 'four', '2019-12-10', 'f0'), (3, 'c1', 2, 'Cy', 'five', '2020-03-20', 'f4');
SELECT settled();
UPDATE stage SET name = 'Di' WHERE n = 3;
SELECT settled();
TABLE sat;
TABLE snapshots;
SELECT load_date::date, record_source FROM dv.hub_customer_current;
SELECT name, count FROM dw.names;
SELECT name, start_date::date FROM dw.dim_customer WHERE start_date > '-infinity' ORDER BY 2;

-- Forgetting takes a load back, also once its history has expired.
DELETE FROM stage WHERE n = 3;
SELECT settled(), expire_history();
SELECT FROM cdc_forget('stage', '{3}');
SELECT settled();
TABLE sat;

-- Bad data and bad calls.
INSERT INTO stage VALUES (9, 'c9', 1, 'Ed', NULL, NULL, 'f9');
SELECT FROM cdc_apply();
SELECT last_error FROM cdc.status WHERE name = 'dv.sat';
DELETE FROM stage;
SELECT settled();
CREATE TABLE live (code text PRIMARY KEY, shop int);
SELECT refusal(call) FROM unnest(ARRAY[
    $$SELECT cdc_create_hub('dv.hub_bad', 'stage', '{code}', load_date => 'name')$$,
    $$SELECT cdc_create_hub('dv.hub_shop', 'stage', '{shop}', hash_profile => 'automatedv_sha256', replace => true)$$,
    $$SELECT cdc_add_source('dv.link_at', 'live', hubs => '{dv.hub_customer(code), dv.hub_shop(shop)}')$$,
    $$SELECT cdc_create_link('dv.link_bad', 'stage', '{dv.hub_customer(code), dv.hub_shop(shop)}', driving_key => 'shop, shop')$$,
    $$SELECT cdc_create_satellite('dv.sat_bad', 'stage', 'dv.hub_customer', unhashed_attributes => '{note, note}')$$]) call;

-- The same call again changes nothing, and the loads outlast a replacement and a renamed label.
SELECT cdc_create_satellite('dv.sat', 'stage', 'dv.hub_customer', unhashed_attributes => '{note, shop}', record_source_column => 'file');
SELECT cdc_create_satellite('dv.sat', 'stage', 'dv.hub_customer', '{name}', unhashed_attributes => '{note}', replace => true);
SELECT settled();
TABLE sat;
CREATE TYPE color AS ENUM ('red');
CREATE TABLE paint (n int PRIMARY KEY, color color, price int, loaded timestamp);
INSERT INTO paint VALUES (1, 'red', 5, '2020-01-01'), (2, 'red', 5, '2020-01-03');
SELECT cdc_create_hub('dv.hub_color', 'paint', '{color}', load_date => 'loaded', time_zone => 'Asia/Tokyo'),
       cdc_create_satellite('dv.sat_color', 'paint', 'dv.hub_color');
TRUNCATE paint;
SELECT settled(), expire_history();
ALTER TYPE color RENAME VALUE 'red' TO 'ruby';
INSERT INTO paint VALUES (1, 'ruby', 6, '2020-01-02');
SELECT settled();
SELECT color_key = cdc_hash_key('{ruby}') AS key, load_date, price FROM dv.sat_color_history ORDER BY 2;

-- Unhashed attributes and a record source's column need no load date.
SELECT cdc_create_hub('dv.hub_live', 'live'),
       cdc_create_satellite('dv.sat_live', 'live', 'dv.hub_live', '{"shop > 5 AS is_far"}', unhashed_attributes => '{shop}', record_source_column => 'code');
INSERT INTO live VALUES ('a', 1);
UPDATE live SET shop = 2;
UPDATE live SET shop = 7;
SELECT settled();
SELECT record_source, is_far, shop FROM dv.sat_live_history ORDER BY load_date;
