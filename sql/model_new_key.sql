-- A model's key can change for as long as all its rows can be computed again, whatever times they have.
\i sql/include/store.sql
\i sql/include/models.sql
SET TimeZone = 'UTC';
SET DateStyle = ISO;
CREATE TABLE stage (id int PRIMARY KEY, code int, kind text, name text, loaded date);
INSERT INTO stage VALUES (1, 1, 'a', 'x', '2020-01-01'), (2, 1, 'b', 'y', '2020-02-01'), (3, 2, 'a', 'z', '2020-02-01');
CREATE TABLE plan (id int PRIMARY KEY, code int, starts date);
INSERT INTO plan VALUES (1, 1, '2900-01-01');
SELECT cdc_create_hub('dv.hub', 'stage', '{code}', load_date => 'loaded'),
       cdc_create_satellite('dv.sat', 'stage', 'dv.hub', '{name}'),
       cdc_create_dimension('dw.dated', 'stage', '{code}', '{name}', effective_time => 'loaded'),
       cdc_create_dimension('dw.planned', 'plan', '{code}', '{}', effective_time => 'starts'),
       cdc_create_dimension('dw.plain', 'stage'),
       cdc_create_transform('dw.daily', 'SELECT id, name FROM stage', every => '1 day');
SELECT settled();

-- These rows are dated before their source's history, and yet come from it.
SELECT cdc_create_satellite('dv.sat', 'stage', 'dv.hub', '{name}', multi_active_key => '{kind}', replace => true),
       cdc_create_dimension('dw.dated', 'stage', '{id}', '{name}', effective_time => 'loaded', replace => true),
       cdc_create_transform('dw.daily', 'SELECT id, name FROM stage', '{name}', every => '1 day', replace => true);
SELECT settled();
SELECT code, kind, name, s.load_date::date FROM dv.sat_history s JOIN dv.hub USING (hub_key) ORDER BY 1, 2;
SELECT id, name, start_date::date FROM dw.dated ORDER BY 1;
SELECT id, name FROM dw.daily_history ORDER BY 1;

-- A new source has no history for the time before its capture.
CREATE TABLE later AS TABLE stage;
ALTER TABLE later ADD PRIMARY KEY (id);
SELECT cdc_enable_table('later');
SELECT settled();
SELECT cdc_create_dimension('dw.plain', 'later', '{name}', replace => true);

-- Once history has expired, even a row that is dated in the future may have come from it.
UPDATE stage SET name = name || '2';
UPDATE plan SET starts = '2901-01-01';
SELECT settled();
SELECT FROM expire_history();
SELECT cdc_create_satellite('dv.sat', 'stage', 'dv.hub', '{name}', replace => true);
SELECT cdc_create_dimension('dw.planned', 'plan', '{id}', '{}', effective_time => 'starts', replace => true);
SELECT cdc_create_transform('dw.daily', 'SELECT id, name FROM stage', '{id}', every => '1 day', replace => true);
