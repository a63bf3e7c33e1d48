-- Random queries, as of random instants, give what they gave at the time.
\i sql/include/as_of.sql
SELECT setseed(0.16);
SET synchronous_commit = off;
CREATE TABLE a (id int PRIMARY KEY, x int, y numeric(9, 1), t text);
CREATE TABLE b (gone int, t text, y numeric(9, 1), x int, id int PRIMARY KEY);
ALTER TABLE b DROP gone;
CREATE TABLE c (id int PRIMARY KEY, x int, y numeric(9, 1), t text) PARTITION BY HASH (id);
CREATE TABLE c0 PARTITION OF c FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE c1 (y numeric(9, 1), t text, id int NOT NULL, x int);
ALTER TABLE c ATTACH PARTITION c1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO a SELECT n, n * 7 % 20, n, 'p' FROM generate_series(0, 19) n;
INSERT INTO b SELECT t, y, id, x FROM a;
INSERT INTO c TABLE a;
SELECT cdc_enable_table('a'), cdc_enable_table('b', live_views => false), cdc_enable_table('c'), cdc_create_history_index('a', '{x}');
CREATE VIEW ab AS SELECT a.id, b.x, a.y, b.t FROM a LEFT JOIN b ON b.id = a.x;
CREATE FUNCTION above(int) RETURNS SETOF c LANGUAGE sql STABLE AS 'SELECT * FROM c WHERE x > $1';
CREATE FUNCTION y_of(int) RETURNS numeric LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN y FROM b WHERE id = $1; END $$;

CREATE FUNCTION pick(VARIADIC text[]) RETURNS text LANGUAGE sql RETURN $1[1 + floor(random() * cardinality($1))];
CREATE FUNCTION number() RETURNS int LANGUAGE sql RETURN floor(random() * 20);

-- Every relation and query has the columns id, x, y and t.
CREATE FUNCTION random_query(depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    one text := CASE WHEN depth > 0 THEN '(' || random_query(depth - 1) || ')' ELSE pick('a', 'b', 'c', 'c0', 'c1', 'ab', 'above(5)') END;
    other text := pick('a', 'b', 'c', 'c1', 'ab', 'above(9)');
BEGIN
    RETURN format(pick(
        'SELECT id, x, y, t FROM %1$s l WHERE %3$s %5$s %6$s',
        'SELECT id, x, y, t FROM %1$s l WHERE %3$s IN (%6$s, 3, 4) OR t IS NULL',
        'SELECT l.id, r.x, l.y, r.t FROM %1$s l %7$s JOIN %2$s r ON l.%3$s = r.%4$s',
        'SELECT id, x, y, t FROM %1$s l WHERE %8$s EXISTS (SELECT FROM %2$s r WHERE r.%4$s = l.%3$s)',
        'SELECT id, x, (SELECT max(y) FROM %2$s r WHERE r.%4$s %5$s l.%3$s) AS y, t FROM %1$s l',
        'SELECT l.id, r.x, r.y, l.t FROM %1$s l, LATERAL (SELECT * FROM %2$s r WHERE r.id >= l.x ORDER BY id LIMIT 1) r',
        'SELECT %3$s AS id, count(*)::int AS x, sum(y) AS y, max(t) AS t FROM %1$s l GROUP BY 1',
        'SELECT min(id) AS id, max(x) AS x, min(y) AS y, text ''all'' AS t FROM %1$s l',
        'SELECT id, rank() OVER (ORDER BY y)::int AS x, y_of(x) AS y, l::text AS t FROM %1$s l',
        'SELECT id, x, y, t FROM %1$s l %9$s SELECT id, x, y, t FROM %2$s r',
        'WITH w AS (SELECT * FROM %1$s l) SELECT l.id, r.x, l.y, r.t FROM w l JOIN w r ON l.%3$s = r.id'),
        one, other, pick('id', 'x'), pick('id', 'x'), pick('=', '<', '>='), number(), pick('', 'LEFT', 'RIGHT', 'FULL'),
        pick('', 'NOT'), pick('UNION', 'UNION ALL', 'EXCEPT'));
END $$;

CREATE FUNCTION random_change() RETURNS text LANGUAGE sql RETURN format(pick(
    'INSERT INTO %1$s (id, x, y, t) SELECT n, number(), number(), pick(''p'', ''q'', NULL) FROM generate_series(%2$s, %2$s + 6) n ON CONFLICT DO NOTHING',
    'INSERT INTO %1$s (id, x, y) VALUES (%2$s, %3$s, 1) ON CONFLICT (id) DO UPDATE SET t = ''again''',
    'UPDATE %1$s SET x = (x + %3$s) %% 20, y = y + 0.5 WHERE id %% 3 = %2$s %% 3',
    'UPDATE %1$s l SET id = %3$s WHERE id = %2$s AND NOT EXISTS (SELECT FROM %1$s WHERE id = %3$s)',
    'DELETE FROM %1$s WHERE x BETWEEN %2$s AND %2$s + 2',
    CASE WHEN random() < 0.1 THEN 'TRUNCATE %1$s' ELSE 'UPDATE %1$s SET t = NULL, x = NULL WHERE id = %2$s' END),
    pick('a', 'b', 'c'), number(), number());

-- The last rounds stay unapplied.
CREATE TEMP TABLE answers (at timestamptz, query text, answer text);
DO $$
DECLARE
    query text;
BEGIN
    FOR round IN 1..40 LOOP
        FOR change IN 1..6 LOOP
            EXECUTE random_change();
        END LOOP;
        IF random() < 0.1 THEN ROLLBACK; ELSE COMMIT; END IF;
        IF round < 33 AND random() < 0.3 THEN PERFORM cdc_apply(); END IF;
        IF round = 20 THEN ANALYZE; END IF;
        COMMIT;
        FOR i IN 1..8 LOOP
            query := random_query(i % 3);
            INSERT INTO answers VALUES (clock_timestamp(), query, answer(query));
        END LOOP;
        COMMIT;
    END LOOP;
END $$;

CREATE FUNCTION answer_at(instant timestamptz, query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM cdc_set_as_of(instant, true), set_config('enable_hashjoin', pick('on', 'off'), true),
            set_config('enable_seqscan', pick('on', 'off'), true), set_config('jit', 'off', true);
    RETURN answer(query);
END $$;
SELECT count(*), count(answer) > 220 AS most_have_rows, count(*) FILTER (WHERE answer IS DISTINCT FROM answer(query)) > 220 AS most_have_changed
FROM answers;
SELECT * FROM (SELECT *, answer_at(at, query) AS as_of FROM (TABLE answers ORDER BY random()) a OFFSET 0) a
WHERE as_of IS DISTINCT FROM answer;
