-- on_partition_drop => 'forget': the store loses a partition's rows and their history, and nobody else does.
\i sql/include/store.sql
\i sql/include/pieces.sql
CREATE TABLE shop (id int PRIMARY KEY, name text);
INSERT INTO shop VALUES (1, 'one'), (2, 'two');
CREATE TABLE sale (id int, day int, shop int, amount int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
SELECT format('CREATE TABLE sale_%s PARTITION OF sale FOR VALUES FROM (%1$s) TO (%s)', i, i + 1) FROM generate_series(1, 6) i \gexec
INSERT INTO sale SELECT 10 * day + i, day, 1 + i % 2, 1 FROM generate_series(1, 4) day, generate_series(1, 3) i;
SELECT refusal($$SELECT cdc_enable_table('sale', on_partition_drop => 'keep')$$);
SELECT refusal($$SELECT cdc_enable_table('sale', on_partition_drop => 'forget', capture => 'compare')$$);
SELECT capture_instance FROM cdc_enable_schema('public', on_partition_drop => 'forget');
SELECT refusal($$SELECT cdc_enable_table('sale')$$);
SELECT cdc_create_consumer('export', ARRAY['sale']),
    cdc_create_dimension('dw.dim_shop', 'shop'),
    cdc_create_dimension('dw.dim_sale', 'sale'),
    cdc_create_dimension('dw.dim_by_id', 'sale', business_key => '{id}', type3 => '{amount}'),
    cdc_create_hub('dv.hub_sale', 'sale'),
    cdc_create_hub('dv.hub_shop', 'shop');
SELECT cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_shop(shop)}', '{amount}'),
    cdc_create_satellite('dv.sat_sale', 'sale', 'dv.hub_sale'),
    cdc_create_link('dv.link_sold', 'sale', '{"dv.hub_sale(id, day)", dv.hub_shop(shop)}');
SELECT FROM cdc_create_cube('dw.sales', 'dw.fact_sale');
SELECT FROM cdc_apply();
CREATE VIEW model AS SELECT name FROM cdc.status WHERE kind <> 'table';
CREATE VIEW faults AS SELECT name, v.* FROM cdc.status, cdc_verify(name) v UNION ALL SELECT name, state, detail FROM cdc.status WHERE state <> 'streaming';
CREATE VIEW sizes AS
SELECT (SELECT count(*) FROM dw.dim_sale) AS dim, (SELECT count(*) FROM dw.dim_sale_current) AS open,
       (SELECT count(*) FROM dw.dim_by_id_current) AS by_id, (SELECT count(*) FROM dv.hub_sale_current) AS hub,
       (SELECT count(*) FROM dv.sat_sale_history) AS sat, (SELECT count(*) FROM dv.link_sold_current) AS link,
       (SELECT count(*) FROM dw.fact_sale) AS facts, (SELECT sum(value) FROM cdc_query_cube('dw.sales', '{}', measures => '{amount}')) AS cube;
UPDATE shop SET name = 'eins' WHERE id = 1;
INSERT INTO sale VALUES (14, 1, 1, 1);
UPDATE sale SET amount = 2 WHERE id = 11;
DELETE FROM sale WHERE id IN (13, 23);
SELECT FROM cdc_apply();
SELECT max(hdr__lsn) AS deleted FROM ods.sale_changes \gset
UPDATE sale SET amount = 3 WHERE id = 12;
SELECT max(hdr__lsn) AS updated, clock_timestamp() AS before FROM ods.sale_changes \gset

-- The pending changes reach the models and the consumer, and the drop is no change
BEGIN;
UPDATE sale SET amount = 5 WHERE id = 11;
DROP TABLE sale_1;
COMMIT;
SELECT state, detail FROM cdc.status WHERE name = 'public_sale';
SELECT settle('sale');
SELECT versions('ods.sale_history');
SELECT __$operation, id, amount FROM cdc_next_range('export'), cdc.fn_cdc_get_all_changes_public_sale(from_lsn, to_lsn);
TABLE sizes;
TABLE faults;

-- Recomputing keeps those rows, and so does a change in a dimension of their facts
SELECT name, cdc_rebuild(name) FROM model ORDER BY name;
UPDATE shop SET name = 'uno' WHERE id = 1;
DELETE FROM shop WHERE id = 2;
INSERT INTO shop VALUES (2, 'dos');
SELECT FROM cdc_apply();
SELECT FROM cdc_create_dimension('dw.dim_shop', 'shop', type1 => '{name}', replace => true);
SELECT FROM cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_shop(shop)}', '{amount, "2 * amount AS twice"}', replace => true);
ALTER TABLE sale ALTER amount TYPE bigint USING amount * 10;
SELECT FROM cdc_apply();
TABLE sizes;
TABLE faults;
SELECT id, amount, twice, name FROM dw.fact_sale LEFT JOIN (SELECT shop_key, name FROM dw.dim_shop) d USING (shop_key)
WHERE day <= 2 ORDER BY id;
SELECT id, amount FROM dw.dim_sale WHERE day = 1 ORDER BY id, start_date;

-- Nothing brings the rows back
SELECT regexp_replace(refusal(format('SELECT cdc_undo(%s)', :updated)), '\d{10,}', 'N', 'g') AS refusal;
SELECT refusal(format('SELECT cdc_undo(%s)', :deleted));
SELECT cdc_restore('sale', :'before');

-- A paused model holds back only a partition whose changes it has yet to read. A comparison leaves that one alone.
SELECT cdc_pause('dw.dim_sale');
UPDATE sale SET amount = 7 WHERE id = 31;
ALTER TABLE sale DETACH PARTITION sale_2 CONCURRENTLY;
SELECT settle('sale');
ALTER TABLE sale DETACH PARTITION sale_3;
ALTER TABLE sale DISABLE TRIGGER USER;
DELETE FROM sale WHERE id = 43;
ALTER TABLE sale ENABLE TRIGGER USER;
SELECT FROM cdc_apply();
SELECT state, (SELECT count(*) FROM ods.sale_current WHERE day = 3) AS kept FROM cdc.status WHERE name = 'public_sale';
SELECT cdc_resume('dw.dim_sale');
SELECT settle('sale');
SELECT id, amount FROM dw.dim_sale_current WHERE day = 3 ORDER BY id;
SELECT id FROM ods.sale_changes WHERE hdr__operation = 'd';

-- A key that comes back later begins anew in the store, and goes on in the models
UPDATE sale_3 SET amount = 8 WHERE id = 32;
ALTER TABLE sale ATTACH PARTITION sale_3 FOR VALUES FROM (3) TO (4);
SELECT settle('sale');
SELECT name, cdc_rebuild(name) FROM model ORDER BY name;
SELECT id, amount FROM dw.dim_sale WHERE day = 3 ORDER BY id, start_date;

-- One that is back before the apply keeps its history
UPDATE sale SET amount = 9 WHERE id = 41;
ALTER TABLE sale DETACH PARTITION sale_4;
ALTER TABLE sale ATTACH PARTITION sale_4 FOR VALUES FROM (4) TO (5);
SELECT settle('sale');
SELECT id, hdr__operation FROM ods.sale_history WHERE day IN (3, 4) ORDER BY id, hdr__from_timestamp;

-- cdc_forget still reaches the models' rows
SELECT cdc_forget('sale', '{11, 1}') > 0 AS has_erased;
SELECT (SELECT count(*) FROM dw.dim_sale WHERE id = 11) + (SELECT count(*) FROM dw.dim_by_id WHERE id = 11)
     + (SELECT count(*) FROM dv.hub_sale WHERE id = 11) + (SELECT count(*) FROM dw.fact_sale WHERE id = 11) AS left_behind,
       (SELECT count(*) FROM dw.fact_sale WHERE id = 12) AS neighbour;
TABLE faults;

-- A change that made no version waits for the models too
INSERT INTO sale VALUES (61, 6, 1, 1);
SELECT FROM cdc_apply();
BEGIN;
UPDATE sale SET amount = 2 WHERE id = 61;
UPDATE sale SET amount = 1 WHERE id = 61;
COMMIT;
DROP TABLE sale_6;
SELECT FROM cdc_apply('sale');
SELECT settle('sale'), (SELECT count(*) FROM dw.fact_sale WHERE day = 6) AS facts;

-- A large partition goes in pieces
INSERT INTO sale SELECT i, 5, 1, 0 FROM generate_series(1000, 2199) i;
DROP TABLE sale_5;
SELECT piece('sale');
SELECT cdc_pause('dv.sat_sale');
SELECT FROM cdc_apply();
SELECT cdc_resume('dv.sat_sale'), cdc_pause('sale');
SELECT FROM cdc_apply('dv.sat_sale');
SELECT cdc_resume('sale');
SELECT piece('sale');
SELECT count(*) FROM ods.sale_history WHERE day = 5;
CALL all_pieces('sale');
SELECT count(*), (SELECT count(*) FROM dw.fact_sale WHERE day = 5) AS facts FROM ods.sale_history WHERE day = 5;
TABLE faults;

-- TRUNCATE is a delete, and so is a drop once the option is back
TRUNCATE sale_3;
SELECT cdc_alter('sale', 'on_partition_drop', 'delete');
DROP TABLE sale_4;
SELECT settle('sale');
SELECT day, hdr__operation, count(*) FROM ods.sale_changes WHERE upper(hdr__operation) = 'D' AND day > 2 GROUP BY 1, 2 ORDER BY 1, 2;
SELECT refusal($$SELECT cdc_alter('sale', 'on_partition_drop', NULL)$$);
TABLE faults;

-- The changes that stay keep the large value that they shared with the versions
CREATE TABLE doc (id int PRIMARY KEY, n int, body text) PARTITION BY RANGE (id);
ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
CREATE TABLE doc_1 PARTITION OF doc FOR VALUES FROM (1) TO (2);
INSERT INTO doc VALUES (1, 0, repeat('x', 50000));
SELECT cdc_enable_table('doc', on_partition_drop => 'forget');
UPDATE doc SET n = 1;
UPDATE doc SET n = 2;
SELECT settle('doc');
UPDATE doc SET n = 3;
DROP TABLE doc_1;
SELECT settle('doc');
SELECT n, length(body), (SELECT count(*) FROM ods.doc_history) AS versions FROM ods.doc_changes ORDER BY n;

-- A key that only forgotten rows hold stays as it is until another row brings it, in a rebuild as in an apply.
CREATE TABLE visit (month int, id int, guest int, PRIMARY KEY (month, id)) PARTITION BY LIST (month);
CREATE TABLE visit_1 PARTITION OF visit FOR VALUES IN (1);
CREATE TABLE visit_2 PARTITION OF visit FOR VALUES IN (2);
SELECT cdc_enable_table('visit', on_partition_drop => 'forget');
INSERT INTO visit VALUES (1, 1, 7), (1, 2, 8), (1, 3, 9), (2, 1, 7), (2, 2, 8);
DELETE FROM visit WHERE (month, id) = (2, 2);
SELECT FROM cdc_create_hub('dv.hub_guest', 'visit', '{guest}') g, cdc_create_hub('dv.hub_visit', 'visit') v,
     cdc_create_link('dv.link_last', 'visit', '{"dv.hub_visit(month, id)", dv.hub_guest(guest)}', driving_key => 'guest') l;
SELECT count(*) > 0 FROM cdc_apply();
DROP TABLE visit_1;
SELECT count(*) > 0 FROM cdc_apply();
DELETE FROM visit WHERE guest = 7;
INSERT INTO visit VALUES (2, 5, 8);
SELECT count(*) > 0 FROM cdc_apply();
SELECT name, v.* FROM unnest('{dv.hub_guest, dv.link_last}'::text[]) name, cdc_verify(name) v;
SELECT cdc_rebuild('dv.hub_guest'), cdc_rebuild('dv.link_last');
SELECT guest, valid_to = 'infinity' AS is_open FROM dv.hub_guest_history ORDER BY guest, valid_from;
