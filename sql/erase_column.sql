-- cdc_purge_column. Every value that is to go has SECRET in it.
\i sql/include/erase.sql
CREATE TABLE person (id int PRIMARY KEY, boss int, name text, pay int);
INSERT INTO person VALUES (1, NULL, 'ann', 987001), (2, 1, 'bob', 987002), (3, 1, 'cy', 987003);
SELECT cdc_enable_table('person');
SELECT settled();
UPDATE person SET name = 'cyril' WHERE id = 3;
ALTER TABLE person ADD tax varchar(20000) DEFAULT 'SECRET default';
ALTER TABLE person RENAME tax TO ssn;
ALTER TABLE person ALTER ssn SET STORAGE EXTERNAL;
UPDATE person SET ssn = 'SECRET' || (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 300) i) WHERE id = 1;
UPDATE person SET name = 'anna' WHERE id = 1;
SELECT settled();
CREATE SCHEMA dw;
CREATE TABLE dw.dim_adopted (id int, name text, ssn text, start_date timestamptz, end_date timestamptz);
\o /dev/null
SELECT cdc_create_dimension('dw.dim_person', 'person', attributes => ARRAY['name', 'left(ssn, 9) AS short', 'ssn'], type3 => '{ssn}');
SELECT cdc_create_dimension('dw.dim_name', 'person', attributes => '{name}');
SELECT cdc_create_dimension('dw.dim_renamed', 'person', attributes => ARRAY['name', 'ssn AS code']);
SELECT cdc_create_dimension('dw.dim_adopted', 'person', open_end => NULL);
SELECT cdc_create_dimension('dw.dim_keyed', 'person', business_key => '{id, pay}', attributes => '{name}');
SELECT cdc_create_hierarchy('dw.dim_staff', 'person', 'id', 'boss', label => 'left(ssn, 9)', sort_order => 'left(ssn, 9)');
SELECT cdc_create_fact('dw.fact_pay', 'person', ARRAY['dw.dim_name(id)'], measures => '{pay}');
SELECT cdc_create_cube('dw.pays', 'dw.fact_pay');
SELECT cdc_create_hub('dv.hub_person', 'person'), cdc_create_hub('dv.hub_code', 'person', '{name}');
SELECT cdc_create_satellite('dv.sat_person', 'person', 'dv.hub_person', '{name, ssn}');
SELECT cdc_create_dimension('dw.dim_vault', 'dv.sat_person');
SELECT cdc_create_dimension('dw.dim_mixed', 'dv.sat_person', attributes => ARRAY['ssn', 'p.boss'], lookups => ARRAY['person AS p ON p.id = sat_person.id']);
\o
SELECT settled();
UPDATE person SET ssn = 'SECRET later' WHERE id = 2;
DELETE FROM person WHERE id = 3;
SELECT settled();
CREATE VIEW test.own_view AS SELECT id, ssn FROM ods.person_history;

SELECT refusal($$SELECT cdc_purge_column('person', 'ssn')$$);
SELECT refusal($$SELECT cdc_purge_column('person', 'id')$$);
SELECT refusal($$SELECT cdc_purge_column('person', 'nothing')$$);
SELECT refusal($$SELECT cdc_purge_column('person', NULL)$$);
SELECT refusal($$SELECT cdc_purge_column('dw.dim_person', 'ssn')$$);
BEGIN;
UPDATE person SET name = 'bobby' WHERE id = 2;
ALTER TABLE person DROP ssn;
SELECT refusal($$SELECT cdc_purge_column('person', 'ssn')$$);
ROLLBACK;

-- Two models stop reading the column once their oldest rows can't be recomputed. The others still read it.
SELECT expire_history();
SELECT cdc_alter('person', 'history_retention', NULL), cdc_alter('person', 'retention', '1 day');
SELECT cdc_create_dimension('dw.dim_renamed', 'person', attributes => ARRAY['name', 'upper(name) AS code'], replace => true);
SELECT cdc_create_dimension('dw.dim_adopted', 'person', attributes => '{name}', open_end => NULL, replace => true);
UPDATE person SET name = 'annie' WHERE id = 1;
SELECT settled();
ANALYZE ods_internal.person__current;

-- The last changes are not applied.
SELECT cdc_pause('person');
UPDATE person SET name = 'ann' WHERE id = 1;
UPDATE person SET ssn = 'SECRET last' WHERE id = 2;
BEGIN;
ALTER TABLE person DROP ssn;
SELECT found('SECRET');
SELECT cdc_purge_column('person', 'SSN') > 0 AS purged;
COMMIT;
SELECT found('SECRET');
SELECT cdc_purge_column('person', 'ssn') AS rows;
SELECT count(*) AS samples FROM pg_stats WHERE tablename = 'person__current' AND attname = 'ssn';
SELECT ddl_command FROM cdc.ddl_history ORDER BY ddl_lsn;
SELECT count(*) > 0 AS has_rows, count(ssn) FROM own_view;
SELECT id, name, code FROM dw.dim_renamed ORDER BY id, start_date;
SELECT bool_and(hashdiff = cdc_hashdiff(ARRAY[name, NULL])) AS rehashed FROM dv.sat_person WHERE name IS NOT NULL;
SELECT cdc_resume('person');
\o /dev/null
SELECT cdc_create_dimension('dw.dim_person', 'person', attributes => '{name}', replace => true);
SELECT cdc_create_hierarchy('dw.dim_staff', 'person', 'id', 'boss', label => 'name', replace => true);
SELECT cdc_drop('dw.dim_vault', drop_data => true), cdc_drop('dw.dim_mixed', drop_data => true);
SELECT cdc_create_satellite('dv.sat_person', 'person', 'dv.hub_person', '{name}', replace => true);
\o
SELECT settled(), found('SECRET');
SELECT hdr__changed_columns, id, name, ssn FROM ods.person_changes ORDER BY hdr__lsn;

-- An excluded column. A model that is keyed by it is in the way; a fact's measure leaves its cube too.
SELECT cdc_alter('person', 'excluded_columns', '{pay}');
SELECT refusal($$SELECT cdc_purge_column('person', 'pay')$$);
SELECT cdc_drop('dw.dim_keyed', drop_data => true);
SELECT found(',98700');
SELECT cdc_purge_column('person', 'pay') > 0 AS purged;
SELECT found(',98700');
SELECT cdc_drop('dw.pays', drop_data => true), cdc_drop('dw.fact_pay', drop_data => true);

-- The name is used again, and the column is retyped, before it goes with what the retyping kept.
ALTER TABLE person ADD ssn text;
UPDATE person SET ssn = 'SECRET too long';
UPDATE person SET ssn = 'SECRET';
ALTER TABLE person ALTER ssn TYPE varchar(6);
SELECT settled();
SELECT shape_of('ods.person_history');
SELECT refusal($$SELECT cdc_purge_column('person', 'ssn__7')$$);
SELECT cdc_purge_column('person', 'ssn__5') AS rows;
ALTER TABLE person DROP ssn;
SELECT cdc_purge_column('person', 'ssn') > 0 AS purged;
UPDATE person SET name = upper(name);
SELECT found('SECRET'), settled();

-- The keys that a dropped link has left in a hub.
ALTER TABLE person ADD alias text;
UPDATE person SET alias = 'SECRET alias ' || id;
SELECT cdc_create_link('dv.link_alias', 'person', ARRAY['dv.hub_person(id)', 'dv.hub_code(alias)']);
SELECT settled();
SELECT cdc_drop('dv.link_alias', drop_data => true);
UPDATE person SET alias = 'other' WHERE id = 1;
SELECT cdc_forget('person', '{1}', '{alias}') > 0 AS erased;
SELECT name FROM dv.hub_code WHERE name ~ 'SECRET';
ALTER TABLE person DROP alias;
SELECT cdc_purge_column('person', 'alias') > 0 AS purged;
SELECT found('SECRET'), settled();
SELECT DISTINCT call, name FROM cdc.admin_log WHERE call ~ 'purge|forget' ORDER BY 1;

CREATE ROLE regress_purge_stranger;
SET ROLE regress_purge_stranger;
SELECT refusal($$SELECT cdc_purge_column('person', 'ssn')$$);
RESET ROLE;
DROP ROLE regress_purge_stranger;
