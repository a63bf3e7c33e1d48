-- Distinct counts, ytd, prior and share, each against plain SQL on the star.
SET client_min_messages = error;
SET jit = off;
CREATE TABLE customer (id int PRIMARY KEY, band text);
CREATE TABLE account (id int PRIMARY KEY, parent int, op text);
CREATE TABLE sale (id int PRIMARY KEY, customer int, account int, day date, shipped date, ticket text, amount numeric);
INSERT INTO customer SELECT g, 'b' || g % 2 FROM generate_series(1, 30) g;
INSERT INTO account VALUES (1, NULL, '+'), (2, 1, '+'), (3, 1, '-'), (4, 1, '~');
CREATE PROCEDURE sell(first int, last int) LANGUAGE sql AS $$
    INSERT INTO sale
    SELECT g, nullif(g * 7 % 31, 0), 2 + g % 3, day, day + g % 40, 't' || nullif(g % 17, 0), nullif(g % 23, 0)
    FROM generate_series(first, last) g, LATERAL (SELECT date '2023-01-01' + nullif(g * g % 499, 4)) d (day) $$;
CALL sell(1, 120);
INSERT INTO sale SELECT 1000 + g, g, 2, day, day, 'end', 100 * g
FROM unnest('{2023-01-31, 2023-02-28, 2023-12-31, 2024-01-30, 2024-01-31, 2024-02-29}'::date[]) WITH ORDINALITY d (day, g);

-- The calendar ends in the middle of a year.
SELECT cdc_create_dimension('dw.dim_customer', 'customer'),
       cdc_create_hierarchy('dw.dim_account', 'account', 'id', 'parent', operator => 'op'),
       cdc_create_date_dimension('dw.dim_date', '2023-01-01', '2024-07-15', fiscal_year_start => 7),
       cdc_create_fact('dw.fact_sale', 'sale', measures => '{amount}', attributes => '{ticket}', dimensions => ARRAY[
           'dw.dim_customer(customer)', 'dw.dim_account(account)', 'dw.dim_date(day)', 'dw.dim_date(shipped) AS shipped']);

-- Every measure in every frame. `days` says whether the fact `f` counts in the cell `c`, which has the days from c.lo to c.hi.
CREATE TABLE bases (base text, written text);
INSERT INTO bases VALUES ('total', 'sum(amount)'), ('n', 'count(*)'), ('low', 'min(amount)'), ('mean', 'avg(amount)'),
    ('closing', 'last(amount)'), ('buyers', 'count(distinct customer)'), ('tickets', 'COUNT(DISTINCT ticket)');
CREATE FUNCTION back(lo date, hi date, step interval) RETURNS daterange LANGUAGE sql IMMUTABLE RETURN CASE
    WHEN lo = hi AND step > '1 day' AND extract(day FROM lo - step) <> extract(day FROM lo) THEN 'empty'
    WHEN lo < hi AND extract(day FROM hi + 1) = 1 THEN daterange((lo - step)::date, (hi + 1 - step)::date)
    ELSE daterange((lo - step)::date, (hi - step)::date, '[]') END;
CREATE TABLE frames (frame text, written text, days text);
INSERT INTO frames VALUES
    ('', NULL, $$daterange(lo, hi, '[]')$$),
    ('_y', 'ytd(%s)', $$daterange(date_trunc('year', hi)::date, hi, '[]')$$),
    ('_f', 'ytd(%s, date.fiscal_year)', $$daterange((date_trunc('year', hi - interval '6 mon') + '6 mon')::date, hi, '[]')$$),
    ('_py', 'prior(%s, date.year)', $$back(lo, hi, '1 year')$$),
    ('_pq', 'prior(%s, date.quarter)', $$back(lo, hi, '3 mon')$$),
    ('_pm', 'prior(%s, date.month)', $$back(lo, hi, '1 mon')$$),
    ('_pd', 'prior(%s, date.day)', $$daterange(lo - 1, hi)$$),
    ('_ypy', 'prior(ytd(%s), date.year)',
     $$CASE WHEN back(lo, hi, '1 year') <> 'empty'
            THEN daterange(date_trunc('year', hi - interval '1 year')::date, upper(back(lo, hi, '1 year'))) END$$);
SELECT cdc_create_cube('dw.sales', 'dw.fact_sale', optimize => '{customer, date}', measures => array_agg(
    coalesce(nullif(format(f.written, base), ''), b.written) || ' AS ' || base || frame) ||
    '{"share(total, customer)", "share(buyers_y, customer)", "prior(total_share, date.year)", "ytd(amount, shipped)"}')
FROM bases b, frames f;
SELECT count(*) > 0 FROM cdc_apply();

-- Customers get second versions and buy again; sales go.
UPDATE customer SET band = 'b2' WHERE id % 4 = 0;
CALL sell(121, 200);
SELECT count(*) > 0 FROM cdc_apply();
DELETE FROM sale WHERE id % 9 = 0 OR customer = 5 OR ticket = 't3';
SELECT count(*) > 0 FROM cdc_apply();
SELECT * FROM cdc_verify('dw.sales');

-- Each fact, once for each account that it counts in.
CREATE TABLE flat AS
SELECT d.date AS day, s.date AS shipped, c.id AS customer, c.band, now.band AS band_now, up.above, f.ticket,
       f.amount * up.sign AS amount
FROM dw.fact_sale f JOIN dw.dim_date d USING (date_key) JOIN dw.dim_date s ON s.date_key = f.shipped_key
JOIN dw.dim_customer c USING (customer_key) LEFT JOIN customer now ON now.id = c.id
JOIN dw.dim_account a USING (account_key)
JOIN (VALUES (2, 2, 1), (3, 3, 1), (4, 4, 1), (2, 1, 1), (3, 1, -1)) up (id, above, sign) ON up.id = a.id;

CREATE VIEW periods AS
SELECT DISTINCT level, member, date_trunc(level, date)::date AS lo, (date_trunc(level, date) + length::interval)::date - 1 AS hi
FROM dw.dim_date, LATERAL (VALUES ('year', '1 year', year::text), ('quarter', '3 mon', concat_ws('/', year, quarter)),
                                  ('month', '1 mon', concat_ws('/', year, quarter, month)),
                                  ('day', '1 day', concat_ws('/', year, quarter, month, date))) l (level, length, member)
WHERE date IS NOT NULL;
CREATE FUNCTION days(lo date, hi date) RETURNS text LANGUAGE sql
    RETURN format('SELECT NULL::text AS member, %L::date AS lo, %L::date AS hi', lo, hi);

-- `cells` lists the periods; `members` and `condition` are on them and on the facts.
CREATE FUNCTION compare(axes text[], slice jsonb, cells text, members text, condition text DEFAULT 'above = 1',
                        as_is boolean DEFAULT false, OUT compared bigint, OUT wrong text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        WITH facts AS (
            SELECT ARRAY[%s]::text[] AS members, frame, f.*
            FROM (SELECT * FROM (%s) c, LATERAL (VALUES %s) w (frame, days) OFFSET 0) c JOIN flat f ON f.day <@ c.days WHERE %s),
        wide AS (
            SELECT members, frame, ARRAY[sum(amount), count(*), min(amount), avg(amount), sum(amount) FILTER (WHERE day = last),
                                         count(DISTINCT customer), count(DISTINCT ticket)] AS all_values
            FROM (SELECT *, max(day) OVER (PARTITION BY members, frame) AS last FROM facts) f GROUP BY 1, 2),
        expected AS (
            SELECT members, base || frame, round(value, 9)
            FROM wide, unnest('{total, n, low, mean, closing, buyers, tickets}'::text[], all_values) u (base, value)
            WHERE value IS NOT NULL),
        got AS (
            SELECT members, measure, round(value, 9)
            FROM cdc_query_cube('dw.sales', $1, ARRAY(SELECT base || frame FROM bases, frames), $2, $3)
            WHERE array_position(members, NULL) IS DISTINCT FROM 1)
        SELECT (SELECT count(*) FROM expected), min(d::text)
        FROM ((TABLE got EXCEPT ALL TABLE expected) UNION ALL (TABLE expected EXCEPT ALL TABLE got)) d $q$,
        members, cells, (SELECT string_agg(format('(%L, %s)', frame, days), ', ') FROM frames), condition)
    INTO compared, wrong USING axes, slice, as_is;
END $$;

-- The date on an axis, at every level, also in cells without facts.
SELECT * FROM compare('{date.calendar}', '{"date.year": [2023, 2024]}', 'TABLE periods', 'member');
SELECT * FROM compare('{date.year, date.month, customer.band}', NULL, $$SELECT * FROM periods WHERE level = 'month'$$,
                      'extract(year FROM lo)::text, extract(month FROM lo)::text, band');
SELECT * FROM compare('{date.year, customer.band, account}', NULL, $$SELECT * FROM periods WHERE level = 'year'$$,
                      'member, band_now, above::text', 'true', as_is => true);
SELECT * FROM compare('{date, date.day_name}', '{"date.year": 2024, "date.month": [2, 3]}',
                      $$SELECT * FROM periods WHERE level = 'day' AND member ~ '^2024/1/[23]'$$,
                      $$to_char(lo, 'YYYY-MM-DD'), to_char(lo, 'FMDay')$$);
SELECT * FROM compare('{date.fiscal_year}', '{"date.fiscal_year": 2024}', days('2023-07-01', '2024-06-30'), '2024');

-- Only in the slice.
SELECT * FROM compare('{}', '{"date": "2024-01-31", "account": 2}', days('2024-01-31', '2024-01-31'), '', 'above = 2');
SELECT * FROM compare('{account}', '{"date.calendar": "2024/1/2"}', days('2024-02-01', '2024-02-29'), 'above', 'true');
SELECT * FROM compare('{}', '{"date": {"from": "2023-12-10", "to": "2024-03-10"}}', days('2023-12-10', '2024-03-10'), '');

-- A kind of day stays as it is.
SELECT * FROM compare('{date.year, date.is_weekend}', NULL, $$SELECT * FROM periods WHERE level = 'year'$$,
                      'member, (extract(isodow FROM day) > 5)::text');

-- A period that recurs takes each of its years; a week goes back to the week of the same number.
SELECT value = (SELECT sum(amount) FROM flat WHERE above = 1 AND extract(month FROM day) <= 3) AS every_march
FROM cdc_query_cube('dw.sales', '{}', '{total_y}', '{"date.month": 3}');
SELECT count(*) AS weeks, count(*) FILTER (WHERE value IS DISTINCT FROM sum) AS wrong
FROM cdc_query_cube('dw.sales', '{date.iso_week}', '{total_py}', '{"date.iso_year": 2024}')
FULL JOIN (SELECT ARRAY[extract(week FROM day)::text] AS members, sum(amount) FROM flat
           WHERE above = 1 AND extract(isoyear FROM day) = 2023 AND extract(week FROM day) <= 29 GROUP BY 1) f USING (members);

-- Without a date, ytd and prior are empty. The unknown customer and a NULL ticket are not counted.
SELECT measure, value FROM cdc_query_cube('dw.sales', '{}', '{buyers, tickets, total_y, total_py, total_share}');
SELECT count(DISTINCT customer) AS buyers, count(DISTINCT ticket) AS tickets FROM flat WHERE above = 1;
SELECT count(*) FROM cdc_query_cube('dw.sales', '{customer}', '{total_y, total_py}');
SELECT measure, value FROM cdc_query_cube('dw.sales', '{}', '{buyers}', '{"customer": null}');

-- Shares, the second date role and formulas, by cdc_cube_sql. The total of a share ignores the slice of its dimension.
SELECT cdc_add_calculated_member('dw.sales', 'measures', 'growth', '["measures"="total"] - ["measures"="total_py"]');
SELECT cdc_cube_sql('dw.sales', '{date.year, customer.band}', '{total_share, buyers_y_share, total_share_prior_year, growth}',
                    '{"customer.band": ["b0", "b2"], "date.year": [2023, 2024]}') AS query \gset
CREATE VIEW report (year, band, share, of_buyers, earlier, growth) AS :query;
SELECT year, band, round(share, 4) AS share, round(of_buyers, 4) AS of_buyers, round(earlier, 4) AS earlier, growth FROM report;
WITH cells AS (SELECT extract(year FROM day) AS year, band, grouping(band) AS is_total, sum(amount), count(DISTINCT customer)
               FROM flat WHERE above = 1 AND day IS NOT NULL GROUP BY 1, ROLLUP (band))
SELECT year, c.band, round(c.sum / t.sum, 4) AS share, round(c.count::numeric / t.count, 4) AS of_buyers,
       round(lag(c.sum / t.sum) OVER w, 4) AS earlier, c.sum - lag(c.sum, 1, 0) OVER w AS growth
FROM cells c JOIN cells t USING (year) WHERE t.is_total = 1 AND c.band IN ('b0', 'b2')
WINDOW w AS (PARTITION BY c.band ORDER BY year) ORDER BY 1, 2;
SELECT value = (SELECT sum(amount) FROM flat WHERE above = 1 AND shipped BETWEEN '2024-01-01' AND '2024-02-29'
                                                  AND day < '2024-01-01') AS by_shipping
FROM cdc_query_cube('dw.sales', '{}', '{amount_ytd}', '{"shipped.calendar": "2024/1/2", "date.year": 2023}');

-- A formula on a level takes the measures of its operands' cells.
SELECT cdc_add_calculated_member('dw.sales', 'date.year', 'change', '["date.year"="2024"] - ["date.year"="2023"]');
SELECT members, measure, value
FROM cdc_query_cube('dw.sales', '{date.year}', '{total_y, total_py, buyers_y}', '{"date.month": 2}');

-- Any column of the fact can be counted, and its count follows updates and deletes.
SELECT cdc_create_cube('dw.keys', 'dw.fact_sale', '{customer}',
                       measures => ARRAY['count(distinct id) AS sales', 'count(distinct amount) AS amounts']);
SELECT count(*) > 0 FROM cdc_apply();
DELETE FROM sale WHERE amount = 7;
UPDATE sale SET amount = 8.00 WHERE amount = 9;
SELECT count(*) > 0 FROM cdc_apply();
SELECT measure, value FROM cdc_query_cube('dw.keys', '{}');
SELECT count(DISTINCT id) AS sales, count(DISTINCT amount) AS amounts FROM dw.fact_sale;

-- A distinct count reads the smallest aggregate that has its role.
SELECT substring(cdc_cube_sql('dw.sales', '{date.year}', '{buyers}') FROM 'FROM (\S+) a') AS answered_by;

-- What has no meaning is refused.
CREATE FUNCTION refusal(measures text[], dimensions text[] DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN cdc_create_cube('dw.bad', 'dw.fact_sale', dimensions, measures => measures);
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END $$;
SELECT refusal(string_to_array(measures, '; ')) FROM unnest(ARRAY[
    'count(distinct customer)', 'count(distinct nobody) AS x', 'sum(distinct amount) AS x', 'ytd(nothing)', 'prior(amount)',
    'prior(amount, date)', 'prior(amount, date.week)', 'prior(amount, customer.year)', 'ytd(amount, date.month)',
    'share(amount)', 'share(amount, nobody)', 'ytd(ytd(amount))', 'ytd(share(amount, customer))',
    'ytd(prior(amount, date.month))', 'share(share(amount, customer), account)', 'share(ytd(amount), date)',
    'prior(b, date.day) AS a; prior(a, date.day) AS b']) measures
UNION ALL SELECT refusal('{ytd(amount)}', '{customer}')
UNION ALL SELECT refusal('{count(distinct customer) AS x}', '{date}');
