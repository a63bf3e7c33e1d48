-- Facts that look up the past, and facts that outlast their source rows, are the same at any pace.
\i sql/include/paces.sql
CREATE TABLE category (id int PRIMARY KEY, name text);
CREATE TABLE product (id int PRIMARY KEY, category_id int, cost int, active boolean);
CREATE TABLE basket (id int PRIMARY KEY, at timestamptz);
CREATE TABLE sale (id int PRIMARY KEY, product_id int, basket_id int, at timestamptz, amount int, void boolean);
INSERT INTO category VALUES (1, 'a'), (2, 'b');
INSERT INTO product VALUES (1, 1, 1, true), (2, 2, 2, true);
INSERT INTO basket VALUES (1, '2020-01-20'), (2, '2100-01-01');
INSERT INTO sale VALUES (1, 1, 1, '2020-01-20', 1, false), (2, 3, 2, '2100-01-01', 2, false);

CREATE FUNCTION declare(pace text) RETURNS void LANGUAGE sql AS $$
    SELECT cdc_create_dimension(pace || '.dim_category', 'category');
    SELECT cdc_create_fact(pace || '.fact_past', 'sale', ARRAY[pace || '.dim_category(p.category_id)'], '{p.cost}', '{category.name}',
        event_time => 'at', lookups => '{product AS p AS OF event_time ON p.id = product_id AND p.active = true,
                                         category ON category.id = p.category_id}');
    SELECT cdc_create_fact(pace || '.fact_basket', 'sale', ARRAY[pace || '.dim_category(1)'], '{product.cost}',
        event_time => 'basket.at', filter => 'product.cost IS DISTINCT FROM 3',
        lookups => '{product AS OF event_time ON product.id = product_id, basket ON basket.id = basket_id}');
    SELECT cdc_create_fact(pace || '.fact_all', 'sale', ARRAY[pace || '.dim_category(1)'], '{amount}', '{basket.at}',
        lookups => '{basket ON basket.id = basket_id}', on_delete => 'ignore', delete_when => 'void');
    SELECT cdc_create_fact(pace || '.fact_old', 'sale', ARRAY[pace || '.dim_category(1)'], '{amount}', event_time => 'at',
        aggregate => true, keep_after => '1 year', delete_when => 'void') $$;

-- A time is long ago, far ahead, or the end of an earlier step.
CREATE FUNCTION some_time() RETURNS timestamptz LANGUAGE sql RETURN CASE draw(4)
    WHEN 0 THEN '2020-01-20' WHEN 1 THEN '2100-01-01'
    ELSE (SELECT after FROM steps WHERE step >= 0 ORDER BY step DESC OFFSET (SELECT draw(5)) LIMIT 1) END;
CREATE FUNCTION mend() RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION change_a_row() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    k int = 1 + draw(4);
    other int = 1 + draw(30);
BEGIN
    CASE draw(14)
    WHEN 0, 1, 2 THEN INSERT INTO product VALUES (k, 1 + draw(3), draw(6), draw(5) > 0) ON CONFLICT (id)
                      DO UPDATE SET category_id = excluded.category_id, cost = excluded.cost, active = excluded.active;
    WHEN 3 THEN DELETE FROM product WHERE id = k;
    WHEN 4 THEN INSERT INTO category VALUES (k, one_of('{a, b, c}')) ON CONFLICT (id) DO UPDATE SET name = excluded.name;
    WHEN 5 THEN INSERT INTO basket VALUES (k, some_time()) ON CONFLICT (id) DO UPDATE SET at = excluded.at;
    WHEN 6, 7, 8 THEN INSERT INTO sale VALUES (currval('draws') + 2, k, 1 + draw(4), some_time(), draw(9), false);
    WHEN 9 THEN UPDATE sale SET product_id = k, amount = amount + 1 WHERE id % 30 + 1 = other;
    WHEN 10 THEN UPDATE sale SET void = NOT void WHERE id % 10 = other % 10;
    WHEN 11 THEN DELETE FROM sale WHERE id % 10 = other % 10 AND id > 2;
    ELSE UPDATE sale SET amount = amount + 1 WHERE id % 15 = other % 15;
    END CASE;
END $$;

CREATE FUNCTION product_at(product int, at timestamptz, came int) RETURNS TABLE (category_id int, cost int, active boolean)
LANGUAGE plpgsql AS $$
DECLARE
    wanted int = CASE WHEN at IS NULL THEN came ELSE coalesce(step_of(at), 1000) END;
BEGIN
    RETURN QUERY SELECT p.category_id, p.cost, p.active FROM was.product p WHERE id = product
                 ORDER BY step > wanted, abs(step - wanted) LIMIT 1;
END $$;
INSERT INTO cases VALUES
('fact_past',
 'SELECT f.id, cost, f.name, d.id FROM %1$I.fact_past f JOIN %1$I.dim_category d USING (category_key)',
 $$SELECT s.id, p.cost, c.name, p.category_id FROM live s LEFT JOIN product_at(product_id, at, came) p ON p.active
   LEFT JOIN was.category c ON (c.step, c.id) = (s.step, p.category_id)$$),
('fact_basket',
 'SELECT id, cost FROM %1$I.fact_basket',
 $$SELECT s.id, p.cost FROM live s LEFT JOIN was.basket b ON (b.step, b.id) = (s.step, s.basket_id)
   LEFT JOIN product_at(product_id, b.at, came) p ON true WHERE p.cost IS DISTINCT FROM 3$$),
('fact_all',
 'SELECT id, amount, at, step_of(source_deleted_at) FROM %1$I.fact_all',
 'SELECT s.id, amount, b.at, went FROM last_seen s LEFT JOIN was.basket b ON (b.step, b.id) = (s.step, s.basket_id)'),
('fact_old',
 'SELECT id, amount FROM %1$I.fact_old_detail UNION ALL SELECT NULL, sum(amount) FROM %1$I.fact_old',
 $$SELECT id, sum(amount) FROM last_seen WHERE went IS NULL OR at < '2021-01-01' GROUP BY ROLLUP (id)$$);
UPDATE cases SET expected = $$
    WITH live AS (SELECT * FROM was.sale JOIN (SELECT id, min(step) AS came FROM was.sale GROUP BY id) c USING (id)
                  WHERE step = (SELECT max(step) FROM steps)),
         last_seen AS (SELECT DISTINCT ON (id) *, nullif(step + 1, (SELECT max(step) + 1 FROM steps)) AS went
                       FROM was.sale WHERE NOT void ORDER BY id, step DESC) $$ || expected;
\i sql/include/paces_run.sql
