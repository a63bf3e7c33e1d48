-- A model computes nothing from a value that the store lacks, and keeps the values that it had.
\i sql/include/store.sql
\i sql/include/models.sql
CREATE TABLE person (id int PRIMARY KEY, mail text, tier text);
CREATE TABLE visit (id int PRIMARY KEY, person_id int);
INSERT INTO person VALUES (1, 'a', 'x'), (2, NULL, 'x'), (3, 'c', 'x');
INSERT INTO visit VALUES (1, 1);
SELECT cdc_create_dimension('dw.dim_old', 'person'), cdc_enable_table('visit'),
       cdc_create_hub('dv.hub_person', 'person'), cdc_create_satellite('dv.sat_old', 'person', 'dv.hub_person');
UPDATE person SET mail = 'b' WHERE id = 1;
SELECT settled();
SELECT clock_timestamp() AS before_exclusion \gset
SELECT cdc_alter('person', 'excluded_columns', '{mail}');
UPDATE person SET tier = 'y';
DELETE FROM person WHERE id = 3;
SELECT cdc_alter('person', 'excluded_columns', '{}');
SELECT cdc_create_dimension('dw.dim_old', 'person', attributes => '{mail, tier}', replace => true),
       cdc_create_satellite('dv.sat_old', 'person', 'dv.hub_person', '{mail, tier}', replace => true),
       cdc_create_dimension('dw.dim_new', 'person', type0 => '{first}',
                            attributes => ARRAY['mail AS first', $$coalesce(mail, 'none') AS mail$$]),
       cdc_create_dimension('dw.dim_mute', 'person', attributes => '{tier}', filter => 'mail IS NULL'),
       cdc_create_dimension('dw.dim_visit', 'visit', attributes => ARRAY['mail IS NULL AS is_mute'],
                            lookups => '{person ON person.id = person_id}');
SELECT settled();

-- The rows from before the exclusion stay, and the other attributes miss no change
SELECT id, mail, tier, record_status, start_date <= :'before_exclusion' AND end_date > :'before_exclusion' AS held_then
FROM dw.dim_old ORDER BY id, version;
SELECT mail, tier FROM dv.sat_old JOIN dv.hub_person USING (person_key) WHERE id = 1 ORDER BY sat_old.load_date;

-- An attribute is NULL while it is unknown, and a filter passes no such version. A true NULL counts
SELECT id, first, mail, record_status FROM dw.dim_new ORDER BY id, version;
SELECT id, tier, record_status FROM dw.dim_mute ORDER BY id, version;
SELECT is_mute, record_status FROM dw.dim_visit ORDER BY version;
SELECT name, substring(detail FROM 'the past[^;]*') AS detail FROM cdc.status WHERE detail ~ 'unknown' ORDER BY name COLLATE "C";
SELECT count(*) AS errors FROM cdc.error_log;

UPDATE person SET mail = 'd';
SELECT settled();
SELECT id, first, mail FROM dw.dim_new_current ORDER BY id;
SELECT cdc_rebuild('dw.dim_old'), cdc_forget('person', '{3}') > 0 AS has_forgotten;
SELECT count(*) FROM dw.dim_old WHERE id = 3;
