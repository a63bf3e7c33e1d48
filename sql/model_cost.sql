-- What a model reads for a change doesn't grow with a key's versions, or with the rows that share or look up a key.
\i sql/include/store.sql
\i sql/include/models.sql
SET client_min_messages = error;
CREATE TABLE item (id int PRIMARY KEY, n int, kind int, shop int, since date, parent int, unread int);
CREATE TABLE landed (id int PRIMARY KEY, sku int, n int, since date, unread int);
CREATE TABLE orders (id int PRIMARY KEY, item_id int, shop int);
INSERT INTO item VALUES (1, 0, 0, 0, '2000-01-01', NULL, 0), (2, 0, 0, 2, '2000-01-01', 1, 0);
INSERT INTO landed SELECT g, 1, g, date '2000-01-01' + g, 0 FROM generate_series(1, 400) g;
INSERT INTO orders SELECT g, 1, g / 2 FROM generate_series(1, 400) g;
CREATE TABLE dim_adopted (id int, n int, start_date timestamptz, end_date timestamptz);
INSERT INTO dim_adopted VALUES (1, -1, '1999-01-01', NULL);
SELECT count(cdc_enable_table(source)) FROM unnest('{item, landed, orders}'::regclass[]) source;
SELECT count(cdc_alter(name, 'history_retention', '1 year')) FROM cdc.status WHERE kind = 'table';
DO $$
BEGIN
    PERFORM cdc_create_hub('m.hub_item', 'item'), cdc_create_hub('m.hub_shop', 'item', '{shop}'),
            cdc_create_satellite('m.sat_item', 'item', 'm.hub_item', '{n, kind}'),
            cdc_create_satellite('m.sat_multi', 'item', 'm.hub_item', '{n}', multi_active_key => '{kind}'),
            cdc_create_link('m.link_sold', 'item', '{m.hub_item(id), m.hub_shop(shop)}', driving_key => 'item'),
            cdc_create_pit('m.pit_item', 'm.hub_item');
    PERFORM cdc_create_dimension('m.dim_on_' || s, ('m.' || s)::regclass) FROM unnest('{sat_item, sat_multi, link_sold, hub_shop}'::text[]) s;
    PERFORM cdc_create_dimension('m.dim_type1', 'item', attributes => '{n, kind}', type1 => '{kind}'),
            cdc_create_dimension('m.dim_type3', 'item', attributes => '{n, kind}', type3 => '{kind}'),
            cdc_create_dimension('m.dim_type3_alone', 'item', attributes => '{n}', type3 => '{n}'),
            cdc_create_dimension('m.dim_type6', 'item', attributes => '{n, kind}', type6 => '{kind}'),
            cdc_create_dimension('m.dim_dated', 'item', attributes => '{n}', effective_time => 'since'),
            cdc_create_dimension('m.dim_repeating', 'item', attributes => '{kind}', effective_time => 'since'),
            cdc_create_dimension('m.dim_landed', 'landed', '{sku}', '{n}', effective_time => 'since'),
            cdc_create_dimension('m.dim_purged', 'landed', '{sku}', '{n}', effective_time => 'since', on_delete => 'ignore'),
            cdc_create_dimension('dim_adopted', 'item'),
            cdc_create_hierarchy('m.dim_tree', 'item', 'id', 'parent', attributes => '{n}'),
            cdc_create_dimension('m.dim_looking', 'orders', attributes => '{item.kind}', lookups => '{item ON item.id = item_id}'),
            cdc_create_dimension('m.dim_looking_at_vault', 'orders', attributes => '{kind}',
                                 lookups => '{m.sat_item ON sat_item.id = item_id}'),
            cdc_create_fact('m.fact_order', 'orders', '{m.dim_type1(item_id)}', '{item.kind}', lookups => '{item ON item.id = item_id}'),
            cdc_create_hub('m.hub_buyer', 'orders', '{item_id}', filter => 'shop >= 0'), cdc_create_hub('m.hub_store', 'orders', '{shop}'),
            cdc_create_link('m.link_last', 'orders', '{m.hub_buyer(item_id), m.hub_store(shop)}', driving_key => 'buyer');
    COMMIT;
    FOR i IN 1..400 LOOP
        UPDATE item SET n = i, shop = i % 2, since = since + 1 WHERE id = 1;
        COMMIT;
    END LOOP;
END $$;
SELECT settled();
VACUUM ANALYZE;

-- The models whose apply reads more than 150 rows and index entries, outside the catalogs and the change
-- tables, of which each apply checks a sample.
CREATE VIEW reads AS
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) AS entries FROM pg_class
WHERE oid >= 16384 AND relkind IN ('r', 'i') AND relnamespace <> 'cdc'::regnamespace AND relname !~ '__changes$';
CREATE FUNCTION costly() RETURNS TABLE (model text, entries numeric) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM cdc_apply(name) FROM cdc.status WHERE kind = 'table';
    FOR model IN SELECT name FROM cdc.objects WHERE kind NOT IN ('table', 'task') ORDER BY object_id LOOP
        entries = -(TABLE reads);
        PERFORM cdc_apply(model);
        entries = entries + (TABLE reads);
        IF entries > 150 THEN
            entries = round(entries, -2);
            RETURN NEXT;
        END IF;
    END LOOP;
END $$;

-- A new version, also of a member's parent, and then of the member
UPDATE item SET n = n + 1, shop = 1 - shop, since = since + 1 WHERE id = 1;
INSERT INTO landed VALUES (401, 1, 0, '2010-01-01', 0);
INSERT INTO orders VALUES (401, 1, 3);
SELECT * FROM costly();
UPDATE item SET n = n + 1 WHERE id = 2;
SELECT * FROM costly();

-- A correction of the last event, and columns that no model reads
UPDATE item SET n = n + 1 WHERE id = 1;
UPDATE landed SET n = 1 WHERE id = 401;
SELECT * FROM costly();
UPDATE item SET unread = 1;
UPDATE landed SET unread = 1 WHERE id = 7;
SELECT * FROM costly();
SELECT substring(detail FROM '\d+ source rows[^;]*') AS detail FROM cdc.status WHERE name = 'm.link_last';

-- What rewrites old rows, or the rows that look it up, reads them
UPDATE item SET kind = 1 WHERE id = 1;
SELECT string_agg(model, ', ') AS models FROM costly();
SELECT settled();
