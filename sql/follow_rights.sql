-- Following gives nobody a right, and cdc.uncaptured_tables shows each role its own concerns.
\i sql/include/store.sql
\i sql/include/following.sql
CREATE ROLE landlord;
CREATE ROLE tenant;
CREATE ROLE analyst;
CREATE ROLE watcher IN ROLE pg_monitor;
CREATE SCHEMA house AUTHORIZATION landlord;
GRANT ALL ON SCHEMA house TO tenant;

SET ROLE tenant;
SELECT refusal($$SELECT cdc_enable_schema('house', follow => true)$$);
SET ROLE landlord;
SELECT * FROM cdc_enable_schema('house', follow => true, role_name => 'analyst');
CREATE TABLE house.rent (id int PRIMARY KEY);
CREATE TABLE house.notes (v text);
SET ROLE tenant;
SELECT refusal($$SELECT cdc_enable_schema('house', follow => false)$$);
SELECT refusal($$SELECT cdc_enable_schema('house', except_tables => '{rent}', role_name => 'analyst')$$);

-- The schema's owner could not open this table to a reader, and so following doesn't.
CREATE TABLE house.diary (id int PRIMARY KEY);
TABLE cdc.uncaptured_tables;
SET ROLE analyst;
TABLE captured;
TABLE cdc.uncaptured_tables;
SELECT schema_name FROM cdc.followed_schemas;
SET ROLE landlord;
TABLE cdc.uncaptured_tables;
SET ROLE watcher;
SELECT count(*) FROM cdc.uncaptured_tables;

-- A superuser could. What is generated belongs to the table's owner, whoever created the table.
RESET ROLE;
SELECT * FROM cdc_enable_schema('house', follow => true, role_name => 'analyst');
BEGIN;
CREATE TABLE house.keys (id int PRIMARY KEY);
ALTER TABLE house.keys OWNER TO tenant;
COMMIT;
SELECT viewowner, has_table_privilege('analyst', 'ods.keys_live', 'SELECT') AS analyst,
       has_table_privilege('landlord', 'ods.keys_live', 'SELECT') AS landlord
FROM pg_views WHERE viewname = 'keys_live';

-- Whoever changes except_tables becomes the follower.
SET ROLE landlord;
SELECT count(*) FROM cdc_enable_schema('house', follow => true, role_name => 'analyst');
SELECT followed_by = 'landlord'::regrole AS by_landlord FROM cdc.followed_schemas;
SELECT count(*) FROM cdc_enable_schema('house', except_tables => '{notes}', role_name => 'analyst');
SELECT followed_by = 'landlord'::regrole AS by_landlord FROM cdc.followed_schemas;

-- A table's owner needs the right to use the task.
RESET ROLE;
CREATE ROLE admin SUPERUSER;
CREATE SCHEMA shed AUTHORIZATION tenant;
SELECT cdc_create_task('private');
SET ROLE admin;
SELECT * FROM cdc_enable_schema('shed', follow => true, task => 'private');
SET ROLE tenant;
CREATE TABLE shed.tool (id int PRIMARY KEY);
TABLE cdc.uncaptured_tables;
RESET ROLE;
GRANT ALL ON SCHEMA private, private_internal TO tenant;
CREATE TABLE shed.paint (id int);
ALTER TABLE shed.paint OWNER TO tenant, ADD PRIMARY KEY (id);
SELECT shape_of('private.paint_live');

DROP ROLE admin;
CREATE TABLE shed.ladder (id int PRIMARY KEY);
SELECT * FROM cdc.uncaptured_tables WHERE source = 'shed.ladder'::regclass;
SELECT cdc_cleanup();
SELECT followed_by FROM cdc.followed_schemas WHERE schema_name = 'shed';
