-- NULL is a value of a transform's key, and the key may have no columns.
\i sql/include/as_of.sql
\pset tuples_only on
CREATE TABLE sale (id int PRIMARY KEY, shop int NOT NULL, city text, tags int[], amount int);
INSERT INTO sale VALUES (1, 1, 'Lisbon', NULL, 1), (2, 1, NULL, NULL, 2), (3, 1, NULL, '{}', 3), (4, 2, NULL, '{1}', 4);
SELECT cdc_create_transform('totals', 'SELECT shop, city, tags, sum(amount) AS total FROM sale GROUP BY 1, 2, 3');
SELECT cdc_create_transform('cities', 'SELECT city, max(shop) AS shop, sum(amount) AS total FROM sale GROUP BY city');
SELECT cdc_create_transform('overall', 'SELECT sum(amount) AS total FROM sale HAVING count(*) > 0');
SELECT cdc_create_dimension('dim_city', 'cities');
SELECT cdc_create_dimension('dim_shop', 'cities', business_key => '{shop}', attributes => '{total}', filter => 'city IS NULL');
SELECT cdc_create_fact('fact_total', 'totals', '{dim_city(city)}', measures => '{total, 1000 / (total - 12 * shop) AS odd}');
SELECT cdc_create_fact('fact_overall', 'overall', '{dim_shop(2)}', measures => '{total}');
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_history_index('totals', '{shop}');
CALL mark('first');
UPDATE sale SET amount = amount + 10 WHERE id IN (1, 2);
SELECT count(*) > 0 FROM cdc_apply();
CALL mark('second');
UPDATE sale SET amount = amount + 100 WHERE id = 2;
DELETE FROM sale WHERE id = 3;
SELECT count(*) > 0 FROM cdc_apply();

SELECT shop, city, tags, total, valid_to = 'infinity' FROM totals_history ORDER BY 1, 2, 3, valid_from;
SET enable_seqscan = off;
SELECT answer($$SELECT * FROM totals_as_of(at('first')) WHERE shop = 1$$);
RESET enable_seqscan;
SELECT "__$operation", shop, city, tags, total
FROM cdc.fn_cdc_get_net_changes_public_totals(cdc_get_min_lsn('totals'), cdc_get_max_lsn()) ORDER BY 2, 3, 4;
SELECT operation, key, old_row -> 'total', new_row -> 'total' FROM cdc_diff('totals', at('second'));
SELECT operation, old_row -> 'total', new_row -> 'total' FROM cdc_audit_log('totals', key_values => '{1, NULL, NULL}');
SELECT operation, key, old_row, new_row FROM cdc_audit_log('overall', key_values => '{}');

-- A model follows a row whose key is NULL, and leaves it out only where that is its own business key.
SELECT shop, total FROM dim_shop WHERE shop > 0 ORDER BY shop_key;
SELECT city, total FROM dim_city WHERE total IS NOT NULL ORDER BY city_key;
SELECT name, detail FROM cdc.status WHERE kind = 'dimension' ORDER BY 1;
SELECT name, v.* FROM cdc.status, cdc_verify(name) v WHERE kind NOT IN ('task', 'consumer');

-- A fact has a row for each of the transform's.
SELECT shop, city, tags, total FROM fact_total ORDER BY 1, 2, 3;
SELECT total FROM fact_overall;
SELECT state FROM cdc.status WHERE name = 'public.fact_total';

-- The one row goes, and comes again.
DELETE FROM sale;
SELECT count(*) > 0 FROM cdc_apply();
CALL mark('empty');
INSERT INTO sale VALUES (1, 1, NULL, NULL, 7);
SELECT count(*) > 0 FROM cdc_apply();
SELECT name, answer(format('SELECT * FROM overall_as_of(%L)', at)) FROM marks ORDER BY at;
SELECT * FROM overall;

-- Its feed has the query's columns and no other.
CREATE VIEW showing_stand_in AS
SELECT attrelid::regclass FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE attname = 'hdr__key' AND relkind IN ('v', 'c');
TABLE showing_stand_in;
SELECT to_jsonb(c) - '{__$start_lsn, __$update_mask}'::text[]
FROM cdc.fn_cdc_get_net_changes_public_overall(cdc_get_min_lsn('overall'), cdc_get_max_lsn()) c;

-- A change costs no scan of a large store.
INSERT INTO sale SELECT n, n, 'city ' || n, NULL, n FROM generate_series(10, 3000) n;
UPDATE sale SET amount = amount + 1;
SELECT count(*) > 0 FROM cdc_apply();
UPDATE sale SET amount = 0 WHERE id IN (1, 10);
SELECT count(*) > 0 FROM cdc_apply('cities');
SELECT pg_stat_force_next_flush();
BEGIN;
SELECT count(*) > 0 FROM cdc_apply('dim_shop');
SELECT sum(seq_tup_read + idx_tup_fetch) < 100 FROM pg_stat_xact_user_tables WHERE relname LIKE 'public\_cities\_\_%';
COMMIT;
SELECT count(*) > 0 FROM cdc_apply();

-- Retention takes a deleted key with its last version.
SELECT cdc_alter('totals', 'history_retention', '0');
SELECT cdc_cleanup() > 0;
SELECT shop, city, tags FROM ods_internal.public_totals__current WHERE shop < 10;

-- A key column may come to have NULLs.
SELECT cdc_create_transform('shops', 'SELECT shop, sum(amount) AS total FROM sale WHERE id < 10 GROUP BY shop');
SELECT cdc_create_fact('fact_shop', 'shops', '{dim_shop(shop)}', measures => '{total}');
SELECT count(*) > 0 FROM cdc_apply();
ALTER TABLE sale ALTER shop DROP NOT NULL;
INSERT INTO sale VALUES (2, NULL, NULL, NULL, 5);
SELECT count(*) > 0 FROM cdc_apply();
SELECT answer('SELECT * FROM shops_as_of(now())'), answer('SELECT shop, total FROM fact_shop');
DELETE FROM sale WHERE id = 2;

-- So may one that a replacement takes from another column, under a fact whose table refused them.
SELECT cdc_create_transform('items', 'SELECT id, amount FROM sale WHERE id < 10');
SELECT cdc_create_fact('fact_item', 'items', '{dim_shop(id)}', measures => '{amount}');
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_transform('items', 'SELECT nullif(id, 1) AS id, amount FROM sale WHERE id < 10', '{id}', replace => true);
SELECT count(*) > 0 FROM cdc_apply();
SELECT answer('SELECT id, amount FROM fact_item');

-- Another key, and back to none.
SELECT cdc_drop('fact_overall');
SELECT cdc_create_transform('overall', 'SELECT city, sum(amount) AS total FROM sale WHERE id < 10 GROUP BY city', replace => true);
SELECT count(*) >= 0 FROM cdc_apply();
SELECT answer($$SELECT * FROM overall_as_of(at('first'))$$);
SELECT cdc_create_transform('overall', 'SELECT avg(amount) AS total FROM sale WHERE id < 10', replace => true);
UPDATE sale SET amount = 3 WHERE id = 1;
SELECT count(*) > 0 FROM cdc_apply();
SELECT answer($$SELECT * FROM overall_as_of(at('first'))$$), answer('TABLE overall');
SELECT name, v.* FROM cdc.status, cdc_verify(name) v WHERE kind NOT IN ('task', 'consumer');
SELECT cdc_create_transform('by_shop', 'SELECT shop, count(*) AS n FROM sale WHERE id < 10 GROUP BY shop');
SELECT cdc_create_transform('by_shop', 'SELECT count(*) AS n FROM sale WHERE id < 10', replace => true);
TABLE showing_stand_in;
