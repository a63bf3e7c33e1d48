-- A transform as of an instant equals its query over the inputs as of that instant, however far it is applied.
\i sql/include/as_of.sql
\pset tuples_only on
CREATE ROLE keeper;
CREATE ROLE viewer;
GRANT INSERT ON marks TO keeper;
GRANT CREATE ON SCHEMA public TO keeper;
SET ROLE keeper;
CREATE TABLE sale (id int PRIMARY KEY, city text, amount int);
INSERT INTO sale VALUES (1, 'Lisbon', 10), (2, 'Lisbon', 5), (3, NULL, 7);
CALL mark('too early');
SELECT cdc_enable_table('sale');
CALL mark('first');
UPDATE sale SET amount = 20 WHERE id = 1;
CREATE VIEW plain AS SELECT city, sum(amount) AS total FROM sale GROUP BY city;
SELECT cdc_create_transform('totals', 'SELECT city, sum(amount) AS total FROM sale GROUP BY city');
SELECT cdc_create_transform('best', 'SELECT max(total) AS total FROM totals');
SELECT cdc_create_transform('bare', 'SELECT id FROM sale', history => false);
RESET ROLE;

-- For each instant: the plain query, and whether the function, the table and a transform over it agree with that.
CREATE FUNCTION test.compare() RETURNS TABLE (instant text, rows text, agrees boolean) LANGUAGE plpgsql AS $$
DECLARE
    t timestamptz;
BEGIN
    FOR instant, t IN SELECT name, at FROM marks WHERE name <> 'too early' UNION ALL SELECT 'infinity', 'infinity' ORDER BY 2 LOOP
        PERFORM cdc_set_as_of(t);
        rows := answer('TABLE plain');
        agrees := rows = answer('TABLE totals') AND answer('TABLE best') = answer('SELECT max(total) FROM plain');
        PERFORM cdc_set_as_of(NULL);
        agrees := agrees AND rows = answer(format('SELECT * FROM totals_as_of(%L)', t));
        RETURN NEXT;
    END LOOP;
END $$;

-- Not yet filled, then applied.
SELECT * FROM compare();
SELECT error($$SELECT * FROM totals_as_of(at('too early'))$$);
SELECT count(*) > 0 FROM cdc_apply();
CALL mark('second');
SELECT * FROM compare();
SELECT error($$SELECT * FROM totals_as_of(at('too early')) WHERE city = 'nowhere'$$);
SELECT count(*) FROM totals_as_of(NULL);

-- Paused, with changes of this transaction on top. The history view has only what is applied.
SELECT cdc_pause('totals');
DELETE FROM sale WHERE id = 3;
CALL mark('third');
SELECT count(*) > 0 FROM cdc_apply();
INSERT INTO sale VALUES (4, 'Oslo', 99);
BEGIN;
UPDATE sale SET city = NULL WHERE id = 2;
SELECT * FROM compare();
ROLLBACK;
SELECT city, total, valid_to = 'infinity' FROM totals_history ORDER BY city, valid_from;
BEGIN READ ONLY;
SELECT name, total FROM marks, totals_as_of(at) WHERE city IS NULL AND name <> 'too early' ORDER BY at;
COMMIT;
SELECT error($$SELECT * FROM cdc_diff('totals', at('first'))$$);

-- A reader needs the right to the history, and none on the inputs. Errors tell it nothing of them.
SET ROLE keeper;
CREATE TABLE code (id int PRIMARY KEY, secret text, kind int);
INSERT INTO code VALUES (1, '1', 1);
SELECT cdc_create_transform('numbers', 'SELECT kind, secret::int AS number FROM code', key_columns => '{kind}');
GRANT SELECT ON totals, numbers_history TO viewer;
RESET ROLE;
SELECT count(*) > 0 FROM cdc_apply();
SELECT object_id AS store FROM cdc.objects WHERE name = 'public_totals' \gset
SET ROLE viewer;
SELECT error($$SELECT * FROM totals_as_of(now())$$);
SELECT error(format('SELECT * FROM cdc.computed_rows(%s, now()) c (city text, total bigint)', :store));
CALL go('third');
SELECT error('TABLE totals');
SELECT cdc_set_as_of(NULL);
RESET ROLE;
GRANT SELECT ON totals_history TO viewer;
UPDATE code SET secret = 'swordfish';
SET ROLE viewer;
SELECT answer($$SELECT * FROM totals_as_of(now())$$);
CALL go('third');
SELECT answer('TABLE totals');
SELECT cdc_set_as_of(NULL);
SELECT * FROM numbers_as_of(now());
SET ROLE keeper;
SELECT * FROM numbers_as_of(now());
UPDATE code SET secret = '1';
INSERT INTO code VALUES (2, '2', 1);
SELECT * FROM numbers_as_of(now());
DELETE FROM code WHERE id = 2;
RESET ROLE;

-- Policies on the transform's table hold for its past.
ALTER TABLE totals ENABLE ROW LEVEL SECURITY;
CREATE POLICY lisbon ON totals USING (city = 'Lisbon');
SET ROLE viewer;
SELECT answer($$SELECT * FROM totals_as_of(at('second'))$$), answer('SELECT DISTINCT city FROM totals_history');
SELECT error($$SELECT * FROM totals_as_of(now())$$);
RESET ROLE;
DROP POLICY lisbon ON totals;
ALTER TABLE totals DISABLE ROW LEVEL SECURITY;
SELECT cdc_resume('totals');
SELECT count(*) > 0 FROM cdc_apply();
SELECT * FROM compare();

-- Without history, a transform has no past.
CALL go('first');
SELECT error('TABLE bare');
CALL go('first', 'current');
SELECT answer('TABLE bare');
SELECT cdc_set_as_of(NULL);

-- With every, an instant shows the last multiple before it.
SELECT cdc_create_transform('daily', 'SELECT cdc_instant() AS day, count(*) FROM sale', every => '1 day');
SELECT count(*) >= 0 FROM cdc_apply();
SELECT * FROM daily_as_of('2200-03-04 05:06+00');

-- The vault has no live history to compute from.
SELECT cdc_create_hub('hub_sale', 'sale'), cdc_create_satellite('sat_sale', 'sale', 'hub_sale');
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_transform('vaulted', 'SELECT sum(amount) FROM sat_sale_current');
SELECT count(*) > 0 FROM cdc_apply();
CALL mark('vault');
UPDATE sale SET amount = 100 WHERE id = 4;
SELECT * FROM vaulted_as_of(at('vault'));
SELECT * FROM vaulted_as_of(now());
SELECT count(*) > 0 FROM cdc_apply('sat_sale');
SELECT * FROM vaulted_as_of(now());

-- What is applied is looked up by key, also in a join by time, and nothing is computed.
INSERT INTO sale SELECT n, 'city ' || n, n FROM generate_series(10, 5000) n;
UPDATE sale SET amount = amount + 1;
CALL mark('many');
DELETE FROM sale WHERE id = 901;
SELECT count(*) > 0 FROM cdc_apply();
CREATE TEMP TABLE asked AS SELECT 'city ' || n AS city, t FROM generate_series(900, 901) n, unnest(ARRAY[at('many'), now()]) t;
ANALYZE;
CREATE FUNCTION test.most_rows_met(statement text) RETURNS int LANGUAGE sql AS $$
    SELECT max((node ->> 'Actual Rows')::numeric + coalesce((node ->> 'Rows Removed by Filter')::numeric, 0))
    FROM jsonb_path_query(plan($1), 'strict $.** ? (exists (@."Node Type"))') node
$$;
\set joined 'SELECT a.city, total FROM asked a, totals_as_of(a.t) v WHERE v.city = a.city'
SELECT answer(:'joined'), most_rows_met(:'joined') < 10;
SELECT most_rows_met($$SELECT * FROM totals_as_of(now()) WHERE city = 'city 10'$$) < 10;
SELECT most_rows_met($$SELECT * FROM asked JOIN totals_as_of(now()) USING (city)$$) < 10;
CALL go('many');
SELECT answer('SELECT total FROM asked JOIN totals USING (city)'), most_rows_met('SELECT total FROM asked JOIN totals USING (city)') < 10;
SELECT cdc_set_as_of(NULL);
