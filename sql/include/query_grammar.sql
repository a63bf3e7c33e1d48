\set ECHO none
-- A grammar of the queries that a transform keeps at each commit. It needs test.draw() of sql/include/models.sql.
--
-- Every relation and query has the columns id int, x int, y numeric and t text. A rule names other symbols in braces.
-- Each query has one right answer, as text: where it chooses among equal numbers, such as 1.0 and 1.00, it first gives
-- them one scale, and an order that matters is total.
CREATE TABLE test.rules (
    number serial PRIMARY KEY,
    symbol text,
    body   text,
    key    text[], -- of a query: columns that are unique in its result, whatever it reads
    uses   int DEFAULT 0
);

INSERT INTO test.rules (symbol, key, body) VALUES
('query', NULL, 'SELECT l.id, {int} AS x, {numeric} AS y, {text} AS t FROM {deep} l WHERE {filter}'),
('query', NULL, 'SELECT l.id, r.id AS x, l.y + r.y AS y, r.t FROM {deep} l JOIN {shallow} r ON {on}'),
('query', NULL, 'SELECT l.id, r.id AS x, coalesce(r.y, l.y) AS y, l.t FROM {deep} l LEFT JOIN {shallow} r ON {on}'),
('query', NULL, 'SELECT l.id, r.id AS x, r.y, r.t FROM {shallow} l LEFT JOIN {deep} r ON {on} WHERE r.x IS NULL OR {filter}'),
('query', NULL, 'SELECT r.id, l.id AS x, l.y, coalesce(l.t, r.t) AS t FROM {deep} l RIGHT JOIN {shallow} r ON {on}'),
('query', NULL, 'SELECT l.id, r.id AS x, r.y, l.t FROM {deep} l FULL JOIN {shallow} r ON {equal}'),
('query', NULL, 'SELECT l.id, r.id AS x, l.y, r.t FROM {shallow} l FULL JOIN {deep} r ON {equal} AND {unequal}'),
('query', NULL, 'SELECT id, l.x, r.y, l.t FROM {deep} l {side} JOIN {shallow} r USING (id)'),
('query', NULL, 'SELECT l.id, r.id AS x, s.y, r.t FROM {deep} l {side} JOIN {table} r ON {equal} {side} JOIN {table} s ON s.id = r.x'),
('query', NULL, 'SELECT l.id, r.id AS x, r.y, l.t FROM {deep} l, {table} r WHERE {on}'),
('query', NULL, 'SELECT l.id, r.id AS x, l.y - r.y AS y, r.t FROM a l {side} JOIN a r ON {equal}'),
('query', NULL, 'WITH w AS (SELECT * FROM {deep} l) SELECT l.id, r.id AS x, r.y, l.t FROM w l {side} JOIN w r ON {equal}'),
('query', NULL, 'WITH w AS MATERIALIZED (SELECT * FROM {deep} l), v AS (SELECT * FROM w l WHERE {filter}) '
                'SELECT * FROM w l WHERE NOT EXISTS (SELECT FROM v r WHERE {on})'),
('query', '{id}', 'SELECT {group} AS id, {int of rows} AS x, {numeric of rows} AS y, {text of rows} AS t FROM {deep} l GROUP BY 1'),
('query', '{id}', 'SELECT {group} AS id, count(*)::int AS x, sum(l.y) AS y, avg(l.y)::text AS t FROM {deep} l GROUP BY 1'),
('query', '{id}', 'SELECT l.x AS id, {int of rows} AS x, {numeric of rows} AS y, max(r.t) AS t '
                  'FROM {deep} l {side} JOIN {table} r ON {equal} GROUP BY l.x'),
('query', '{id,t}', 'SELECT {group} AS id, {int of rows} AS x, {numeric of rows} AS y, l.t FROM {deep} l GROUP BY 1, l.t HAVING {having}'),
('query', '{id}', 'SELECT l.x AS id, {int of rows} AS x, {numeric of rows} AS y, {text of rows} AS t FROM {deep} l GROUP BY l.x '
                  'HAVING {having of x}'),
('query', '{}', 'SELECT {int of rows} AS id, {int of rows} AS x, {numeric of rows} AS y, {text of rows} AS t FROM {deep} l WHERE {filter}'),
('query', '{}', 'SELECT 1 AS id, {int of rows} AS x, {numeric of rows} AS y, {text of rows} AS t FROM {deep} l HAVING {having}'),
('query', '{id,x,y,t}', 'SELECT DISTINCT {group} AS id, l.x % 2 AS x, round(l.y / 4) AS y, l.t FROM {deep} l'),
('query', '{id}', 'SELECT DISTINCT ON (1) {group} AS id, l.id AS x, l.y, l.t FROM {deep} l ORDER BY 1, {total order}'),
('query', NULL, 'SELECT l.id, l.x, l.y, l.t FROM {deep} l UNION ALL SELECT l.id + 10, l.x, l.y, l.t FROM {shallow} l'),
('query', NULL, 'SELECT {coarse} FROM {deep} l {set operator} SELECT {coarse} FROM {shallow} l'),
('query', NULL, 'SELECT {coarse} FROM {shallow} l {set operator} SELECT {coarse} FROM {deep} l'),
('query', NULL, 'SELECT {coarse} FROM {deep} l {set operator} (SELECT {coarse} FROM {table} l {set operator} SELECT {coarse} FROM {table} l)'),
('query', NULL, 'SELECT * FROM {deep} l WHERE {test}'),
('query', NULL, 'SELECT * FROM {deep} l WHERE {test} OR {filter}'),
('query', NULL, 'SELECT * FROM {deep} l WHERE {test} AND NOT ({test})'),
('query', NULL, 'SELECT * FROM {table} l WHERE {not} EXISTS (SELECT FROM {deep} r WHERE {on})'),
('query', NULL, 'SELECT l.id, l.x, {scalar} AS y, ({test})::text AS t FROM {deep} l'),
('query', NULL, 'SELECT l.id, l.x, (SELECT sum(r.y) FROM {deep} r WHERE {on}) AS y, l.t FROM {table} l'),
('query', NULL, 'SELECT l.id, ({in order} OVER w)::int AS x, sum(l.y) OVER (w {rows}) AS y, lag(l.t) OVER w AS t FROM {deep} l '
                'WINDOW w AS ({partition} ORDER BY {total order})'),
('query', NULL, 'SELECT l.id, ({among peers} OVER ({partition} ORDER BY l.x {peers}))::int AS x, avg(l.y) OVER ({partition}) AS y, l.t '
                'FROM {deep} l'),
('query', NULL, 'SELECT l.x AS id, (rank() OVER (ORDER BY count(*)))::int AS x, sum(sum(l.y)) OVER (ORDER BY l.x) AS y, min(l.t) AS t '
                'FROM {deep} l GROUP BY l.x');

INSERT INTO test.rules (symbol, body)
SELECT symbol, unnest(bodies) FROM (VALUES
('table', ARRAY['a', 'b', 'c']),
('view', ARRAY['joined', 'grouped']),
('int', ARRAY['l.x', '(l.x + l.id) % 5', 'coalesce(l.x, 0)', 'CASE WHEN l.y > 3 THEN l.id END', 'length(l.t)']),
('numeric', ARRAY['l.y', 'l.y * 1.5', 'l.y + l.x', 'nullif(l.y, 2)']),
('text', ARRAY['l.t', 'upper(l.t)', 'l.t || l.x', 'coalesce(l.t, ''none'')']),
('filter', ARRAY['l.x < 4', 'l.y >= 2', 'l.t IS DISTINCT FROM ''p''', '(l.x IS NULL OR l.id % 2 = 0)', 'l.id NOT IN (1, 4)']),
('side', ARRAY['INNER', 'LEFT', 'RIGHT', 'FULL']),
('equal', ARRAY['l.x = r.id', 'l.id = r.x', 'l.x = r.x', 'l.id = r.id', 'l.y = r.y', 'l.t = r.t AND l.x = r.x', 'l.x + 1 = r.id % 4']),
('unequal', ARRAY['l.y < r.y', 'l.id <> r.id', 'r.t <> ''q''', 'l.x > 1']),
('on', ARRAY['{equal}', '{equal}', '{equal} AND {unequal}', 'l.x BETWEEN r.id - 1 AND r.id', 'l.y >= r.y AND l.y < r.y + 1',
             'l.id > r.id + 3', '(l.x = r.id OR l.id = r.x)', 'l.x IS NOT DISTINCT FROM r.x']),
('group', ARRAY['l.x', 'l.id % 3', 'l.x / 2', 'l.id']),
('int of rows', ARRAY['count(*)::int', 'count(l.y)::int', 'count(DISTINCT l.x)::int', 'sum(l.x)::int', 'min(l.id)', 'max(l.x)',
                      '(count(*) FILTER (WHERE {filter}))::int', 'bool_or(l.y > 3)::int', 'bool_and(l.x < 4)::int',
                      'percentile_disc(0.5) WITHIN GROUP (ORDER BY l.id)', 'max(l.id) FILTER (WHERE {filter})']),
('numeric of rows', ARRAY['sum(l.y)', 'avg(l.y)', 'avg(l.x)', 'sum(l.y) FILTER (WHERE {filter})', 'sum(DISTINCT round(l.y, 1))',
                          'min(trim_scale(l.y))', 'max(round(l.y, 2))', 'sum(l.y * l.x) / nullif(count(l.t), 0)', 'var_pop(l.y)',
                          '(percentile_cont(0.25) WITHIN GROUP (ORDER BY l.x))::numeric', 'sum(l.id::bigint)']),
('text of rows', ARRAY['min(l.t)', 'max(l.t)', 'left(string_agg(l.t, '''' ORDER BY l.id, l.t), 30)',
                       'left(string_agg(DISTINCT l.t, ''-'' ORDER BY l.t), 30)', 'left(array_agg(l.x ORDER BY l.x DESC)::text, 30)']),
('having', ARRAY['count(*) > 1', 'sum(l.y) > 3', 'min(l.id) < 4 OR bool_or(l.t IS NULL)',
                 'count(*) >= (SELECT min(r.x) FROM {shallow} r)']),
('having of x', ARRAY['{not} EXISTS (SELECT FROM {shallow} r WHERE r.id = l.x)', 'max(l.id) {not} IN (SELECT r.id FROM {table} r)',
                      'count(*) >= (SELECT count(*) FROM {table} r WHERE r.x = l.x)']),
('total order', ARRAY['l.id, l.x, l.y::text, l.t', 'l.y DESC NULLS LAST, l.y::text, l.t, l.x, l.id', 'l.t NULLS FIRST, l.id DESC, l.x, l.y::text']),
('coarse', ARRAY['l.x AS id, 0 AS x, 1.0 AS y, text ''p'' AS t', 'l.id % 4 AS id, 0 AS x, 1.0 AS y, l.t',
                 'l.x AS id, l.id % 2 AS x, round(l.y / 8, 0) + 1.0 AS y, text ''p'' AS t']),
('set operator', ARRAY['UNION', 'UNION ALL', 'INTERSECT', 'INTERSECT ALL', 'EXCEPT', 'EXCEPT ALL']),
('not', ARRAY['', 'NOT']),
('test', ARRAY['EXISTS (SELECT FROM {shallow} r WHERE {on})', 'NOT EXISTS (SELECT FROM {shallow} r WHERE {on})',
               '{not} EXISTS (SELECT FROM {table} r WHERE r.x = 2)', 'l.x IN (SELECT r.id FROM {shallow} r)',
               'l.id NOT IN (SELECT r.x FROM {shallow} r WHERE r.id < 4)', 'l.x {not} IN (SELECT r.x FROM {table} r WHERE {unequal})',
               '(l.x, l.t) {not} IN (SELECT r.x, r.t FROM {table} r)', 'l.y > ANY (SELECT r.y FROM {shallow} r WHERE {on})',
               'l.id >= ALL (SELECT r.x FROM {table} r WHERE r.t = ''p'')', 'l.y <= {scalar}',
               'EXISTS (SELECT FROM {table} r WHERE {equal} AND {not} EXISTS (SELECT FROM {table} s WHERE s.id = r.x AND s.x <> l.id))']),
('scalar', ARRAY['(SELECT sum(r.y) FROM {shallow} r WHERE {on})', '(SELECT count(*)::numeric FROM {shallow} r WHERE {on})',
                 '(SELECT avg(r.y) FROM {shallow} r)', '(SELECT r.y FROM {table} r WHERE r.id = l.x)',
                 '(SELECT max(r.x) + l.y FROM {table} r WHERE r.id < l.id)']),
('partition', ARRAY['', 'PARTITION BY l.x', 'PARTITION BY l.t', 'PARTITION BY l.id % 2, l.x > 2']),
('in order', ARRAY['row_number()', 'ntile(3)', 'lead(l.id)', 'first_value(l.x)', 'nth_value(l.id, 2)']),
('rows', ARRAY['', 'ROWS 1 PRECEDING', 'ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING',
               'ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW']),
('among peers', ARRAY['rank()', 'dense_rank()', 'count(*)', 'max(l.id)', 'sum(l.id) FILTER (WHERE {filter})']),
('peers', ARRAY['', 'RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING', 'GROUPS 1 PRECEDING EXCLUDE TIES'])
) symbols (symbol, bodies);

-- One of the symbol's least used rules, or one that leads to an unused rule, so that a short run meets them all.
CREATE FUNCTION test.draw_rule(wanted text) RETURNS test.rules LANGUAGE plpgsql AS $$
DECLARE
    numbers int[] = ARRAY(
        SELECT number FROM test.rules WHERE symbol = wanted
        ORDER BY uses > 0, NOT body LIKE ANY (ARRAY(SELECT DISTINCT '%{' || symbol || '}%' FROM test.rules WHERE uses = 0)), uses
        FETCH FIRST ROW WITH TIES);
    place int = test.draw(cardinality(numbers));
    rule test.rules;
BEGIN
    UPDATE test.rules SET uses = uses + 1 WHERE number = (SELECT n FROM unnest(numbers) n ORDER BY n OFFSET place LIMIT 1)
    RETURNING * INTO STRICT rule;
    RETURN rule;
END $$;

-- Replaces the symbols of a text. {deep} is a query that nests `depth` levels, and {shallow} is now and then a query of
-- one level. Any other relation is a table, a view, or a relation that the caller has added as a rule for {transform}.
CREATE FUNCTION test.expand(body text, depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    wanted text;
BEGIN
    LOOP
        wanted = substring(body FROM '\{([a-z ]+)\}');
        EXIT WHEN wanted IS NULL;
        body = regexp_replace(body, '\{[a-z ]+\}', CASE
            WHEN wanted NOT IN ('deep', 'shallow') THEN (test.draw_rule(wanted)).body
            WHEN wanted = 'deep' AND depth > 0 THEN '(' || test.expand('{query}', depth - 1) || ')'
            WHEN depth > 0 AND test.draw(5) = 0 THEN '(' || test.expand('{query}', 0) || ')'
            WHEN test.draw(6) = 0 AND EXISTS (SELECT FROM test.rules WHERE symbol = 'transform') THEN '{transform}'
            WHEN test.draw(8) = 0 THEN '{view}'
            ELSE '{table}' END);
    END LOOP;
    RETURN body;
END $$;
\set ECHO all
