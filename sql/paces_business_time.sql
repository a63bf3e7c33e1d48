-- Dimensions in business time, and the facts that their late changes restate, are the same at any pace.
\i sql/include/paces.sql
CREATE TABLE landed (n int PRIMARY KEY, sku int, day date, price int, op text);
CREATE TABLE rate (id int PRIMARY KEY, rate int, since date);
CREATE TABLE sale (id int PRIMARY KEY, sku int, day date, amount int);
INSERT INTO landed VALUES (1, 1, day(-5), 1, 'U'), (2, 1, day(-3), 2, 'U');
INSERT INTO rate VALUES (1, 1, day(-4));
INSERT INTO sale SELECT g, g % 5, day(-g), g FROM generate_series(1, 9) g;

CREATE FUNCTION declare(pace text) RETURNS void LANGUAGE sql AS $$
    SELECT cdc_create_dimension(pace || '.dim_price', 'landed', '{sku}', '{price}', effective_time => 'day', delete_when => $f$op = 'D'$f$);
    SELECT cdc_create_dimension(pace || '.dim_rate', 'rate', attributes => '{rate}', effective_time => 'since');
    SELECT cdc_create_fact(pace || '.fact_sale', 'sale', ARRAY[pace || '.dim_price(sku)', pace || '.dim_rate(sku)'], '{amount}', event_time => 'day',
                           foreign_keys => true);
    SELECT cdc_create_fact(pace || '.fact_sum', 'sale', ARRAY[pace || '.dim_price(sku)'], ARRAY['amount', '1 AS sales'],
                           event_time => 'day', aggregate => true, foreign_keys => true) $$;

CREATE FUNCTION mend() RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION change_a_row() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    k int = 1 + draw(14);
    member int = 1 + draw(4);
    some_day date = day(-1 - draw(8));
BEGIN
    CASE draw(12)
    WHEN 0, 1, 2 THEN INSERT INTO landed VALUES (k, member, some_day, draw(3), one_of('{U, U, U, U, D}'))
                      ON CONFLICT (n) DO UPDATE SET sku = excluded.sku, day = excluded.day, op = excluded.op;
    WHEN 3 THEN UPDATE landed SET price = nullif(draw(4), 3) WHERE n = k;
    WHEN 4 THEN DELETE FROM landed WHERE n = k OR (sku = member AND k < 4);
    -- Rates never repeat: an event that made no version leaves no trace once it has expired.
    WHEN 5, 6, 7 THEN INSERT INTO rate VALUES (member, currval('draws'), some_day)
                      ON CONFLICT (id) DO UPDATE SET rate = excluded.rate, since = excluded.since;
    WHEN 8 THEN DELETE FROM rate WHERE id = member;
    WHEN 9, 10 THEN INSERT INTO sale VALUES (k, nullif(draw(6), 0), some_day, draw(100))
                    ON CONFLICT (id) DO UPDATE SET sku = excluded.sku, day = excluded.day, amount = excluded.amount;
    WHEN 11 THEN DELETE FROM sale WHERE id = k;
    END CASE;
END $$;

-- Each row that is there now is an event. Of those for one day the last committed wins, and then the highest key.
CREATE VIEW prices AS SELECT * FROM versions_of_events($$
    SELECT DISTINCT ON (sku, day) sku, day - day(0), CASE op WHEN 'U' THEN ROW(price) END
    FROM versions_of('SELECT n, step, (sku, day, price, op) FROM was.landed') v JOIN was.landed l ON (l.n, l.step) = (key::int, v.step)
    WHERE until IS NULL ORDER BY sku, day, v.step DESC, n DESC$$);
-- Each version that a row has had is an event. A delete counts from its commit, until the row is back.
CREATE VIEW rates AS SELECT * FROM versions_of_events($$
    (SELECT DISTINCT ON (id, since) id, since - day(0), ROW(rate)::text FROM was.rate ORDER BY id, since, step DESC)
    UNION ALL
    SELECT id, max(step) + 1, NULL FROM was.rate GROUP BY id HAVING max(step) < (SELECT max(step) FROM steps)$$);
CREATE FUNCTION sales() RETURNS TABLE (id int, sku int, amount int, price_version int, rate_version int) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY WITH p AS MATERIALIZED (TABLE prices), r AS MATERIALIZED (TABLE rates)
    SELECT s.id, s.sku, s.amount,
           (SELECT coalesce(max(version) FILTER (WHERE day(p.step) <= s.day), min(version)) FROM p WHERE key::int = s.sku),
           (SELECT coalesce(max(version) FILTER (WHERE day(r.step) <= s.day), min(version)) FROM r WHERE key::int = s.sku)
    FROM was.sale s WHERE step = (SELECT max(step) FROM steps);
END $$;

INSERT INTO cases VALUES
('dim_price',
 $$SELECT sku, ROW(price), step_of(start_date), step_of(end_date), version, record_status FROM %1$I.dim_price WHERE start_date > '-infinity'$$,
 'TABLE prices'),
('dim_rate',
 $$SELECT id, ROW(rate), step_of(start_date), step_of(end_date), version, record_status FROM %1$I.dim_rate WHERE start_date > '-infinity'$$,
 'TABLE rates'),
('fact_sale',
 $$SELECT f.id, p.sku, amount, CASE WHEN p.start_date > '-infinity' THEN p.version END, CASE WHEN r.start_date > '-infinity' THEN r.version END
   FROM %1$I.fact_sale f JOIN %1$I.dim_price p USING (price_key) JOIN %1$I.dim_rate r USING (rate_key)
   WHERE p.sku IS NOT DISTINCT FROM r.id$$,
 'SELECT * FROM sales()'),
('fact_sum',
 $$SELECT sku, CASE WHEN start_date > '-infinity' THEN version END, amount, sales FROM %1$I.fact_sum LEFT JOIN %1$I.dim_price USING (price_key)$$,
 'SELECT sku, price_version, sum(amount), count(*) FROM sales() GROUP BY 1, 2');
\i sql/include/paces_run.sql
