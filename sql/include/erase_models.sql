-- Every kind of model on a table whose row 1 is anonymised. :expires says whether its history has expired by then, and
-- :paused whether the models have yet to read the last change.
CREATE TABLE city (id int PRIMARY KEY, name text);
INSERT INTO city VALUES (1, 'Oslo'), (2, 'Rome');
CREATE TABLE person (id int PRIMARY KEY, boss int, name text, email text UNIQUE, city int, since date, score int);
INSERT INTO person VALUES (1, NULL, 'SECRET ann', 'SECRET@a', 1, '2020-01-01', 1), (2, 1, 'bob', 'bob@', 2, '2020-01-01', 2);
CREATE TABLE sale (id int PRIMARY KEY, person int, email text, amount int);
INSERT INTO sale VALUES (1, 1, 'SECRET@guest', 10), (2, 2, 'bob@', 20);
CREATE SCHEMA dw;
CREATE TABLE dw.dim_adopted (id int, name text, start_date timestamptz, end_date timestamptz);
INSERT INTO dw.dim_adopted VALUES (1, 'SECRET of old', '2001-01-01', NULL);
\o /dev/null
SELECT cdc_enable_table(name::regclass, history_retention => CASE WHEN :expires THEN interval '1 day' END)
FROM unnest('{city, person, sale}'::text[]) name;
SELECT cdc_create_dimension('dw.dim_person', 'person', type0 => '{t0}', type1 => '{t1}', type3 => '{t3}', type6 => '{t6}',
    attributes => ARRAY['score', 'name AS t0', 'name AS t1', 'name AS t3', 'name AS t6', $$coalesce(email, 'none') AS mail$$]);
SELECT cdc_create_dimension('dw.dim_home', 'person', attributes => ARRAY['score', 'city.name AS town'], lookups => ARRAY['city ON city.id = person.city']);
SELECT cdc_create_dimension('dw.dim_sale', 'sale', attributes => ARRAY['amount', 'p.name'], lookups => ARRAY['person AS p ON p.id = sale.person']);
SELECT cdc_create_dimension('dw.dim_email', 'person', business_key => '{email}', attributes => '{score}');
SELECT cdc_create_dimension('dw.dim_event', 'person', attributes => '{name}', effective_time => 'since');
SELECT cdc_create_dimension('dw.dim_adopted', 'person', open_end => NULL);
SELECT cdc_create_dimension('dw.dim_score', 'person', attributes => '{score}');
SELECT cdc_create_hierarchy('dw.dim_staff', 'person', 'id', 'boss', label => 'name', sort_order => 'name');
SELECT cdc_create_fact('dw.fact_sale', 'sale', ARRAY['dw.dim_person(person)', 'dw.dim_email(email)'], measures => '{amount}',
                       attributes => ARRAY['p.name'], lookups => ARRAY['person AS p ON p.id = sale.person']);
SELECT cdc_create_cube('dw.sales', 'dw.fact_sale');
SELECT cdc_create_hub('dv.hub_person', 'person'), cdc_create_hub('dv.hub_email', 'person', '{email}');
SELECT cdc_create_link('dv.link_uses', 'person', ARRAY['dv.hub_person(id)', 'dv.hub_email(email)']);
SELECT cdc_create_satellite('dv.sat_person', 'person', 'dv.hub_person', '{name, city, score}');
SELECT cdc_create_satellite('dv.sat_latest', 'person', 'dv.hub_person', '{name}', historized => false);
SELECT cdc_create_satellite('dv.sat_email', 'person', 'dv.hub_email(email)', '{score}');
SELECT cdc_create_dimension('dw.dim_vault', 'dv.sat_person', attributes => '{name}');
SELECT cdc_create_dimension('dw.dim_mixed', 'dv.sat_person', attributes => ARRAY['name', 'c.name AS town'], lookups => ARRAY['city AS c ON c.id = sat_person.city']);
\o
SELECT settled();
UPDATE person SET name = 'SECRET anna', email = 'SECRET@b', since = '2021-01-01' WHERE id = 1;
UPDATE person SET score = 5 WHERE id = 1;
UPDATE city SET name = 'Roma' WHERE id = 2;
SELECT settled();
SELECT count(cdc_pause(name)) > 0 AS paused FROM cdc.status WHERE kind NOT IN ('table', 'task') AND :paused;
UPDATE person SET name = 'anonymous', email = 'nobody@', city = NULL, since = '2022-01-01' WHERE id = 1;
UPDATE sale SET email = NULL WHERE id = 1;
UPDATE person SET score = 3 WHERE id = 2;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT CASE WHEN :expires THEN expire_history() END AS versions_left;
SELECT hashdiff::text AS old_hash FROM dv.sat_person WHERE name = 'SECRET ann' \gset
SELECT found('SECRET');
SELECT cdc_forget('person', '{1}', '{name, email, city}') > 0 AS erased, cdc_forget('sale', '{1}', '{email}') > 0 AS erased;
SELECT found('SECRET'), found(substr(:'old_hash', 3)) AS hashdiff, found(encode(cdc_hash_key('{SECRET@a}'), 'hex')) AS hub_key;
SELECT name, problem FROM cdc.status, cdc_verify(name);
SELECT count(cdc_resume(name)) > 0 AS resumed FROM cdc.status WHERE state = 'paused';
SELECT settled();
SELECT score, t0, t1, t3, previous_t3, t6, current_t6, mail FROM dw.dim_person WHERE id = 1 ORDER BY start_date;
SELECT id, score, town FROM dw.dim_home ORDER BY id, start_date;
SELECT id, name FROM dw.dim_sale ORDER BY id, start_date;
SELECT email, score FROM dw.dim_email WHERE email IS NOT NULL ORDER BY email, start_date;
SELECT name, start_date::date FROM dw.dim_event WHERE id = 1 ORDER BY start_date;
SELECT name FROM dw.dim_adopted WHERE id = 1 ORDER BY start_date;
SELECT id, level_1, level_2, path FROM dw.dim_staff ORDER BY id, start_date;
SELECT f.id, f.name, p.id AS person FROM dw.fact_sale f JOIN dw.dim_person p USING (person_key) ORDER BY 1;
SELECT p.id, e.email FROM dv.link_uses JOIN dv.hub_person p USING (person_key) JOIN dv.hub_email e USING (email_key) ORDER BY 1, 2;
SELECT name, city, score FROM dv.sat_person JOIN dv.hub_person USING (person_key) WHERE id = 1 ORDER BY sat_person.load_date;
UPDATE person SET name = 'again', score = 6 WHERE id = 1;
SELECT settled(), rebuilt(), found('SECRET');
