-- Arguments that could have no effect, and names that mean something else, are pointed out.
\i sql/include/store.sql
\pset tuples_only on
CREATE SCHEMA app CREATE TABLE login (id int PRIMARY KEY, name text, password text) CREATE TABLE visit (id int PRIMARY KEY);

SELECT refusal($$SELECT cdc_enable_table('app.visit', history => false, history_retention => '1 day')$$);
SELECT refusal($$SELECT cdc_enable_schema('app', history => false, history_retention => '1 day')$$);
SELECT cdc_enable_table('app.visit', history => false);
SELECT refusal($$SELECT cdc_alter('app.visit', 'history_retention', '1 day')$$);

-- A table that version 0.1.0 enabled may have both options. Its definition can still be run.
UPDATE cdc.objects SET options = options || '{"history_retention": "1 day"}' WHERE name = 'app_visit';
SELECT cdc_definition('app_visit');
SELECT cdc_enable_table('app.visit', history => false);
SELECT cdc_alter('app.visit', 'history_retention', NULL);

SELECT refusal($$SELECT cdc_enable_schema('app', except_tables => '{vist}')$$);
SELECT * FROM cdc_enable_schema('app', except_tables => '{visit}', excluded_columns => '{password, pasword}');

SELECT refusal($$SELECT cdc_restore('app.login', now(), filter => 'password IS NULL')$$);
SELECT refusal($$SELECT cdc_restore('app.login', now(), filter => 'id')$$);
SELECT refusal($$SELECT cdc_restore('app.login', now(), filter => $f$id = 'one'$f$)$$);

SELECT refusal($$SELECT cdc_apply('ods.login_current')$$);
