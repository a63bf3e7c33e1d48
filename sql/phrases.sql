-- How references, lookups and the steps of jobs are cut into their parts: see test/module/phrases.cpp.
\pset format unaligned
\pset tuples_only on
\pset fieldsep '  ->  '
\pset null refused
LOAD 'pg_cdc';
CREATE FUNCTION reference_parts(text) RETURNS text STRICT LANGUAGE c AS 'pg_cdc_test';
CREATE FUNCTION lookup_parts(text) RETURNS text STRICT LANGUAGE c AS 'pg_cdc_test';
CREATE FUNCTION step_parts(text) RETURNS text STRICT LANGUAGE c AS 'pg_cdc_test';

-- References. Quotes and brackets keep their contents together, and what the scanner refuses is left for the parser.
SELECT reference_parts(written) FROM unnest(ARRAY[
    'dv.hub', 'dv.hub(a)', E' dv.hub ( a ,\tb )\nAs buyer ', 'hub(a)as r', 'hub AS r',
    '"My (hub)"("a, b", "c"")") AS "the role"', $$d(coalesce(a, b), ARRAY[1, 2], 'it''s ")')$$,
    $$d(E'\')', $q$,$q$, a /* , */ + 1)$$, '2nd-hub(1a, "", é)', repeat('n', 70) || '(a)']) written;
SELECT written, reference_parts(written) FROM unnest(ARRAY[
    '', ' ', '(a)', 'h(', 'h()', 'h(a', 'h(a,)', 'h(,a)', 'h(a))', 'h((a)', 'h(a) AS', 'h(a) r', 'h(a) ASr',
    'h(a) AS r s', 'h(a)(b)', 'h("a)', 'h(''a)']) written;

-- Lookups.
SELECT lookup_parts(written) FROM unnest(ARRAY[
    'city ON city.id = a.city_id', E' app.city as c\non c.id = id', 'city c ON(c.id = id)',
    $$"x on y" AS "on" ON note = ' on '$$, 'online one ON true', $$city ON name = 'open$$]) written;
SELECT written, lookup_parts(written) FROM unnest(ARRAY[
    '', 'city', 'city ON', 'city ON ', 'city AS ON true', 'city AS c', 'city c d ON true', '"city ON true']) written;

-- Steps. A name may start like a keyword, and a loop's query ends at its own parenthesis.
SELECT step_parts(written) FROM unnest(ARRAY[
    'load', 'sql_export', 'for each customer', 'foreach', E' SQL :\n ANALYZE t ', $$for each (TABLE t): it's$$]) written;
SELECT step_parts('For Each (' || query || ') : sql: SELECT (1)') FROM unnest(ARRAY[
    'SELECT f(1)::text', $$SELECT '): '$$, $$SELECT E'\'): '$$, 'SELECT 1 AS "): "', 'SELECT $a$ $$): $a$',
    'SELECT /* /* */ ): */ 1', E'SELECT -- ): \n1', 'SELECT 1a, ""']) query;
SELECT written, step_parts(written) FROM unnest(ARRAY[
    '', ' ', 'sql:', 'for each (): a', 'for each (SELECT 1)', 'for each (SELECT 1):', 'for each (SELECT ''): a',
    'for each (SELECT /* ): a', 'for each SELECT 1: a']) written;
