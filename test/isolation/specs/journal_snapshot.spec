# Under an old snapshot, the readers of a journal don't scan the rows that they have removed from it.

setup
{
    SET client_min_messages = error;
    CREATE TABLE shop (id int PRIMARY KEY, name text);
    CREATE TABLE sale (id int PRIMARY KEY, shop_id int, amount int);
    SELECT cdc_create_hub('dw.hub_shop', 'shop'), cdc_create_satellite('dw.sat_shop', 'shop', 'dw.hub_shop');
    SELECT cdc_create_dimension('dw.dim_shop', 'dw.sat_shop'), cdc_create_pit('dw.pit_shop', 'dw.hub_shop');
    SELECT cdc_create_fact('dw.fact_sale', 'sale', ARRAY['dw.dim_shop(shop_id)'], ARRAY['amount']);
    SELECT cdc_create_cube('dw.sales', 'dw.fact_sale');
}

teardown
{
    SET client_min_messages = error;
    DROP TABLE shop, sale;
    DROP SCHEMA dw CASCADE;
}

session old
step hold { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS held; }
step release { COMMIT; }

session worker
step apply { SELECT count(*) > 0 AS has_applied FROM cdc_apply(); }
step load {
    INSERT INTO shop SELECT generate_series(1, 3000);
    INSERT INTO sale SELECT g, g, 1 FROM generate_series(1, 3000) g;
}
step change { INSERT INTO shop VALUES (0); INSERT INTO sale VALUES (0, 0, 1); }
step measure {
    BEGIN;
    CREATE TEMP VIEW blocks AS
    SELECT relname, pg_stat_get_xact_blocks_fetched(oid) AS blocks FROM pg_class WHERE relname ~ '_journal$';
    CREATE TEMP TABLE before AS TABLE blocks;
    SELECT FROM cdc_apply();
    SELECT relname, a.blocks - b.blocks BETWEEN 1 AND 15 AS reads_few_blocks
    FROM blocks a JOIN before b USING (relname) ORDER BY relname;
}
step commit { COMMIT; }

permutation apply hold load apply change measure commit release
