-- Where an apply reads only part of a key's history or rows, the models are still those of a late declaration.
\i sql/include/paces.sql
CREATE TABLE area (id int PRIMARY KEY, name text, unread int);
CREATE TABLE item (id int PRIMARY KEY, area_id int, since date, a int, b int, c int, unread int);
CREATE TABLE landed (n int PRIMARY KEY, sku int, area_id int, since date, a int, b int, c int, unread int);
CREATE TABLE orders (id int PRIMARY KEY, buyer int, shop int, total int);
CREATE TABLE wish (id int PRIMARY KEY, buyer int, shop int);
INSERT INTO area VALUES (1, 'a', 0), (2, 'b', 0);
INSERT INTO item VALUES (1, 1, day(0), 0, 0, 0, 0);
INSERT INTO landed VALUES (1, 1, 1, day(0), 0, 0, 0, 0);
INSERT INTO orders SELECT g, 1, 1 + g % 2, 1 FROM generate_series(1, 4) g;
SELECT count(cdc_enable_table(source)) AS sources FROM test.sources;
SELECT count(cdc_alter(name, 'history_retention', '1 year')) AS with_provenance FROM cdc.status WHERE kind = 'table';

CREATE FUNCTION declare(pace text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE replace($q$
        SELECT cdc_create_dimension('@.dim_' || s || '_' || on_delete || '_' || suffix, s::regclass, ARRAY[key], '{a, b, area.name}',
                   type1 => type1, type3 => type3, effective_time => 'since', on_delete => on_delete,
                   delete_when => 'c = 3', filter => 'c <> 4', lookups => '{area ON area.id = area_id}')
        FROM (VALUES ('item', 'id'), ('landed', 'sku')) sources (s, key), unnest('{close, ignore}'::text[]) on_delete,
             (VALUES ('plain', '{}'::text[], '{}'::text[]), ('typed', '{a}', '{b}')) types (suffix, type1, type3);
        SELECT cdc_create_hub('@.hub_item', 'item');
        SELECT cdc_create_satellite('@.sat_item', 'item', '@.hub_item', '{area_id, a, b, c}');
        SELECT cdc_create_dimension('@.dim_mixed', '@.sat_item', attributes => '{a, b, c, area.name}', type1 => '{a}',
                   type3 => '{name}', type6 => '{c}', lookups => '{area ON area.id = area_id}');
        SELECT cdc_create_dimension('@.dim_looking', 'orders', attributes => '{shop, sat_item.a}', type3 => '{a}',
                   lookups => '{@.sat_item ON sat_item.id = buyer}');
        SELECT cdc_create_hub('@.hub_buyer', 'orders', '{buyer}', filter => 'total > 0');
        SELECT cdc_create_hub('@.hub_shop', 'orders', '{shop}', filter => '6 / (total - 3) < 0');
        SELECT cdc_create_link('@.link_last', 'orders', '{@.hub_buyer(buyer), @.hub_shop(shop)}', driving_key => 'buyer',
                   filter => '6 / (total - 3) < -2');
        SELECT cdc_create_link('@.link_any', 'orders', '{@.hub_buyer(buyer), @.hub_shop(shop)}', driving_key => 'buyer');
        SELECT cdc_add_source('@.link_any', 'wish', hubs => '{@.hub_buyer(buyer), @.hub_shop(shop)}')$q$, '@', pace);
END $$;

-- Most events are the latest of their key, or tie with it.
CREATE SEQUENCE today;
CREATE FUNCTION some_day() RETURNS date LANGUAGE sql
    RETURN day((nextval('today') / 4)::int - CASE draw(6) WHEN 0 THEN draw(4) ELSE 0 END);
CREATE FUNCTION mend() RETURNS void LANGUAGE sql AS 'UPDATE orders SET total = 1 WHERE total = 3';
CREATE FUNCTION change_a_row() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    k int = 1 + draw(2);
    other int = 1 + draw(8);
    value int = draw(2);
    flag int = draw(5);
    place int = 1 + draw(3);
    changed text = one_of('{a, b, c, unread, unread, area_id}');
    recent int = (SELECT max(n) FROM landed) - draw(2) * draw(4);
    what int = draw(24);
    at date = CASE WHEN what < 7 THEN some_day() END;
BEGIN
    CASE what
    WHEN 0, 1, 2 THEN INSERT INTO item VALUES (k, 1, at, value, 0, 0, 0) ON CONFLICT (id) DO UPDATE SET since = at, a = value;
    WHEN 3, 4, 5 THEN INSERT INTO landed VALUES (coalesce(recent, 0) + 1, k, 1, at, value, place / 3, flag, 0) ON CONFLICT DO NOTHING;
    WHEN 6 THEN UPDATE landed SET since = at, sku = k WHERE n = recent AND flag < 2;
    WHEN 7, 8 THEN EXECUTE format('UPDATE item SET %I = $1 WHERE id = $2', changed) USING flag, k;
    WHEN 9, 10 THEN EXECUTE format('UPDATE landed SET %I = $1 WHERE n = $2', changed) USING flag, recent;
    WHEN 11 THEN DELETE FROM item WHERE id = k AND flag < 3;
    WHEN 12 THEN DELETE FROM landed WHERE n = recent;
    WHEN 13 THEN INSERT INTO area VALUES (place, value, 0) ON CONFLICT (id) DO UPDATE SET name = excluded.name;
    WHEN 14, 15 THEN UPDATE area SET unread = unread + 1;
    WHEN 16 THEN DELETE FROM area WHERE id = place AND flag < 2;
    WHEN 17, 18 THEN INSERT INTO orders VALUES (other, k, place, 1) ON CONFLICT (id) DO UPDATE SET buyer = k, shop = place;
    WHEN 19, 20 THEN UPDATE orders SET total = flag WHERE id = other;
    WHEN 21 THEN DELETE FROM orders WHERE id = other;
    WHEN 22 THEN INSERT INTO wish VALUES (place, k, 1 + value) ON CONFLICT (id) DO UPDATE SET buyer = k, shop = 1 + value;
    WHEN 23 THEN DELETE FROM wish WHERE id = place;
    END CASE;
END $$;

CREATE PROCEDURE work_and_verify(rounds int) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..rounds LOOP
        CALL work(6);
        INSERT INTO found SELECT i, name, key, problem FROM cdc.status, cdc_verify(name) WHERE name ~ '^eager\.';
    END LOOP;
END $$;
CREATE TABLE test.found (round int, model text, key text, problem text);

CALL copy_sources();
SELECT FROM paces, declare(pace) WHERE pace <> 'late';
CALL work_and_verify(8);
TABLE found;
SELECT FROM declare('late');
SELECT settled();
TABLE verdict;

-- The counts of displaced rows, and the provenance, which cdc_verify passes over
SELECT split_part(name, '.', 2) AS model, count(DISTINCT coalesce(substring(detail FROM '\d+ source'), '')) AS counts
FROM cdc.status WHERE kind = 'link' GROUP BY 1 ORDER BY 1;
SELECT model, difference(format(query, 'eager', model), format(query, 'late', model))
FROM unnest('{link_last, link_any, dim_landed_close_plain, dim_landed_ignore_plain, dim_item_close_plain}'::text[]) model,
     (VALUES ($$SELECT to_jsonb(p) - 'hdr__number' FROM ods_internal.%s_%s__provenance p$$)) q (query);
