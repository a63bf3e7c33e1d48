-- cdc_definition and cdc_export_definitions: the export rebuilds the warehouse, and changes nothing when it runs again.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;
CREATE SCHEMA app;
CREATE TYPE app.mood AS ENUM ('good', 'bad');
CREATE TABLE app.region (id int PRIMARY KEY, name text);
CREATE TABLE app.customer (id int PRIMARY KEY, name text, "Ci'ty" text, region int, mood app.mood, secret text);
CREATE TABLE app.lead (ref int PRIMARY KEY, score int);
CREATE TABLE app.staff (id int PRIMARY KEY, boss int, name text);
CREATE TABLE app.sale (id int PRIMARY KEY, customer int, seller int, sold_at timestamptz, price numeric, quantity int);
INSERT INTO app.region VALUES (1, 'North');
INSERT INTO app.customer VALUES (1, 'Ann', 'Oslo', 1, 'good', 'x'), (2, 'Bob', 'Rome', 1, 'bad', 'y');
INSERT INTO app.lead VALUES (7, 1), (8, 0);
INSERT INTO app.staff VALUES (1, NULL, 'Eve'), (2, 1, 'Max');
INSERT INTO app.sale VALUES (1, 1, 2, '2024-01-02 12:00Z', 10, 2), (2, 2, 2, '2024-01-03 12:00Z', 5, 1);
CREATE SCHEMA dw;
SET search_path = dw, app, public;
SET TimeZone = 'Europe/Oslo';

\o /dev/null
SELECT cdc_create_task('slow', prefix => 's_', suffixes => '{"live": "_now"}');
SELECT cdc_enable_table('customer', excluded_columns => '{secret}', retention => NULL);
SELECT cdc_enable_table('lead', task => 'slow', capture_instance => 'leads');
SELECT cdc_enable_schema('app', follow => true);
SELECT cdc_create_history_index('sale', '{seller, price}');
SELECT cdc_create_date_dimension('dim_date', '2024-01-01', '2024-01-31', fiscal_year_start => 4);
SELECT cdc_create_dimension('dim_customer', 'customer', open_end => NULL, type1 => '{name}',
    attributes => ARRAY['customer.name', '"Ci''ty"', 'r.name AS region'], filter => $$customer.name <> '$x$\'$$,
    lookups => ARRAY['region AS r ON r.id = customer.region'], column_names => '{"start_date": "\"From\""}');
SELECT cdc_add_levels('dim_customer', 'geo', ARRAY['region', '"Ci''ty"']);
SELECT cdc_create_hierarchy('dim_staff', 'staff', 'id', 'boss', label => 'name');
SELECT cdc_create_fact('fact_sale', 'sale', ARRAY['dim_customer(customer)', 'dim_date(sold_at)', 'dim_staff(seller) AS seller'],
    measures => ARRAY['price * quantity AS amount'], event_time => 'sold_at', filter => $$sold_at > '2024-01-01'$$);
SELECT cdc_create_cube('sales', 'fact_sale', max_aggregates => 2);
SELECT cdc_add_calculated_member('sales', 'measures', 'twice', '["measures"="amount"] * 2');
SELECT cdc_add_calculated_member('sales', 'measures', 'half', '["measures"="amount"] / 2');
SELECT cdc_add_calculated_member('sales', 'measures', 'twice', '["measures"="half"] * 4');
SELECT cdc_create_hub('hub_customer', 'customer', filter => 'id > 0');
SELECT cdc_add_source('hub_customer', 'lead', filter => 'score > 0');
SELECT cdc_create_hub('hub_sale', 'sale');
SELECT cdc_create_link('link_bought', 'sale', ARRAY['hub_sale(id)', 'hub_customer(customer) AS buyer'], driving_key => 'sale');
SELECT cdc_create_satellite('sat_customer', 'customer', 'hub_customer', filter => 'region = 1');
SELECT cdc_create_pit('pit_customer', 'hub_customer');
SELECT cdc_create_bridge('bridge_sale', ARRAY['hub_sale', 'link_bought', 'hub_customer'], every => '1 month');
SELECT cdc_create_transform('totals', 'SELECT customer, sum(price) AS total
FROM sale GROUP BY customer');
SELECT cdc_create_check('bad_mood', $$SELECT id FROM customer WHERE mood = 'bad'$$);
SELECT cdc_create_transform('big_totals', 'SELECT * FROM totals WHERE total > 7');
SELECT cdc_apply('totals');
SELECT cdc_create_consumer('mailer', '{customer, totals}');
SELECT cdc_create_file_format('prices', 'sku text, price numeric', delimiter => ';');
SELECT cdc_create_flow('stage', 'SELECT 1 AS n', target => 'staged');
SELECT cdc_create_flow('load', 'SELECT n FROM staged', target => 'loaded', mode => 'replace');
SELECT cdc_create_configuration('dev', variables => '{"since": "2024"}');
SELECT cdc_create_workflow('both', '{stage, load}');
SELECT cdc_create_job('nightly', '{both, "sql: SELECT 1"}', every => '1 day', starting_at => '2024-01-01 02:00');
SELECT cdc_create_job('by_hand', '{both}', configuration => 'dev');
SELECT cdc_alter('nightly', 'retries', '2'), cdc_alter('ods', 'apply_interval', '5 s'), cdc_alter('totals', 'retention', '1 day');
SELECT cdc_apply();
\o

-- The user's own words stay, unless they depend on the session.
SELECT cdc_definition('dim_customer') || cdc_definition('fact_sale') || cdc_definition('totals');

ALTER TABLE customer RENAME id TO customer_id;
ALTER TABLE customer ADD phone text;
ALTER TABLE sale RENAME price TO unit_price;
ALTER TABLE sale ALTER quantity TYPE bigint;
ALTER TABLE lead RENAME score TO points;
ALTER TABLE staff RENAME boss TO manager;
ALTER TABLE region RENAME TO area;
ALTER TABLE sale RENAME TO sold;
ALTER TYPE mood RENAME VALUE 'bad' TO 'poor';
ALTER TABLE dim_staff RENAME TO dim_people;
SELECT count(*) >= 0 FROM cdc_apply();
SELECT cdc_export_definitions() AS script \gset
SELECT paragraph FROM string_to_table(:'script', E'\n\n') paragraph WHERE paragraph !~ 'calculated_member';

-- The reader's settings make no difference.
SET search_path = pg_catalog;
SET TimeZone = 'Asia/Tokyo';
SELECT public.cdc_export_definitions() = :'script';
RESET search_path;

CREATE VIEW written AS
SELECT md5(string_agg(concat(t, ctid, xmin), ',' ORDER BY t, ctid)) AS stamp
FROM (SELECT 'o' || object_id AS t, ctid, xmin FROM cdc.objects UNION ALL SELECT 'c' || object_id, ctid, xmin FROM cdc.cursors
      UNION ALL SELECT 'd' || object_id, ctid, xmin FROM cdc.dependencies UNION ALL SELECT 'f', ctid, xmin FROM cdc.formulas
      UNION ALL SELECT 's', ctid, xmin FROM cdc.schedules UNION ALL SELECT 'w', ctid, xmin FROM cdc.follows) rows;
CREATE FUNCTION warehouse() RETURNS text LANGUAGE sql AS $$
    SELECT concat((SELECT string_agg(concat(table_name, '.', column_name, ' ', data_type), ',' ORDER BY table_name, column_name)
                   FROM information_schema.columns WHERE table_schema = 'dw' AND table_name !~ '__|_journal'),
                  query_to_xml('SELECT id, amount FROM dw.fact_sale ORDER BY 1', false, false, ''),
                  query_to_xml('SELECT id, name, region FROM dw.dim_customer ORDER BY 1', false, false, ''),
                  query_to_xml('SELECT id FROM dw.hub_customer ORDER BY 1', false, false, ''),
                  query_to_xml('SELECT * FROM dw.big_totals, dw.bad_mood', false, false, ''),
                  query_to_xml('SELECT * FROM cdc.calculated_members ORDER BY member', false, false, ''),
                  query_to_xml($q$SELECT * FROM cdc_query_cube('dw.sales', '{}')$q$, false, false, ''))$$;
SELECT stamp, warehouse() FROM written \gset
\o /dev/null
:script
\o
SELECT stamp = :'stamp' AS nothing_written FROM written;

-- A model or cube whose call is unknown, as one of version 0.1.0, is written from its definition.
BEGIN;
UPDATE cdc.objects SET options = options - 'call' WHERE kind NOT IN ('transform', 'check');
SELECT stamp, cdc_export_definitions() AS derived FROM written \gset
SELECT cdc_definition('dw.fact_sale');
\o /dev/null
:derived
\o
SELECT stamp = :'stamp' AS nothing_written FROM written;
ROLLBACK;

-- On the sources alone, the script makes the same warehouse, whose export is the same text.
\set ECHO none
\o /dev/null
DROP VIEW written;
SELECT cdc_enable_schema('app', follow => false);
SELECT format('SELECT cdc_drop(%L, cascade => true, drop_data => true) FROM cdc.objects WHERE name = %1$L', name)
FROM cdc.objects WHERE kind <> 'table' OR task_id IS NOT NULL ORDER BY object_id DESC \gexec
DROP SCHEMA dw CASCADE;
\o
\set ECHO all
SELECT count(*) FROM cdc.objects;
\o /dev/null
:script
SELECT cdc_apply();
\o
SELECT part, earlier FROM regexp_split_to_table(warehouse(), '[,\n]') part
FULL JOIN regexp_split_to_table(:'warehouse', '[,\n]') earlier ON part = earlier WHERE part IS NULL OR earlier IS NULL;
SELECT warehouse() = :'warehouse' AS same_warehouse, cdc_export_definitions() = :'script' AS same_text;

-- Only an owner reads a definition, and another role's job is made as that role.
CREATE ROLE regress_definer;
SET ROLE regress_definer;
SELECT cdc_definition('dw.fact_sale');
SELECT cdc_definition('app');
SELECT cdc_export_definitions() = '';
SELECT cdc_create_job('theirs', '{"sql: SELECT 1"}');
SELECT cdc_export_definitions();
RESET ROLE;
SELECT replace(cdc_definition('theirs'), quote_ident(current_user) || ';', 'me;');
SELECT cdc_drop('theirs');
DROP ROLE regress_definer;
SELECT cdc_definition('nothing');
SELECT cdc_definition(NULL);
