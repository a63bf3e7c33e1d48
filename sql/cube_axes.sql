-- Ranges, formulas on levels, attributes of the fact, added date columns, labels and the solve order.
\i sql/include/ledger.sql
CREATE TYPE grade AS ENUM ('low', 'high');
CREATE TABLE product (id int PRIMARY KEY, name text, size int);
INSERT INTO product SELECT n, 'product ' || n, n % 3 * 5 FROM generate_series(1, 12) n;
CREATE TABLE shelf (aisle int, place text, name text, PRIMARY KEY (aisle, place));
INSERT INTO shelf SELECT a, p, a || p FROM unnest('{2, 9, 10}'::int[]) a, unnest('{a, b}'::text[]) p;
CREATE TABLE sale (id int PRIMARY KEY, product int, aisle int, place text, day date, amount numeric, status text,
                   grade grade, boxes int, note json);
INSERT INTO sale
SELECT n, nullif(n % 13, 0), (ARRAY[2, 9, 10])[n % 3 + 1], (ARRAY['a', 'b'])[n % 2 + 1], date '2023-01-01' + n * 3, n,
       (ARRAY['open', 'paid'])[n % 3], (enum_range(NULL::grade))[n % 2 + 1], n % 11
FROM generate_series(1, 200) n;
\o /dev/null
SELECT cdc_create_dimension('dw.dim_product', 'product', label => 'name');
SELECT cdc_create_dimension('dw.dim_shelf', 'shelf', type1 => '{name}', label => 'upper(name)');
SELECT cdc_create_fact('dw.fact_sale', 'sale', ARRAY['dw.dim_product(product)', 'dw.dim_shelf(aisle, place)', 'dw.dim_date(day)'],
                       measures => '{amount}', attributes => '{status, grade, boxes, note}');
SELECT cdc_create_cube('dw.sales', 'dw.fact_sale', measures => '{amount, max(amount) AS most}',
                       attributes => '{status, grade, boxes}', optimize => '{product, date, status}', max_aggregates => 7);
SELECT cdc_create_cube('dw.books', 'dw.fact_entry');
SELECT cdc_apply();
\o
ALTER TABLE dw.dim_date ADD season text;
UPDATE dw.dim_date SET season = CASE WHEN month BETWEEN 6 AND 8 THEN 'summer' END;

-- Whether a cube's amounts are those of a query on the star, and how many cells there are.
CREATE FUNCTION same(axes text[], slice jsonb, plain text, OUT is_same boolean, OUT cells bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        WITH star AS (
            SELECT f.amount, f.status, f.grade, f.boxes, p.id AS product, p.size, s.aisle, s.place, d.*
            FROM dw.fact_sale f JOIN dw.dim_product p USING (product_key) JOIN dw.dim_shelf s USING (shelf_key)
            JOIN dw.dim_date d USING (date_key)),
        ours AS (SELECT members, value FROM cdc_query_cube('dw.sales', $1, '{amount}', $2)), plain AS (%s)
        SELECT NOT EXISTS ((TABLE ours EXCEPT ALL TABLE plain) UNION ALL (TABLE plain EXCEPT ALL TABLE ours)),
               (SELECT count(*) FROM ours)$q$, plain) INTO is_same, cells USING axes, slice;
END $$;

-- Ranges compare in the axis's own type: as text, 9 would come after 10.
SELECT slice, same('{status}', slice, 'SELECT ARRAY[status], sum(amount) FROM star WHERE ' || condition || ' GROUP BY 1')
FROM (VALUES ('{"date": {"from": "2023-01-04", "to": "2023-03-29"}}'::jsonb, $$date BETWEEN '2023-01-04' AND '2023-03-29'$$),
             ('{"product": {"from": 9}}', 'product >= 9'),
             ('{"product": {"from": null, "to": 10}}', 'product <= 10'),
             ('{"product": {"from": 10, "to": 9}}', 'false'),
             ('{"product.size": {"from": 5, "to": 10}}', 'size IN (5, 10)'),
             ('{"date.month": {"from": 9, "to": 11}, "boxes": {"to": 9}}', 'month IN (9, 10, 11) AND boxes <= 9'),
             ('{"date.calendar": {"from": "2023/3/9", "to": "2024/1"}}', $$date BETWEEN '2023-09-01' AND '2024-03-31'$$),
             ('{"shelf": {"from": "(2,b)", "to": "(10,a)"}}', $$(aisle, place) BETWEEN (2, 'b') AND (10, 'a')$$),
             ('{"grade": {"from": "high"}}', $$grade = 'high'$$),
             ('{"status": ["paid", null]}', $$status IS DISTINCT FROM 'open'$$),
             ('{"date.season": "summer"}', 'month IN (6, 7, 8)')) cases (slice, condition);
-- In a tree, each member in the range brings its subtree.
SELECT members, value FROM cdc_query_cube('dw.books', '{account}', '{amount}', '{"account": {"from": 4, "to": 5}}');

-- The owner's column is read as it is now.
UPDATE dw.dim_date SET season = 'winter' WHERE month IN (12, 1);
SELECT same('{date.season}', NULL, 'SELECT ARRAY[season], sum(amount) FROM star GROUP BY 1');

-- The fact's attributes are kept as it changes, and cost nothing to a query without them.
UPDATE sale SET status = CASE status WHEN 'open' THEN NULL ELSE 'void' END WHERE id % 5 = 0;
DELETE FROM sale WHERE id > 190;
SELECT mode FROM cdc_apply() WHERE name = 'dw.sales';
SELECT same('{status, grade, date.year}', NULL, 'SELECT ARRAY[status, grade::text, year::text], sum(amount) FROM star GROUP BY 1');
SELECT * FROM cdc_verify('dw.sales');
SELECT axes, substring(cdc_cube_sql('dw.sales', axes) FROM 'FROM (\S+) a\M')
FROM (VALUES ('{product}'::text[]), ('{status}'), ('{grade}')) v (axes);
SELECT key_columns FROM cdc.cube_aggregates WHERE aggregate = 'dw.sales'::regclass;
ALTER TYPE grade RENAME VALUE 'low' TO 'poor';
ALTER TABLE sale ALTER boxes TYPE numeric USING boxes / 2.0;
SELECT count(*) > 0 FROM cdc_apply();
SELECT same('{grade, boxes}', NULL, 'SELECT ARRAY[grade::text, boxes::text], sum(amount) FROM star GROUP BY 1');
SELECT * FROM cdc_verify('dw.sales');

-- Formulas of a level, of an attribute, and of a dimension over its levels.
\o /dev/null
SELECT cdc_add_calculated_member('dw.sales', 'date.year', 'growth', '["date.year"="2024"] - ["date.year"="2023"]');
SELECT cdc_add_calculated_member('dw.sales', 'date.year', 'aim', '["date.year"="growth"] + 1');
SELECT cdc_add_calculated_member('dw.sales', 'status', 'net', '["status"="paid"] - ["status"="void"]');
SELECT cdc_add_calculated_member('dw.sales', 'date', 'mix', '["date.year"="2024"] - ["date.calendar"="2023/1"] + ["date"="2023-01-04"]');
SELECT cdc_add_calculated_member('dw.books', 'account', 'odd', '["account.kind"="cost"] - ["account.level_2"="Costs"]');
\o
SELECT same('{product, date.year}', '{"date.year": [2023, "growth"]}', $$
    SELECT ARRAY[product::text, '2023'], sum(amount) FROM star WHERE year = 2023 GROUP BY 1 UNION ALL
    SELECT ARRAY[product::text, 'growth'], sum(amount * CASE year WHEN 2024 THEN 1 ELSE -1 END) FROM star GROUP BY 1$$);
SELECT same('{date.quarter}', '{"date.year": "aim", "status": "net"}', $$
    SELECT ARRAY[quarter::text], sum(amount * CASE status WHEN 'paid' THEN 1 ELSE -1 END) FROM (
        SELECT quarter, status, sum(amount * CASE year WHEN 2024 THEN 1 ELSE -1 END) + 1 AS amount
        FROM star WHERE status IN ('paid', 'void') GROUP BY 1, 2) s GROUP BY 1$$);
SELECT same('{grade}', '{"date": "mix"}', $$
    SELECT ARRAY[grade::text], sum(amount * ((year = 2024)::int - ((year, quarter) = (2023, 1))::int + (date = '2023-01-04')::int))
    FROM star GROUP BY 1$$);
SELECT members, value FROM cdc_query_cube('dw.sales', '{date.year}', '{amount}');
SELECT members, value FROM cdc_query_cube('dw.sales', '{date.year}', '{amount}', '{"date.year": {"from": 2024}}');
-- An attribute is not signed, and a level is: 85 - 75.
SELECT value FROM cdc_query_cube('dw.books', '{}', '{amount}', '{"account": "odd"}');
-- A formula may override a value, in a range too.
SELECT cdc_add_calculated_member('dw.sales', 'product.size', '10', '["product.size"="5"] * 2');
SELECT members, value FROM cdc_query_cube('dw.sales', '{product.size}', '{amount}', '{"product.size": {"from": 5}}');

-- A member has the label of its latest version. A label of its own starts no version.
UPDATE product SET name = 'tea' WHERE id = 1;
UPDATE shelf SET name = 'top' WHERE name = '2a';
SELECT count(*) > 0 FROM cdc_apply();
SELECT members, labels FROM cdc_query_cube('dw.sales', '{product, shelf}', '{amount}', '{"product": [1, null], "shelf": "(2,a)"}');
SELECT shelf_label, version FROM dw.dim_shelf WHERE (aisle, place) = (2, 'a');
SELECT cdc_create_dimension('dw.dim_shelf', 'shelf', type1 => '{name}', label => 'upper(name)');

-- An edited formula keeps its place, and solve_order sets it: a sum of ratios, twice, and then a ratio of sums.
CREATE VIEW price AS SELECT round(value, 2) FROM cdc_query_cube('dw.books', '{}', '{price}', '{"account": 3, "shop": "ab"}');
SELECT cdc_add_calculated_member('dw.books', 'measures', 'price', '100 * ["measures"="amount"] / ["measures"="items"]'),
       cdc_add_calculated_member('dw.books', 'shop', 'ab', '["shop"="a"] + ["shop"="b"]');
TABLE price;
SELECT cdc_add_calculated_member('dw.books', 'measures', 'price', '["measures"="amount"] / ["measures"="items"]');
TABLE price;
CREATE VIEW formulas AS
SELECT dimension, member, formula, 10 AS solve_order FROM cdc.calculated_members WHERE member = 'price';
SELECT cdc_load_calculated_members('dw.books', 'formulas');
TABLE price;
SELECT dimension, member, solve_order FROM cdc.calculated_members WHERE cube = 'dw.books' ORDER BY 3;

SELECT cube, string_agg(dimension || '.' || column_name, ' ' ORDER BY dimension, column_name)
FROM cdc.cube_structure WHERE hierarchy IS NULL AND (dimension <> 'date' OR column_name = 'season') GROUP BY 1 ORDER BY 1;

-- What is refused.
\set VERBOSITY terse
SELECT * FROM cdc_query_cube('dw.sales', '{}', slice => '{"date": {"since": "2024-01-01"}}');
SELECT * FROM cdc_query_cube('dw.sales', '{}', slice => '{"date": {"from": ["2024-01-01"]}}');
SELECT * FROM cdc_query_cube('dw.sales', '{}', slice => '{"date.calendar": {"from": "1/2/3/4/5"}}');
SELECT * FROM cdc_query_cube('dw.sales', '{}', slice => '{"shelf": {"from": "(2,)"}}');
SELECT * FROM cdc_query_cube('dw.sales', '{}', slice => '{"date.year": [2023, "growth"]}');
SELECT cdc_add_calculated_member('dw.sales', 'date.year', 'bad', '["date.year"="1900"]');
SELECT cdc_add_calculated_member('dw.sales', 'date', 'bad', '["date.year"="1900"]');
SELECT cdc_add_calculated_member('dw.sales', 'date.year', 'bad', '["date.month"="1"]');
SELECT cdc_add_calculated_member('dw.sales', 'date', 'bad', '["date.year"="growth"]');
SELECT cdc_add_calculated_member('dw.sales', 'product', 'bad', '["date.year"="2024"]');
SELECT cdc_add_calculated_member('dw.sales', 'date.calendar', 'bad', '1');
SELECT cdc_add_calculated_member('dw.sales', 'date.year', 'bad', '1', '2024');
SELECT cdc_drop_calculated_member('dw.sales', 'Date.Year', 'growth');
SELECT cdc_create_cube('dw.bad', 'dw.fact_sale', attributes => '{amount}');
SELECT cdc_create_cube('dw.bad', 'dw.fact_sale', attributes => '{status, status}');
SELECT cdc_create_cube('dw.bad', 'dw.fact_sale', attributes => '{note}');
SELECT cdc_create_dimension('dw.dim_product', 'product', label => 'size');
