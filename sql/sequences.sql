-- A member of pg_write_all_data can set the catalog's sequences, which must change nothing.
\i sql/include/store.sql
CREATE ROLE etl IN ROLE pg_write_all_data;
CREATE FUNCTION tamper(to_end boolean) RETURNS bigint LANGUAGE sql SET role = etl AS $$
    SELECT count(setval(seqrelid, CASE WHEN to_end THEN seqmax ELSE 1 END, to_end))
    FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid WHERE relnamespace = 'cdc'::regnamespace
$$;
CREATE TABLE shop (id int PRIMARY KEY);
CREATE TABLE sale (id int PRIMARY KEY, shop int, amount int);
INSERT INTO shop VALUES (1);
SELECT cdc_enable_table('shop'), cdc_enable_table('sale');

-- Objects and runs get new numbers.
SELECT tamper(false);
SELECT cdc_create_dimension('dw.dim_shop', 'shop');
SELECT tamper(true);
SELECT cdc_create_fact('dw.fact_sale', 'sale', dimensions => '{dw.dim_shop(shop)}', measures => '{amount}');
SELECT cdc_create_cube('dw.behind', 'dw.fact_sale'), cdc_create_cube('dw.ahead', 'dw.fact_sale');
SELECT cdc_create_job('job', '{"sql: SELECT 1"}');
SELECT max(object_id) = count(*) AS is_dense FROM cdc.objects;
CALL cdc_run_job('job');
SELECT tamper(false);
CALL cdc_run_job('job');
SELECT tamper(true);
CALL cdc_run_job('job');
SELECT run_id FROM cdc.runs ORDER BY 1;

-- Readers of a journal miss no batch, and read none twice.
CREATE FUNCTION sell(id int) RETURNS void LANGUAGE sql AS 'INSERT INTO sale VALUES (id, 1, 10 ^ id)';
SELECT count(*) > 0 AS has_applied FROM cdc_apply();
SELECT sell(0);
SELECT count(*) > 0 AS has_applied FROM cdc_apply();
SELECT cdc_pause('dw.behind');
SELECT sell(1);
SELECT count(*) > 0 AS has_applied FROM cdc_apply();
SELECT sell(2), tamper(false);
SELECT count(*) > 0 AS has_applied FROM cdc_apply();
SELECT sell(3), tamper(true);
SELECT count(*) > 0 AS has_applied FROM cdc_apply();
SELECT cdc_resume('dw.behind');
SELECT count(*) > 0 AS has_applied FROM cdc_apply();
SELECT cube, value FROM unnest('{dw.behind, dw.ahead}'::text[]) cube, cdc_query_cube(cube, '{}', '{amount}');
