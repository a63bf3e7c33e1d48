-- Models through changes of their sources' types: no value is lost or made up, and no version goes.
\i sql/include/store.sql
\i sql/include/models.sql

-- Euros become cents and the key gets a prefix, also in rows that are older than the retained history
CREATE TABLE item (id int PRIMARY KEY, price numeric(8, 2), list numeric(8, 2));
INSERT INTO item VALUES (1, 1.50, 2.50);
SELECT cdc_create_dimension('dw.dim_item', 'item', attributes => '{price, list, price * 2 AS pair}', type3 => '{list}'),
       cdc_create_hub('dv.hub_item', 'item', key_style => 'sequence'), cdc_create_satellite('dv.sat_item', 'item', 'dv.hub_item');
UPDATE item SET price = 1.75, list = 2.75;
SELECT settled();
SELECT expire_history();
UPDATE item SET price = 1.99;
ALTER TABLE item ALTER price TYPE int USING price * 100, ALTER list TYPE int USING list * 100, ALTER id TYPE text USING 'i' || id;
SELECT settled();
SELECT item_key, item_durable_key, id, price, list, previous_list, pair FROM dw.dim_item ORDER BY start_date;
SELECT item_key, id, price, list FROM dv.sat_item_history JOIN dv.hub_item USING (item_key) ORDER BY valid_from;

-- Versions that rounding has made equal stay, whether they were applied, pending, or the model is declared later
CREATE TABLE zone (id int PRIMARY KEY, rate numeric);
CREATE TABLE shop (id int PRIMARY KEY, size numeric, zone int);
INSERT INTO zone VALUES (1, 0.1);
INSERT INTO shop VALUES (1, 1.5, 1);
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{size, rate}', lookups => '{zone ON zone.id = shop.zone}'),
       cdc_create_dimension('dw.dim_twice', 'shop', attributes => '{size * 2 AS twice}'),
       cdc_create_dimension('dw.dim_latest', 'shop', attributes => '{size}', type1 => '{size}'),
       cdc_create_hub('dv.hub_shop', 'shop'), cdc_create_satellite('dv.sat_shop', 'shop', 'dv.hub_shop');
SELECT cdc_create_dimension('dw.dim_vaulted', 'dv.sat_shop');
UPDATE shop SET size = 1.75;
SELECT settled();
UPDATE zone SET rate = 0.2;
ALTER TABLE shop ALTER size TYPE int;
ALTER TABLE zone ALTER rate TYPE int;
SELECT cdc_create_dimension('dw.dim_late', 'shop', attributes => '{size}');
SELECT settled();
SELECT sum(cdc_rebuild(name)) FROM cdc.status WHERE name ~ '^d[wv]';
SELECT shop_key, size, rate FROM dw.dim_shop ORDER BY start_date;
SELECT (SELECT count(*) FROM dw.dim_twice) AS twice, (SELECT count(*) FROM dw.dim_latest) AS latest, (SELECT count(*) FROM dw.dim_late) AS late,
       (SELECT count(*) FROM dv.sat_shop_history) AS satellite, (SELECT count(*) FROM dw.dim_vaulted) AS vaulted;

-- An enum loses a label in one transaction
CREATE TYPE plan AS ENUM ('trial', 'paid', 'gold');
CREATE TABLE member (id int PRIMARY KEY, plan plan NOT NULL, boss int);
CREATE TABLE visit (id int PRIMARY KEY, member int, plan plan, minutes int);
INSERT INTO member VALUES (1, 'trial'), (2, 'gold');
SELECT cdc_create_dimension('dw.dim_member', 'member', attributes => '{plan}'),
       cdc_create_dimension('dw.dim_plain', 'member', attributes => $${"plan = 'paid' AS pays"}$$, filter => $$plan <> 'gold'$$),
       cdc_create_dimension('dw.dim_full', 'member', attributes => '{plan}', filter => $$plan <> 'trial'$$),
       cdc_create_dimension('dw.dim_ranked', 'member', attributes => $${"plan < 'paid' AS is_free"}$$),
       cdc_create_hierarchy('dw.dim_staff', 'member', 'id', 'boss', attributes => '{plan}'),
       cdc_create_hub('dv.hub_plan', 'member', business_key => '{plan}'),
       cdc_create_hub('dv.hub_member', 'member'), cdc_create_satellite('dv.sat_member', 'member', 'dv.hub_member', '{plan}');
INSERT INTO visit VALUES (1, 1, 'trial', 10);
SELECT cdc_create_fact('dw.fact_visit', 'visit', '{dw.dim_member(member)}', '{minutes}', attributes => '{plan}'),
       cdc_create_cube('dw.visits', 'dw.fact_visit');
SELECT settled();
BEGIN;
UPDATE member SET plan = 'paid' WHERE plan = 'trial';
UPDATE visit SET plan = 'paid';
ALTER TYPE plan RENAME TO old_plan;
CREATE TYPE plan AS ENUM ('paid', 'gold');
ALTER TABLE member ALTER plan TYPE plan USING plan::text::plan;
ALTER TABLE visit ALTER plan TYPE plan USING plan::text::plan;
DROP TYPE old_plan;
COMMIT;
SELECT id, plan FROM dw.dim_member_current ORDER BY id;
SELECT settled();
SELECT member_key, id, plan FROM dw.dim_member ORDER BY id, version;
SELECT id, pays FROM dw.dim_plain ORDER BY id, version;
SELECT id, plan FROM dw.dim_full ORDER BY id, version;
SELECT id, is_free FROM dw.dim_ranked ORDER BY id, version;
SELECT id, plan FROM dw.dim_staff ORDER BY id, version;
SELECT plan FROM dv.hub_plan WHERE record_source <> 'SYSTEM' ORDER BY 1;
SELECT id, plan FROM dv.sat_member_history JOIN dv.hub_member USING (member_key) ORDER BY id, valid_from;
SELECT plan, pg_typeof(plan) FROM dw.fact_visit;
SELECT members, value FROM cdc_query_cube('dw.visits', '{member.plan}');

-- A renamed label is followed in the definitions
ALTER TYPE plan RENAME VALUE 'gold' TO 'it''s gold';
INSERT INTO member VALUES (3, 'it''s gold');
SELECT settled();
SELECT DISTINCT id FROM dw.dim_plain;

-- Only the model still has the value that the new type refuses
CREATE TABLE tag (id int PRIMARY KEY, name varchar(9), n text);
INSERT INTO tag VALUES (1, 'lengthy', 'many');
SELECT cdc_create_dimension('dw.dim_tag', 'tag');
UPDATE tag SET name = 'ok', n = '7';
SELECT settled();
SELECT expire_history();
CREATE VIEW tags AS SELECT n FROM dw.dim_tag;
SELECT refusal('ALTER TABLE tag ALTER n TYPE int USING n::int');
DROP VIEW tags;
ALTER TABLE tag ALTER name TYPE varchar(2), ALTER n TYPE int USING n::int;
UPDATE tag SET n = 8;
SELECT settled();
SELECT name, n FROM dw.dim_tag ORDER BY version;

-- A hierarchy's old paths and levels, and the hashes of a vault's old rows, follow a key that becomes another
CREATE TABLE unit (id int PRIMARY KEY, parent int, name text);
INSERT INTO unit VALUES (1, NULL, 'top'), (2, 1, 'old'), (3, 1, 'gone');
SELECT cdc_create_hierarchy('dw.dim_unit', 'unit', 'id', 'parent', attributes => '{name}'),
       cdc_create_hub('dv.hub_unit', 'unit'), cdc_create_satellite('dv.sat_unit', 'unit', 'dv.hub_unit', '{name}');
UPDATE unit SET name = 'new' WHERE id = 2;
DELETE FROM unit WHERE id = 3;
SELECT settled();
SELECT expire_history();
ALTER TABLE unit ALTER id TYPE text USING 'u' || id, ALTER parent TYPE text USING 'u' || parent;
SELECT settled();
SELECT unit_key, id, name, path, level_1, level_2 FROM dw.dim_unit ORDER BY id, version;
SELECT id, name, unit_key = cdc.hash_key(ARRAY[id], 'native') AS has_its_hash
FROM dv.sat_unit_history JOIN dv.hub_unit USING (unit_key) ORDER BY id, valid_from;

-- A business key that only the model still has, and that the new type refuses
CREATE TYPE grade AS ENUM ('a', 'b');
CREATE TABLE pupil (id int PRIMARY KEY, grade grade, nick varchar(9));
INSERT INTO pupil VALUES (1, 'a', 'lengthy');
SELECT cdc_create_dimension('dw.dim_grade', 'pupil', business_key => '{grade}', attributes => '{id}'),
       cdc_create_hub('dv.hub_nick', 'pupil', business_key => '{nick}');
UPDATE pupil SET grade = 'b', nick = 'ok';
SELECT settled();
SELECT expire_history();
CREATE TYPE pass AS ENUM ('b');
ALTER TABLE pupil ALTER grade TYPE pass USING grade::text::pass, ALTER nick TYPE varchar(2);
DROP TYPE grade;
SELECT settled();
UPDATE pupil SET id = 2, nick = 'no';
SELECT settled();
SELECT grade, id FROM dw.dim_grade ORDER BY start_date;
SELECT nick FROM dv.hub_nick WHERE record_source <> 'SYSTEM' ORDER BY load_date;

-- The hint for a source without history keeps what its store has
CREATE TABLE flat (id int PRIMARY KEY);
INSERT INTO flat VALUES (1);
SELECT cdc_enable_table('flat', history => false);
SELECT refusal($$SELECT cdc_create_dimension('dw.dim_flat', 'flat')$$);
SELECT cdc_disable_table('flat');
SELECT cdc_enable_table('flat', capture_instance => 'flat2', view_name => 'flat2', history => true);
SELECT cdc_create_dimension('dw.dim_flat', 'flat'), (SELECT count(*) FROM ods.flat_current);
