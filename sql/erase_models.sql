-- cdc_forget with columns, in models that can be recomputed.
\i sql/include/erase.sql
\set expires false
\set paused false
\i sql/include/erase_models.sql

-- A call reads and writes the key's rows, however many others there are, also when it is a column's first.
CREATE TABLE many (id int PRIMARY KEY, name text);
INSERT INTO many SELECT i, 'first' FROM generate_series(1, 3000) i;
SELECT cdc_create_dimension('dw.dim_many', 'many');
SELECT settled();
UPDATE many SET name = 'second';
SELECT settled();
ANALYZE;
CREATE VIEW test.work AS
SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) AS read FROM pg_stat_xact_user_tables WHERE relname ~ '^(dim_many|many__(current|prior))$';
BEGIN;
SELECT read FROM work \gset
SELECT cdc_forget('many', '{7}', '{name}') AS rows;
SELECT read - :read < 100 AS few_rows_read FROM work;
COMMIT;
