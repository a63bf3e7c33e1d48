-- The default key and the default stem, and the list of what isn't captured.
\i sql/include/store.sql
CREATE SCHEMA keys
    CREATE TABLE one (a int NOT NULL, b int NOT NULL, c int UNIQUE, UNIQUE (a, b))
    CREATE TABLE two (a int NOT NULL UNIQUE, b int NOT NULL UNIQUE)
    CREATE TABLE nullable (a int UNIQUE)
    CREATE TABLE with_identity (a int NOT NULL UNIQUE, b int GENERATED ALWAYS AS IDENTITY)
    CREATE TABLE doubled (a int NOT NULL, b int NOT NULL)
    CREATE UNIQUE INDEX ON doubled (a, b)
    CREATE UNIQUE INDEX ON doubled (b, a)
    CREATE TABLE with_index (a int NOT NULL, b int NOT NULL UNIQUE)
    CREATE UNIQUE INDEX ON with_index (a)
    CREATE TABLE partial (a int NOT NULL)
    CREATE UNIQUE INDEX ON partial (a) WHERE a > 0
    CREATE TABLE unwanted (a int PRIMARY KEY)
    CREATE TABLE extensions_own (a int PRIMARY KEY);
ALTER EXTENSION plpgsql ADD TABLE keys.extensions_own;
TABLE cdc.uncaptured_tables;
SELECT * FROM cdc_enable_schema('keys', except_tables => '{unwanted}') WHERE skipped IS NOT NULL;
SELECT source_table, key_columns FROM cdc.change_tables ORDER BY 1;
SELECT cdc_disable_table('keys.doubled');
TABLE cdc.uncaptured_tables;

-- A schema for each tenant
CREATE SCHEMA north CREATE TABLE invoice (id int PRIMARY KEY);
CREATE SCHEMA south CREATE TABLE invoice (id int PRIMARY KEY);
INSERT INTO south.invoice VALUES (2);
SELECT cdc_enable_table('north.invoice');
SELECT refusal($$SELECT cdc_enable_table('south.invoice', view_name => 'invoice')$$);
SET client_min_messages = notice;
SELECT cdc_enable_table('south.invoice');
SELECT cdc_enable_table('south.invoice');
SELECT rows_of('ods.invoice_live') AS north, rows_of('ods.south_invoice_live') AS south;
