-- What is excluded, expired or merely sent along stays out.
\i sql/include/store.sql

-- An exclusion holds by name: through drop and add, a rename onto the name, and disabling.
CREATE TABLE u (id int PRIMARY KEY, password text, note text);
INSERT INTO u VALUES (1, 'secret', 'a');
SELECT cdc_enable_table('u', excluded_columns => '{password}');
ALTER TABLE u DROP password;
SELECT cdc_enable_table('u', excluded_columns => '{password}');
ALTER TABLE u ADD password text;
UPDATE u SET password = 'secret', note = 'b';
ALTER TABLE u RENAME password TO old_password;
ALTER TABLE u RENAME note TO password;
UPDATE u SET password = 'secret', old_password = 'secret';
SELECT cdc_disable_table('u');
SELECT cdc_enable_table('u');
INSERT INTO u VALUES (2, 'secret', 'secret');
SELECT shape_of('ods.u_live'), shape_of('ods.u_history');
SELECT versions('ods.u_live_history');
SELECT refusal('ALTER TABLE u DROP password; ALTER TABLE u RENAME id TO password');

-- Enabling again may exclude more, and cdc_alter changes the list. The history stays.
CREATE TABLE p (id int PRIMARY KEY, city text, ssn text);
INSERT INTO p VALUES (1, 'a', '111');
SELECT cdc_enable_table('p');
SELECT cdc_disable_table('p');
SELECT cdc_enable_table('p', excluded_columns => '{ssn}');
UPDATE p SET ssn = 'secret', city = 'b';
UPDATE p SET ssn = '222';
SELECT cdc_alter('p', 'excluded_columns', '{city}');
UPDATE p SET city = 'secret';
SELECT count(*) FROM cdc_apply();
SELECT shape_of('ods.p_live'), shape_of('ods.p_history'), (SELECT count(*) FROM cdc_verify('p')) AS problems;
SELECT versions('ods.p_history');
SELECT refusal(format($$SELECT cdc_alter('p', 'excluded_columns', %L)$$, list)) FROM unnest(ARRAY['{id}', '{nope}']) list;

-- The DDL history has the one statement, from a script or from a function.
CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
SELECT cdc_enable_table('t');
CREATE ROLE admin PASSWORD 'secret' \; ALTER TABLE t ADD x int \; SELECT 'secret' AS word \gset
DO $$
BEGIN
    ALTER ROLE admin PASSWORD 'secret';
    ALTER TABLE t ADD "y" int;
    EXECUTE 'ALTER ROLE admin PASSWORD ''secret''; CREATE TABLE t1 PARTITION OF t DEFAULT; ALTER TABLE t DROP x';
END $$;
CREATE FUNCTION migrate() RETURNS void LANGUAGE sql AS $$ALTER ROLE admin PASSWORD 'secret'; ALTER TABLE t ADD z int$$;
SELECT migrate();
SELECT ddl_command FROM cdc.ddl_history WHERE capture_instance = 'public_t' ORDER BY ddl_lsn, ddl_command;

-- history_retention removes a deleted key with its last version, and no other key.
CREATE TABLE login (id int PRIMARY KEY, address text);
INSERT INTO login SELECT generate_series(1, 4), 'somewhere';
SELECT cdc_enable_table('login', retention => '0', history_retention => '0');
DELETE FROM login WHERE id < 3;
INSERT INTO login VALUES (2, 'back');
UPDATE login SET address = 'moved' WHERE id = 3;
SELECT count(*) FROM cdc_apply();
SELECT cdc_cleanup() > 0 AS has_cleaned;
SELECT versions('ods.login_history');
INSERT INTO login VALUES (1, 'again');
SELECT settle('login');
