-- cdc_forget with columns, in models whose rows are older than the retained history.
\i sql/include/erase.sql
\set expires true
\set paused false
\i sql/include/erase_models.sql

-- An erased parent leaves the old paths, and an erased effective time takes its versions along.
UPDATE person SET boss = NULL, since = '2023-01-01' WHERE id = 2;
SELECT settled();
SELECT expire_history();
SELECT cdc_forget('person', '{2}', '{boss, since}') > 0 AS erased;
SELECT DISTINCT path FROM dw.dim_staff WHERE id = 2;
SELECT name, start_date::date FROM dw.dim_event WHERE id = 2;
SELECT settled(), rebuilt();

-- The models keep the rows of a forgotten partition, without the values.
CREATE TABLE visit (id int, day int, name text, minutes int, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
CREATE TABLE visit_1 PARTITION OF visit FOR VALUES IN (1);
INSERT INTO visit VALUES (1, 1, 'VISITOR', 5);
SELECT cdc_enable_table('visit', on_partition_drop => 'forget');
SELECT cdc_create_dimension('dw.dim_visit', 'visit');
SELECT cdc_create_fact('dw.fact_visit', 'visit', ARRAY['dw.dim_score(id)'], measures => '{minutes}', attributes => '{name}');
SELECT settled();
DROP TABLE visit_1;
SELECT settled();
SELECT cdc_forget('visit', '{1, 1}', '{name}') AS rows;
SELECT id, name, minutes FROM dw.dim_visit UNION ALL SELECT id, name, minutes FROM dw.fact_visit;
SELECT found('VISITOR'), settled();

-- Filters, driving keys, multi-active keys, a lookup by the erased value, sums, PIT tables and another role's model.
CREATE ROLE regress_erase_modeller;
CREATE TABLE account (id int PRIMARY KEY, login text UNIQUE, team text, phone text, fee int);
INSERT INTO account VALUES (1, 'HIDDEN login', 'HIDDEN team', 'HIDDEN phone', 1), (2, 'two', 'blue', 'p2', 2);
CREATE TABLE post (id int PRIMARY KEY, login text);
INSERT INTO post VALUES (1, 'two');
\o /dev/null
SELECT cdc_enable_table('account', history_retention => '1 day');
SELECT cdc_create_dimension('dw.dim_listed', 'account', attributes => '{phone}', filter => $$team <> 'none'$$, on_delete => 'ignore');
SELECT cdc_create_dimension('dw.dim_post', 'post', attributes => ARRAY['a.phone'], lookups => ARRAY['account AS a ON a.login = post.login']);
SELECT cdc_create_dimension('dw.dim_team', 'account', business_key => '{team}', attributes => '{}');
SELECT cdc_create_hierarchy('dw.dim_login', 'account', 'login', 'team', label => 'phone');
SELECT cdc_create_fact('dw.fact_fee', 'account', ARRAY['dw.dim_team(team)'], measures => '{fee}', aggregate => true);
SELECT cdc_create_hub('dv.hub_account', 'account'), cdc_create_hub('dv.hub_team', 'account', '{team}', key_style => 'sequence');
SELECT cdc_create_link('dv.link_member', 'account', ARRAY['dv.hub_account(id)', 'dv.hub_team(team)'], driving_key => 'account');
SELECT cdc_create_link('dv.link_last', 'account', ARRAY['dv.hub_account(id)', 'dv.hub_team(team)'], driving_key => 'team');
SELECT cdc_create_satellite('dv.sat_phones', 'account', 'dv.hub_account', '{fee}', multi_active_key => '{phone}');
SELECT cdc_create_satellite('dv.sat_member', 'account', 'dv.link_member', '{fee}');
SELECT cdc_create_pit('dv.pit_member', 'dv.link_member');
GRANT USAGE ON SCHEMA ods_internal TO regress_erase_modeller;
GRANT SELECT ON account, ods_internal.account__current, ods_internal.account__prior, ods_internal.account__log TO regress_erase_modeller;
CREATE SCHEMA theirs AUTHORIZATION regress_erase_modeller;
SET ROLE regress_erase_modeller;
SELECT cdc_create_dimension('theirs.dim_account', 'account');
RESET ROLE;
\o
SELECT settled();
UPDATE account SET phone = 'HIDDEN phone 2', team = 'HIDDEN team 2' WHERE id = 1;
UPDATE account SET phone = 'HIDDEN phone 3' WHERE id = 2;
SELECT settled();
SELECT expire_history();
UPDATE account SET login = 'one', team = 'none', phone = 'p1' WHERE id = 1;
DELETE FROM account WHERE id = 2;
SELECT cdc_forget('account', '{1}', '{login, team, phone}') > 0 AS erased, cdc_forget('account', '{2}', '{login, phone}') > 0 AS erased;
SELECT found('HIDDEN'), settled(), rebuilt();
SELECT team FROM dv.hub_team ORDER BY 1;
SELECT count(*) AS orphans FROM dv.link_member WHERE team_key NOT IN (SELECT team_key FROM dv.hub_team);
SELECT id, phone FROM dw.dim_listed ORDER BY id, start_date;
SELECT id, login, team, phone, fee FROM theirs.dim_account ORDER BY id, start_date;
UPDATE account SET team = 'blue' WHERE id = 1;
SELECT settled(), rebuilt();
SELECT cdc_drop('theirs.dim_account', drop_data => true);
DROP OWNED BY regress_erase_modeller;
DROP ROLE regress_erase_modeller;
