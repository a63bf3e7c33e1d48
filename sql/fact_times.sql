-- Periodic snapshots and milestones: declaring, costs, bad data, replacing and forgetting.
\i sql/include/store.sql
\i sql/include/models.sql
SET client_min_messages = error;
CREATE TABLE shop (id int PRIMARY KEY, name text);
CREATE TABLE orders (id int PRIMARY KEY, shop int, status text, total int);
INSERT INTO shop VALUES (1, 'north');
INSERT INTO orders VALUES (1, 1, 'new', 10), (2, 1, 'new', 20), (3, 1, 'sent', 30);
SELECT cdc_create_dimension('dw.dim_shop', 'shop'), cdc_create_date_dimension('dw.dim_date', '2020-01-01', '2020-01-02');

\set VERBOSITY terse
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', every => '1 month 1 day');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', every => '1 day', keep_after => '1 day');
BEGIN;
SELECT cdc_create_hub('dv.hub_shop', 'shop');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', every => '1 day', lookups => '{dv.hub_shop AS h ON h.id = shop}');
ROLLBACK;
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_date(snapshot_date)}');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', milestones => '{total > 1}');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', milestones => '{total AS big_at}');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', milestones => '{total > 1 AS status}');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', milestones => '{total > 1 AS a, total > 2 AS a}');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', milestones => '{total > 1 AS a, a IS NULL AS b}');
SELECT cdc_create_fact('dw.bad', 'orders', '{dw.dim_shop(shop)}', milestones => '{total > 1 AS a, s.id = 1 AS b}',
                       lookups => '{shop AS s ON s.id = orders.shop AND a IS NULL}');
\set VERBOSITY default

-- A milestone is the commit time of the first match, and stays when the row no longer matches.
\set progress 'cdc_create_fact(''dw.progress'', ''orders'', ''{dw.dim_date(sent_at) AS sent_on}'', ''{total}'', ''{sent_at}'''
SELECT :progress, milestones => ARRAY['status = ''sent'' AS sent_at', 'total > 15 AS "Big"']);
SELECT :progress, milestones => ARRAY['status = ''sent'' AS sent_at', 'total > 15 AS "Big"']);
UPDATE orders SET status = 'sent' WHERE id = 1;
UPDATE orders SET status = 'lost' WHERE id IN (1, 3);
SELECT settled();
CREATE TABLE test.sent AS SELECT id, hdr__from_timestamp AS at FROM ods.orders_history WHERE status = 'sent';
CREATE VIEW test.shown AS
SELECT id, sent_at = at AS is_commit_time, sent_on_key = to_char(at AT TIME ZONE 'UTC', 'YYYYMMDD')::int AS is_its_day,
       sent_on_key = 0 AS is_unknown, "Big" IS NOT NULL AS is_big
FROM dw.progress LEFT JOIN sent USING (id) ORDER BY id;
TABLE shown;

-- A change reads as much after many versions as after few.
CREATE FUNCTION rows_read(tables text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    query text := $q$SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ $1$q$;
    before numeric;
    after numeric;
BEGIN
    EXECUTE query INTO before USING tables;
    PERFORM cdc_apply();
    EXECUTE query INTO after USING tables;
    RETURN after - before;
END $$;
DO $$BEGIN FOR i IN 1..200 LOOP UPDATE orders SET total = total + 1 WHERE id = 2; COMMIT; END LOOP; END$$;
SELECT settled();
SELECT FROM cdc_pause('dw.progress');
UPDATE orders SET total = 20 WHERE id = 2;
SELECT FROM cdc_apply();
SELECT FROM cdc_resume('dw.progress');
SELECT rows_read('^orders__prior|^progress|__milestones') BETWEEN 1 AND 30 AS reads_few;

-- After the history has expired, a replacement keeps the times of the conditions that stay, and of no others.
SELECT expire_history();
SELECT :progress, milestones => ARRAY['total > 25 AS "Big"', 'status = ''sent'' AS sent_at'], replace => true);
TABLE shown;
SELECT settled();

-- Snapshots appear by the clock.
SELECT cdc_create_fact('dw.stock', 'orders', '{dw.dim_date(snapshot_date), dw.dim_shop(shop)}', '{total, 600 / total AS part}', '{status, s.name}',
                       lookups => '{shop AS s ON s.id = orders.shop}', every => '100 ms', column_names => '{"event_time": "at"}');
CREATE PROCEDURE test.next_snapshot() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_sleep(0.1);
    COMMIT;
    PERFORM cdc_apply();
END $$;
CREATE VIEW test.latest AS
SELECT id, total, status, name, at = snapshot_date AS is_event_time, date_key = to_char(at AT TIME ZONE 'UTC', 'YYYYMMDD')::int AS is_its_day
FROM dw.stock WHERE snapshot_date = (SELECT max(snapshot_date) FROM dw.stock) ORDER BY id;
CALL next_snapshot();
TABLE latest;
CREATE TABLE test.before AS SELECT xmin::text AS written_by, * FROM dw.stock;
CALL next_snapshot();
SELECT max(snapshot_date) > (SELECT max(snapshot_date) FROM before) AS has_grown, max(snapshot_date) <= now() AS is_past FROM dw.stock;

-- A change rewrites no old snapshot. A row whose data is bad is missing from those of that time.
UPDATE orders SET total = 0 WHERE id = 1;
DELETE FROM orders WHERE id = 2;
UPDATE shop SET name = 'south';
CALL next_snapshot();
TABLE latest;
SELECT state, last_error FROM cdc.status WHERE name = 'dw.stock';
TABLE before EXCEPT SELECT xmin::text, * FROM dw.stock;
UPDATE orders SET total = 15 WHERE id = 1;
CALL next_snapshot();
TABLE latest;
SELECT settled();

-- A paused fact misses no date, even if the history expires meanwhile.
SELECT FROM cdc_pause('dw.stock'), pg_sleep(0.2);
SELECT FROM expire_history();
SELECT FROM cdc_resume('dw.stock');
CALL next_snapshot();
SELECT max(snapshot_date) - min(snapshot_date) = (count(*) - 1) * interval '100 ms' AS has_no_gap FROM dw.stock WHERE id = 3;

SELECT cdc_create_fact('dw.stock', 'orders', '{dw.dim_shop(shop) AS other}', every => '100 ms', replace => true);

-- Forgetting reaches the snapshots and milestones that are older than the history.
DELETE FROM orders WHERE id = 3;
SELECT settled();
SELECT FROM cdc_forget('orders', '{3}');
SELECT DISTINCT id FROM dw.stock ORDER BY id;
SELECT FROM cdc_forget('orders', '{2}', columns => '{status}');
SELECT DISTINCT id, status FROM dw.stock ORDER BY id;
DELETE FROM shop;
SELECT settled();
SELECT FROM cdc_forget('shop', '{1}');

-- Snapshots of a transform, summed and under a cube.
SELECT cdc_create_transform('dw.totals', 'SELECT shop, sum(total) AS total FROM orders GROUP BY shop');
SELECT cdc_create_fact('dw.by_shop', 'dw.totals', '{dw.dim_date(snapshot_date)}', '{total}', every => '100 ms', aggregate => true);
SELECT cdc_create_cube('dw.levels', 'dw.by_shop', measures => '{last(total) AS level}');
UPDATE orders SET total = 40;
CALL next_snapshot();
CALL next_snapshot();
SELECT total FROM dw.by_shop ORDER BY snapshot_date DESC LIMIT 1;
SELECT settled();
