-- Periodic snapshots and milestones say what their sources' history does, at any pace.
\i sql/include/paces.sql
CREATE TABLE shop (id int PRIMARY KEY, rate int);
CREATE TABLE orders (id int PRIMARY KEY, shop int, status text, total int);
INSERT INTO shop VALUES (1, 1), (2, 1), (9, 1);
INSERT INTO orders VALUES (1, 1, 'new', 1), (9, 9, 'paid', 9);

-- Each step adds a row here, whose version has the time of that step's commit. The first loads have their own times.
CREATE TABLE test.tick (step int PRIMARY KEY);
SELECT FROM cdc_enable_table('shop'), cdc_apply();
SELECT FROM cdc_enable_table('orders') o, cdc_enable_table('test.tick', view_name => 'tick') t;
SELECT settled();
CREATE TABLE test.loaded AS SELECT min(hdr__from_timestamp) AS at FROM ods.orders_history;
CREATE VIEW test.commits AS
SELECT step, at, lead(at, 1, 'infinity') OVER (ORDER BY step) AS until
FROM (SELECT step, hdr__from_timestamp FROM ods.tick_history UNION ALL SELECT 0, at FROM loaded) c (step, at);

CREATE FUNCTION declare(pace text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE replace($q$
        SELECT cdc_create_dimension('@.dim_shop', 'shop');
        SELECT cdc_create_fact('@.progress', 'orders', '{@.dim_shop(shop)}', '{total, "extract(epoch FROM sent_at - paid_at) AS wait"}',
            event_time => 'paid_at', lookups => '{shop AS s ON s.id = orders.shop}', filter => 'total <> 2',
            milestones => ARRAY['status = ''paid'' AS paid_at', 'status = ''sent'' AS sent_at', 's.rate = 3 AS dear_at']);
        SELECT cdc_create_fact('@.kept', 'orders', '{@.dim_shop(shop)}', '{s.rate}', event_time => 'paid_at', on_delete => 'ignore',
            lookups => '{shop AS s AS OF event_time ON s.id = orders.shop}', milestones => ARRAY['status = ''paid'' AS paid_at']);
        SELECT cdc_create_fact('@.snap', 'orders', '{@.dim_shop(shop)}', '{total * s.rate AS worth}', '{snapshot_date > paid_at AS is_paid}',
            lookups => '{shop AS s ON s.id = orders.shop}', filter => 'total <> 2', every => '100 ms',
            milestones => ARRAY['status = ''paid'' AS paid_at']);
        SELECT cdc_create_fact('@.snap_sums', 'orders', '{@.dim_shop(9)}', '{total, 1 AS orders}', aggregate => true, every => '100 ms')$q$,
        '@', pace);
END $$;

CREATE FUNCTION mend() RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION change_a_row() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    k int = 1 + draw(4);
BEGIN
    INSERT INTO tick SELECT max(step) + 1 FROM steps ON CONFLICT DO NOTHING;
    CASE draw(10)
    WHEN 0 THEN DELETE FROM orders WHERE id = k;
    WHEN 1, 2 THEN INSERT INTO orders VALUES (k, 1 + draw(2), one_of('{new, paid}'), 1) ON CONFLICT (id) DO UPDATE SET shop = excluded.shop;
    WHEN 3, 4, 5 THEN UPDATE orders SET status = one_of('{new, new, paid, sent, NULL}') WHERE id = k;
    WHEN 6, 7 THEN UPDATE orders SET total = draw(4) WHERE id = k;
    WHEN 8, 9 THEN UPDATE shop SET rate = draw(4) WHERE id = k;
    END CASE;
END $$;

-- Each order after each step, with the milestones that it has reached since it was last inserted.
CREATE FUNCTION test.reached() RETURNS TABLE (step int, at timestamptz, until timestamptz, id int, shop int, total int, rate int,
                                              paid_at timestamptz, sent_at timestamptz, dear_at timestamptz) LANGUAGE plpgsql AS $f$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT step, at, until, id, shop, total, rate, min(at) FILTER (WHERE status = 'paid') OVER w,
           min(at) FILTER (WHERE status = 'sent') OVER w, min(at) FILTER (WHERE rate = 3) OVER w
    FROM (SELECT o.*, s.rate, o.step - row_number() OVER (PARTITION BY o.id ORDER BY o.step) AS life
          FROM was.orders o JOIN was.shop s ON (s.step, s.id) = (o.step, o.shop)) o JOIN commits USING (step)
    WINDOW w AS (PARTITION BY id, life ORDER BY step);
END $f$;

-- The dates reach at least as far as the last commit.
CREATE FUNCTION test.dates_to(last timestamptz) RETURNS SETOF timestamptz LANGUAGE sql AS $$
    SELECT generate_series(date_bin('100 ms', min(at), '2001-01-01'), greatest(last, max(at)), '100 ms') FROM commits $$;

INSERT INTO cases VALUES
('progress',
 $$SELECT id, total, paid_at, sent_at, dear_at, wait, event_time = paid_at FROM %1$I.progress$$,
 $$SELECT id, total, paid_at, sent_at, dear_at, extract(epoch FROM sent_at - paid_at), paid_at = paid_at
   FROM reached() WHERE until = 'infinity' AND total <> 2$$),
('kept',
 $$SELECT id, paid_at, CASE WHEN paid_at IS NOT NULL THEN rate END FROM %1$I.kept$$,
 $$SELECT id, paid_at, (SELECT rate FROM was.shop s JOIN commits c USING (step) WHERE s.id = o.shop AND c.at = o.paid_at)
   FROM (SELECT DISTINCT ON (id) * FROM reached() ORDER BY id, step DESC) o$$),
('snap',
 $$SELECT f.id, snapshot_date, event_time, worth, paid_at, is_paid, d.id, d.rate FROM %1$I.snap f JOIN %1$I.dim_shop d USING (shop_key)$$,
 $$SELECT id, date, date, total * rate, paid_at, date > paid_at, shop, rate
   FROM reached() JOIN dates_to((SELECT max(snapshot_date) FROM %1$I.snap)) date ON date >= at AND date < until WHERE total <> 2$$),
('snap_sums',
 $$SELECT snapshot_date, total, orders FROM %1$I.snap_sums$$,
 $$SELECT date, sum(total), count(*)
   FROM reached() JOIN dates_to((SELECT max(snapshot_date) FROM %1$I.snap_sums)) date ON date >= at AND date < until GROUP BY date$$);

CALL copy_sources();
SELECT FROM paces, declare(pace) WHERE pace <> 'late';
CALL work(24);
SELECT FROM declare('late');
SELECT settled();
TABLE verdict;

-- Old snapshots and milestones outlive their sources' history, and follow renames and new types.
SELECT FROM expire_history();
SELECT count(*) AS closed_versions FROM ods.orders_history WHERE hdr__to_timestamp < 'infinity';
SELECT rebuilt('sporadic');
CALL work(8);
CALL alter_sources();
SELECT settled();
SELECT rebuilt('once');
SELECT settled();
SELECT * FROM verdict WHERE verdict <> 'ok';
