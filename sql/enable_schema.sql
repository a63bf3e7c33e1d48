-- cdc_enable_schema, cdc_enable_db and cdc_disable_db.
\i sql/include/store.sql
SELECT cdc_enable_db(), cdc_enable_db();
CREATE SCHEMA shop
    CREATE TABLE customer (id int PRIMARY KEY, password text, updated_at int)
    CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customer) PARTITION BY RANGE (id)
    CREATE TABLE orders_1 PARTITION OF orders DEFAULT
    CREATE TABLE keyless (v int)
    CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY)
    CREATE VIEW a_view AS SELECT 1;
INSERT INTO shop.customer VALUES (1, 'x', 1);
INSERT INTO shop.orders VALUES (1, 1);
SELECT refusal($$SELECT cdc_enable_schema('nope')$$);
SELECT refusal($$SELECT cdc_enable_schema('shop', initial_load => 'later')$$);

-- Column lists apply where the column exists, and the tables are loaded as of one instant
SELECT * FROM cdc_enable_schema('shop', excluded_columns => '{password}', ignore_changes_to => '{updated_at}');
SELECT shape_of('ods.customer_live') AS customer, shape_of('ods.orders_live') AS orders;
SELECT c.hdr__from_timestamp = o.hdr__from_timestamp AS together FROM ods.customer_current c, ods.orders_current o;

-- A repeat picks up new tables
ALTER TABLE shop.keyless ADD PRIMARY KEY (v);
SELECT * FROM cdc_enable_schema('SHOP', excluded_columns => '{password}', ignore_changes_to => '{updated_at}');
SELECT * FROM cdc_enable_schema('shop') WHERE source = 'shop.customer'::regclass;

SELECT cdc_disable_db();
SELECT name, state FROM cdc.status ORDER BY name;
SELECT count(*) AS triggers FROM pg_trigger WHERE tgfoid = 'cdc.capture'::regproc;
SELECT versions('ods.orders_history');

-- Every option reaches each table.
CREATE SCHEMA mill
    CREATE TABLE grain (id int PRIMARY KEY, code int NOT NULL UNIQUE, weight int, note text)
    CREATE TABLE sack (id int PRIMARY KEY, weight int, note text);
INSERT INTO mill.sack VALUES (1, 50, 'torn');
CREATE ROLE miller;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE loft LOCATION '';
SELECT cdc_create_task('milling');
SELECT * FROM cdc_enable_schema('mill', key_columns => '{code}', captured_columns => '{id, code, weight}', role_name => 'miller',
    tablespace => 'loft', task => 'milling', live_views => false, supports_net_changes => false, retention => '1 day',
    history_retention => '2 days');
SELECT source_table, key_columns, role_name, tablespace, supports_net_changes, retention, history_retention
FROM cdc.change_tables WHERE task = 'milling' ORDER BY 1;
SELECT shape_of('milling.grain_current') AS grain, shape_of('milling.sack_current') AS sack, to_regclass('milling.sack_live') AS live;
CREATE SCHEMA yard CREATE TABLE cart (id int PRIMARY KEY);
SELECT * FROM cdc_enable_schema('yard', history => false, capture => 'compare');
SELECT capture, to_regclass('ods.cart_history') AS history FROM cdc.change_tables WHERE source_table = 'cart';
