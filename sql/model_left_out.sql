-- A reference is never rounded onto a member, and cdc.status counts the rows that a model leaves out.
\i sql/include/store.sql
\i sql/include/models.sql

CREATE TABLE item (code int PRIMARY KEY);
CREATE TABLE price (amount numeric(4, 1) PRIMARY KEY);
CREATE TABLE day (day date PRIMARY KEY);
CREATE TABLE word (word varchar(2) PRIMARY KEY);
CREATE TABLE sale (id int PRIMARY KEY, code numeric, amount float8, at timestamp, word text, ymd numeric);
INSERT INTO item VALUES (2);
INSERT INTO price VALUES (2.4);
INSERT INTO day VALUES ('2020-01-01');
INSERT INTO word VALUES ('ab');
INSERT INTO sale VALUES (1, 2.0, 2.4, '2020-01-01', 'ab', 20200101.0), (2, 2.4, NULL, NULL, NULL, NULL), (3, NULL, 2.44, NULL, NULL, NULL),
                        (4, NULL, NULL, '2020-01-01 10:00', NULL, NULL), (5, NULL, NULL, NULL, 'ab  ', NULL), (6, NULL, NULL, NULL, NULL, 20200101.4);
SELECT count(cdc_create_dimension('dw.dim_' || name, name::regclass)) FROM unnest('{item, price, day, word}'::text[]) name;
SELECT cdc_create_date_dimension('dw.dim_date', '2020-01-01', '2020-01-02');
SELECT cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_item(code), dw.dim_price(amount), dw.dim_day(at), dw.dim_word(word), dw.dim_date(ymd)}');
SELECT settled();
SELECT id, item_key, price_key, day_key, word_key, date_key FROM dw.fact_sale;
SELECT message FROM cdc.problems ORDER BY 1;
DELETE FROM sale WHERE id > 1;
SELECT settled();

-- A parent that is no member makes a root.
CREATE TABLE node (id int PRIMARY KEY, parent numeric);
INSERT INTO node VALUES (1, NULL), (2, 1.0), (3, 1.4);
SELECT cdc_create_hierarchy('dw.dim_node', 'node', 'id', 'parent');
SELECT settled();
SELECT id, path FROM dw.dim_node ORDER BY id;

-- An adopted table keeps its key's type.
CREATE TABLE part (id numeric PRIMARY KEY, name text);
CREATE TABLE dw.dim_part (id int, name text, start_date timestamptz, end_date timestamptz);
INSERT INTO part VALUES (2, 'two'), (2.4, 'more');
SELECT cdc_create_dimension('dw.dim_part', 'part');
SELECT settled();
SELECT id, name FROM dw.dim_part;

-- The counts follow the live rows that pass the filter.
CREATE VIEW test.left_out AS
SELECT name, (regexp_matches(detail, '\d+ source row[^;]*', 'g'))[1] AS remark FROM cdc.status ORDER BY 1, 2;
CREATE TABLE region (id int PRIMARY KEY, is_open bool);
CREATE TABLE desk (id int PRIMARY KEY, person text, room int, region int);
INSERT INTO region VALUES (1, true);
INSERT INTO desk VALUES (1, 'ann', 1, 1), (2, 'ann', 2, 1), (3, NULL, 3, 1), (4, NULL, NULL, 2);
SELECT cdc_create_hub('dv.hub_person', 'desk', '{person}'), cdc_create_hub('dv.hub_room', 'desk', '{room}', filter => 'region = 1'),
       cdc_create_link('dv.link_sits', 'desk', '{dv.hub_person(person), dv.hub_room(room)}', driving_key => 'person'),
       cdc_create_satellite('dv.sat_desks', 'desk', 'dv.hub_person', '{region}', multi_active_key => '{room}'),
       cdc_create_dimension('dw.dim_desk', 'desk', '{id, person}', '{room}', lookups => '{region ON region.id = desk.region}', filter => 'is_open');
SELECT settled();
TABLE left_out;
INSERT INTO desk VALUES (5, 'ann', 5, 1), (6, NULL, NULL, 1);
UPDATE desk SET room = 7 WHERE id = 3;
UPDATE desk SET room = 8 WHERE id = 3;
SELECT settled();
TABLE left_out;
INSERT INTO region VALUES (2, true);
DELETE FROM desk WHERE id IN (1, 6);
SELECT settled();
TABLE left_out;
CREATE TABLE test.counted AS TABLE left_out;
SELECT sum(cdc_rebuild(name)) FROM cdc.status WHERE name ~ '^dv|desk$' AND kind <> 'table';
SELECT rows_of('counted') = rows_of('left_out') AS is_as_recounted;
UPDATE desk SET person = 'p' || id, room = id;
DELETE FROM part WHERE id = 2.4;
SELECT settled();
TABLE left_out;

-- Messages say what was wrong with the argument.
SELECT cdc_create_cube('dw.cube', 'desk');
SELECT cdc_create_hub('dv.hub_upper', 'desk', ARRAY['upper(person) AS person']);
SELECT cdc_create_dimension('dw.dim_upper', 'desk', type1 => ARRAY['upper(person)']);
