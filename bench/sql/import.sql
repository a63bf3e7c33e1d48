-- Importing a history that was kept elsewhere.

-- name: create_snapshot
-- As dbt leaves it: in the order of the runs, with the last version of each key open and equal to the table's row.
CREATE TABLE snapshot AS
SELECT id, name, email, city, status, balance, visits + {versions} - run AS visits, seen,
       timestamptz '2020-01-01' + run * interval '1 day' AS dbt_valid_from,
       CASE WHEN run < {versions} THEN timestamptz '2020-01-02' + run * interval '1 day' END AS dbt_valid_to
FROM generate_series(1, {versions}) run, customers ORDER BY run, id;

-- name: prepare_plain_import
DROP TABLE IF EXISTS copied;
CREATE TABLE copied (LIKE snapshot);
CREATE UNIQUE INDEX ON copied (id, dbt_valid_from);
CHECKPOINT;

-- name: plain_import
INSERT INTO copied SELECT * FROM snapshot;
\echo :ROW_COUNT

-- name: prepare_pg_cdc_import
SELECT count(cdc_drop(name, drop_data => true)) FROM cdc.status WHERE kind = 'table';
SELECT cdc_enable_table('customers');
SELECT count(*) FROM cdc_apply();
VACUUM ods_internal.customers__current;
CHECKPOINT;

-- name: pg_cdc_import
SELECT cdc_import_history('customers', 'snapshot');

-- name: scan_first_day
SELECT count(*), sum(visits) FROM ods.customers_as_of('2020-01-02 12:00');
