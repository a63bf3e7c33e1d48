-- Differences that are easy to miss, new types, and late events once history has expired.
\i sql/include/store.sql
\i sql/include/models.sql

-- NULL to 5 to NULL, a blank, a letter's case, and the 300th column each make a version.
SELECT format('CREATE TABLE wide (id int PRIMARY KEY, n int, s text, %s)', string_agg(format('c%s int', i), ', ')) AS ddl
FROM generate_series(4, 300) i \gset
:ddl;
INSERT INTO wide VALUES (1, NULL, ' a');
SELECT cdc_create_dimension('dw.dim_wide', 'wide'), cdc_create_hub('dv.hub_wide', 'wide'),
       cdc_create_satellite('dv.sat_wide', 'wide', 'dv.hub_wide');
UPDATE wide SET n = 5;
UPDATE wide SET n = NULL;
UPDATE wide SET s = 'a';
SELECT settled();
UPDATE wide SET s = 'A';
UPDATE wide SET c300 = 1;
SELECT settled();
SELECT version, n, s, c300 FROM dw.dim_wide ORDER BY version;
SELECT n, s, c300, hashdiff = first_value(hashdiff) OVER (ORDER BY valid_from) AS hashed_as_first FROM dv.sat_wide_history ORDER BY valid_from;

-- A fact on the boundary of two versions has the later one.
CREATE TABLE reading (id int PRIMARY KEY, wide_id int, at timestamptz);
INSERT INTO reading SELECT i, 1, start_date + i * interval '1 microsecond' FROM dw.dim_wide, generate_series(-1, 0) i WHERE version = 2;
SELECT cdc_create_fact('dw.fact_reading', 'reading', '{dw.dim_wide(wide_id)}', event_time => 'at');
SELECT settled();
SELECT f.id, version FROM dw.fact_reading f JOIN dw.dim_wide USING (wide_key) ORDER BY 1;

-- A new type can change a hash key or an expression's value, though no column of the model needs another type.
CREATE TABLE tax (id int PRIMARY KEY, rate int);
CREATE TABLE item (id int PRIMARY KEY, tax_id int);
INSERT INTO tax VALUES (1, 5);
INSERT INTO item VALUES (1, 1);
SELECT cdc_create_hub('dv.hub_item', 'item'), cdc_create_satellite('dv.sat_item', 'item', 'dv.hub_item'),
       cdc_create_dimension('dw.dim_item', 'item', attributes => '{rate::text AS label}', lookups => '{tax ON tax.id = tax_id}');
SELECT settled();
ALTER TABLE tax ALTER rate TYPE numeric(4, 2);
SELECT settled();
ALTER TABLE item ALTER id TYPE numeric(4, 1);
SELECT settled();
SELECT id, tax_id, label FROM dv.hub_item_current JOIN dv.sat_item_current USING (item_key) JOIN dw.dim_item USING (id);

-- A landing table is emptied and its history expires. A late day falls between the versions, and can be corrected.
CREATE TABLE landed (n int PRIMARY KEY, sku text, day date, price int);
SELECT cdc_create_dimension('dw.dim_price', 'landed', '{sku}', '{price}', effective_time => 'day', on_delete => 'ignore');
CREATE VIEW prices AS SELECT price_key, price, start_date::date, end_date::date, version FROM dw.dim_price ORDER BY version;
INSERT INTO landed VALUES (1, 'tea', '2020-01-01', 10), (2, 'tea', '2020-01-05', 50);
DELETE FROM landed;
SELECT settled(), expire_history();
INSERT INTO landed VALUES (3, 'tea', '2020-01-03', 30);
SELECT settled();
TABLE prices;
UPDATE landed SET day = '2020-01-04';
SELECT settled(), cdc_rebuild('dw.dim_price');
TABLE prices;

-- A parent of another type is compared as a member.
CREATE TABLE by_number (id text PRIMARY KEY, parent int);
CREATE TABLE padded (id char(3) PRIMARY KEY, parent text);
INSERT INTO by_number VALUES ('1', NULL), ('2', 1), ('3', 2);
INSERT INTO padded VALUES ('a', NULL), ('b', 'a ');
SELECT cdc_create_hierarchy('dw.dim_by_number', 'by_number', 'id', 'parent'),
       cdc_create_hierarchy('dw.dim_padded', 'padded', 'id', 'parent');
SELECT settled();
UPDATE by_number SET parent = NULL WHERE id = '2';
SELECT settled();
SELECT id, path, is_leaf FROM dw.dim_by_number_current ORDER BY id;
SELECT id::text, depth, is_leaf FROM dw.dim_padded ORDER BY id;

-- Snapshots at multiples of months go back before the year from which they are counted.
CREATE TABLE staged (id int PRIMARY KEY, city text, loaded_on date);
INSERT INTO staged VALUES (1, 'Ghent', '1998-05-05');
SELECT cdc_create_hub('dv.hub_staged', 'staged', load_date => 'loaded_on'),
       cdc_create_satellite('dv.sat_staged', 'staged', 'dv.hub_staged'),
       cdc_create_pit('dv.pit_staged', 'dv.hub_staged', every => '9 months');
SELECT settled();
SELECT (snapshot_date AT TIME ZONE 'UTC')::date FROM dv.pit_staged ORDER BY 1 LIMIT 5;

-- A parent that is out of range for the member's type is bad data of its own row, until it is corrected.
CREATE TABLE narrow (id smallint PRIMARY KEY, parent bigint);
INSERT INTO narrow VALUES (32767, NULL);
SELECT cdc_create_hierarchy('dw.dim_narrow', 'narrow', 'id', 'parent');
SELECT settled();
INSERT INTO narrow VALUES (1, 32768), (2, 32767);
SELECT settled();
SELECT id, path, is_leaf FROM dw.dim_narrow_current ORDER BY id;
UPDATE narrow SET parent = 2 WHERE id = 1;
SELECT settled();
SELECT id, path, is_leaf FROM dw.dim_narrow_current ORDER BY id;
