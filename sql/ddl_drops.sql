-- No DROP of the application's objects takes history with it, and history blocks none.
\i sql/include/store.sql
\i sql/include/models.sql

-- Each table has a column whose type goes with the object of its name.
CREATE ROLE maker;
CREATE SCHEMA app;
CREATE TABLE app.shape (n int);
CREATE TABLE shape (n int);
CREATE TABLE seen (n int, m int);
CREATE VIEW outline AS SELECT n FROM seen;
CREATE VIEW corner AS SELECT m FROM seen;
CREATE TYPE mood AS ENUM ('ok');
CREATE DOMAIN amount AS int;
CREATE FUNCTION one() RETURNS int IMMUTABLE RETURN 1;
CREATE DOMAIN counted AS int DEFAULT one();
CREATE COLLATION bytewise (locale = 'C');
CREATE EXTENSION hstore;
CREATE TYPE made AS ENUM ('ok');
ALTER TYPE made OWNER TO maker;
CREATE TABLE cases (name text, type text, value text, command text);
INSERT INTO cases VALUES
    ('by_schema', 'app.shape', '(7)', 'DROP SCHEMA app CASCADE'), ('by_table', 'shape[]', '{(7)}', 'DROP TABLE shape CASCADE'),
    ('by_column', 'corner', '(7)', 'ALTER TABLE seen DROP m CASCADE'), ('by_view', 'outline', '(7)', 'DROP TABLE seen CASCADE'),
    ('by_type', 'mood', 'ok', 'DROP TYPE mood CASCADE'), ('by_domain', 'amount[]', '{7}', 'DROP DOMAIN amount CASCADE'),
    ('by_function', 'counted', '7', 'DROP FUNCTION one CASCADE'),
    ('by_collation', 'text COLLATE bytewise', 'a', 'DROP COLLATION bytewise CASCADE'),
    ('by_extension', 'hstore', 'a=>b', 'DROP EXTENSION hstore CASCADE'), ('by_owner', 'made', 'ok', 'DROP OWNED BY maker CASCADE');
\set ECHO none
SELECT format('CREATE TABLE %1$s%4$s (id int PRIMARY KEY, v %2$s); INSERT INTO %1$s%4$s VALUES (1, %3$L);
               SELECT FROM cdc_create_dimension(''dw.%1$s%4$s'', ''%1$s%4$s'')', name, type, value, suffix)
FROM cases, unnest('{"", _gone}'::text[]) suffix \gexec
SELECT FROM cdc_apply();
SELECT format('DROP TABLE %s_gone', name) FROM cases \gexec
SELECT command FROM cases \gexec
\set ECHO all
CREATE FUNCTION value_in(relation text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SELECT v::text FROM %s', relation) INTO result;
    RETURN result;
END $$;
SELECT name, value_in('ods.' || name || '_history') AS history, value_in('dw.' || name || '_current') AS model,
       value_in('ods.' || name || '_gone_as_of(now())') AS of_dropped, value_in('dw.' || name || '_gone_current') AS its_model
FROM cases;
SELECT count(cdc_drop('dw.' || name)) FROM cases;

-- Without CASCADE: once the source is gone, neither the store nor a model is in the way
CREATE TYPE size AS ENUM ('S', 'M');
CREATE TYPE pair AS (a int, b size);
CREATE TABLE stock (id size PRIMARY KEY, above size, p pair);
INSERT INTO stock VALUES ('M', NULL, '(1,M)'), ('S', 'M', '(2,S)');
SELECT cdc_create_hierarchy('dw.dim_size', 'stock', 'id', 'above', filter => $$id <> 'M' OR above IS NULL$$),
       cdc_create_hub('dv.hub_stock', 'stock'), cdc_create_satellite('dv.sat_stock', 'stock', 'dv.hub_stock');
SELECT FROM cdc_apply();
SELECT refusal('DROP TYPE size');
DROP TABLE stock;
ALTER TYPE pair ALTER ATTRIBUTE a TYPE bigint;
DROP TYPE pair, size;
SELECT FROM cdc_apply();
SELECT name, last_error FROM cdc.status WHERE name ~ 'stock|size' AND last_error IS NOT NULL;
SELECT id, above, p FROM dv.sat_stock_current JOIN dv.hub_stock USING (stock_key) ORDER BY id;
SELECT ancestor, descendant FROM dw.dim_size_closure ORDER BY 1, 2;

-- A composite type that loses an attribute leaves the whole values in the history
CREATE TYPE tone AS ENUM ('low');
CREATE TYPE note AS (pitch int, tone tone, beats int);
CREATE TABLE tune (id int PRIMARY KEY, n note);
INSERT INTO tune VALUES (1, '(1,low,4)');
SELECT cdc_enable_table('tune');
DROP TYPE tone CASCADE;
ALTER TYPE note DROP ATTRIBUTE beats;
SELECT state, versions('ods.tune_live_history') FROM cdc.status WHERE name = 'public_tune';

-- A role that owns a dropped table's history goes once another has taken that over
CREATE TABLE kept (id int PRIMARY KEY);
INSERT INTO kept VALUES (1);
ALTER TABLE kept OWNER TO maker;
SELECT cdc_enable_table('kept');
DROP TABLE kept;
SELECT refusal('DROP ROLE maker');
REASSIGN OWNED BY maker TO CURRENT_USER;
DROP OWNED BY maker;
DROP ROLE maker;
SELECT versions('ods.kept_history');
