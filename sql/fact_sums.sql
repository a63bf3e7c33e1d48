-- The sums of an aggregated fact follow the changed rows, and are just what summing their groups again would give.
\i sql/include/store.sql
\i sql/include/models.sql
SET client_min_messages = error;
CREATE TABLE shop (id int PRIMARY KEY);
INSERT INTO shop SELECT generate_series(0, 3);
CREATE TABLE sale (id int PRIMARY KEY, shop int, small smallint, big bigint, price numeric(9, 2), free numeric, rate float8);
INSERT INTO sale SELECT n, 0, 1, n, n / 7.0, 0.5, n / 7.0 FROM generate_series(1001, 3000) n;
SELECT cdc_create_dimension('dw.dim_shop', 'shop');
SELECT cdc_create_fact('dw.exact', 'sale', '{dw.dim_shop(shop)}', '{1 AS sales, small, big, price, free, 6 / small AS part}', aggregate => true),
       cdc_create_fact('dw.floats', 'sale', '{dw.dim_shop(shop)}', '{price, rate}', aggregate => true);
SELECT settled();

CREATE FUNCTION rows_read() RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    query text := $q$SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ '^exact_detail'$q$;
    before numeric;
    after numeric;
BEGIN
    EXECUTE query INTO before;
    PERFORM cdc_apply();
    EXECUTE query INTO after;
    RETURN after - before;
END $$;
INSERT INTO sale VALUES (3001, 0, 2, 2, 2, 0.125, 2);
SELECT rows_read() < 20 AS insert_reads_few;
UPDATE sale SET price = 1, big = NULL, free = 1.250 WHERE id = 2000;
SELECT rows_read() < 20 AS update_reads_few;
UPDATE sale SET free = 0.5 WHERE id IN (2000, 3001);
SELECT rows_read() > 2000 AS loses_its_scale;
DELETE FROM sale WHERE id = 2500;
SELECT rows_read() < 20 AS delete_reads_few;
SELECT sales, small, big, price, free FROM dw.exact;
DELETE FROM sale;
SELECT settled();
TABLE dw.exact;

-- Small groups gain and lose their last rows, values, scales, NaNs and infinities. A zero makes a pass start over.
CREATE PROCEDURE stir(rounds int) LANGUAGE plpgsql AS $$
DECLARE
    key int;
    wrong text;
BEGIN
    FOR round IN 1 .. rounds LOOP
        FOR n IN 0 .. draw(3) LOOP
            key := draw(7);
            DELETE FROM sale WHERE id = key;
            CONTINUE WHEN draw(3) = 0;
            INSERT INTO sale VALUES (key, draw(3), one_of('{NULL, NULL, 1, -1, 32767, 0}')::smallint,
                one_of('{NULL, 9223372036854775807, -5}')::bigint, one_of('{NULL, NULL, 1, -1, 2.5, NaN}')::numeric,
                one_of('{NULL, NULL, 0, 1, -1.0, 1.00, 2.125, 1e30, 0.00000, 3, NaN, Infinity, -Infinity}')::numeric,
                one_of('{NULL, 0.1, 1e17, -1e17}')::float8);
        END LOOP;
        COMMIT;
        PERFORM cdc_apply();
        SELECT string_agg(concat_ws(' <> ', s, d), '; ') INTO wrong
        FROM dw.exact s FULL JOIN (SELECT shop_key, sum(sales), sum(small) a, sum(big) b, sum(price) c, sum(free) e, sum(part) f
                                   FROM dw.exact_detail GROUP BY 1) d USING (shop_key)
        WHERE s::text IS DISTINCT FROM d::text;
        ASSERT wrong IS NULL, wrong;
    END LOOP;
END $$;
CALL stir(120);
UPDATE sale SET small = 1;
SELECT settled();

-- The sums are those of the rows that a trigger has stored.
CREATE FUNCTION double_price() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.price := 2 * NEW.price; RETURN NEW; END $$;
CREATE TRIGGER double_price BEFORE INSERT OR UPDATE ON dw.exact_detail FOR EACH ROW EXECUTE FUNCTION double_price();
CALL stir(15);
