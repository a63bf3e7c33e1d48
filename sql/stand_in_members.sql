-- open_start, unknown and contiguous.
\i sql/include/store.sql
\i sql/include/models.sql
\pset format unaligned
\pset tuples_only on
SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE TABLE item (id int PRIMARY KEY, parent int, name text, size int, since date);
CREATE TABLE sale (id int PRIMARY KEY, item_id int, day date);
INSERT INTO item VALUES (1, NULL, 'always', 1, '-infinity');
INSERT INTO sale VALUES (1, 1, '2024-01-01'), (2, 2, '2002-01-01'), (3, NULL, NULL);
CREATE FUNCTION test.items(start timestamptz, unknown jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT cdc_create_dimension('dw.dim_item', 'item', attributes => '{name, size}', effective_time => 'since',
                                open_start => start, unknown => unknown, replace => true) $$;
SELECT test.items('1970-01-01', '{"name": "it''s unknown", "size": 0}'),
       cdc_create_hierarchy('dw.dim_tree', 'item', 'id', 'parent', open_start => '1900-01-01', open_end => NULL,
                            label => 'name', unknown => '{"level_1": "none"}'),
       cdc_create_date_dimension('dw.dim_date', '2024-01-01', '2024-01-02', unknown => '{"month_name": "never"}'),
       cdc_create_fact('dw.fact_sale', 'sale', ARRAY['dw.dim_item(item_id)', 'dw.dim_tree(item_id)', 'dw.dim_date(day)'],
                       event_time => 'day');
CREATE VIEW test.sold AS
    SELECT s.id, item_key, name, size, start_date, record_status
    FROM dw.fact_sale s JOIN dw.dim_item USING (item_key) ORDER BY 1;
SELECT test.settled();
TABLE test.sold;
SELECT level_1, start_date, end_date FROM dw.dim_tree WHERE id IS DISTINCT FROM 1 ORDER BY tree_key;
SELECT month_name FROM dw.dim_date WHERE date_key = 0;

-- Replacing changes both, and an inferred member is still filled in place.
SELECT test.items('1950-01-01', '{"name": "n/a"}');
TABLE test.sold;
INSERT INTO item VALUES (2, 1, 'late', 2, '1950-01-01');
SELECT test.settled();
UPDATE item SET name = 'later', since = '2010-01-01' WHERE id = 2;
SELECT test.settled();
TABLE test.sold;
INSERT INTO item VALUES (3, 1, 'early', 3, '1949-01-01');
SELECT test.settled();
DELETE FROM item WHERE id = 3;

SELECT test.items(NULL, NULL);
SELECT test.items('2999-01-01', NULL);
SELECT test.items('1950-01-01', '[]');
SELECT test.items('1950-01-01', '{"id": 0}');
SELECT test.items('1950-01-01', '{"size": "big"}');

-- A contiguous calendar closes its gaps, and leaves no new one.
CREATE VIEW test.days AS SELECT min(date), max(date), max(date) - min(date) + 1 - count(date) AS missing FROM dw.dim_date;
TABLE test.days;
SELECT cdc_create_date_dimension('dw.dim_date', '2024-01-01', '2024-01-02', contiguous => true, replace => true);
TABLE test.days;
INSERT INTO sale VALUES (4, 1, '2046-01-01');
SELECT test.settled();
TABLE test.days;
SELECT cdc_create_date_dimension('dw.dim_workday', '2024-01-01', '2024-01-02', filter => 'NOT is_weekend', contiguous => true);
