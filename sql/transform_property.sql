-- Transforms of random queries, applied at random paces, equal at every instant what their queries gave at the time.
-- PG_CDC_SEED chooses other queries and changes, and PG_CDC_SIZE multiplies the number of queries.
\i sql/include/store.sql
\i sql/include/models.sql
\i sql/include/query_grammar.sql
\i sql/include/transform_oracle.sql
\set size 1
\getenv size PG_CDC_SIZE
SET client_min_messages = error;
SET jit = off;

CREATE TABLE a (id int PRIMARY KEY, x int, y numeric, t text);
CREATE TABLE b (gone int, id int PRIMARY KEY, x int, y numeric, t text);
ALTER TABLE b DROP gone;
CREATE TABLE c (id int PRIMARY KEY, x int, y numeric, t text) PARTITION BY HASH (id);
CREATE TABLE c0 PARTITION OF c FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE c1 PARTITION OF c FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE VIEW joined AS SELECT a.id, b.x, a.y, b.t FROM a LEFT JOIN b ON b.id = a.x;
CREATE VIEW grouped AS SELECT x AS id, count(*)::int AS x, sum(y) AS y, max(t) AS t FROM joined GROUP BY 1;

CREATE FUNCTION pick(VARIADIC text[]) RETURNS text LANGUAGE sql RETURN one_of($1);
CREATE FUNCTION any_x() RETURNS int LANGUAGE sql RETURN nullif(draw(7), 6);
CREATE FUNCTION any_y() RETURNS numeric LANGUAGE sql
    RETURN pick('1', '1.0', '2', '2.00', '2.5', '3.125', '4', '4.0', '7.50', '-2', '0', NULL)::numeric;
CREATE FUNCTION any_t() RETURNS text LANGUAGE sql RETURN pick('p', 'p', 'q', 'rs', NULL);

CREATE FUNCTION random_change() RETURNS text LANGUAGE sql RETURN format(pick(
    'INSERT INTO %1$s SELECT n, any_x(), any_y(), any_t() FROM generate_series(%2$s / 2, %2$s / 2 + 4) n ON CONFLICT DO NOTHING',
    'INSERT INTO %1$s VALUES (%2$s, %4$L, %5$L, %6$L) ON CONFLICT (id) DO UPDATE SET x = excluded.x, y = excluded.y, t = excluded.t',
    'UPDATE %1$s SET x = %4$L WHERE id = %2$s',
    'UPDATE %1$s SET y = %5$L WHERE id %% 4 = %2$s %% 4',
    'UPDATE %1$s SET y = round(y, %3$s %% 4) WHERE id %% 2 = %2$s %% 2',
    'UPDATE %1$s SET t = %6$L, x = (x + 1) %% 6 WHERE id %% 3 = %2$s %% 3',
    'UPDATE %1$s SET id = %3$s WHERE id = (SELECT max(id) FROM %1$s WHERE id <= %2$s) AND NOT EXISTS (SELECT FROM %1$s WHERE id = %3$s)',
    CASE draw(5) WHEN 0 THEN 'TRUNCATE %1$s' ELSE 'DELETE FROM %1$s WHERE id = %2$s OR x = %3$s' END),
    pick('a', 'b', 'c'), draw(9), draw(9), any_x(), any_y(), any_t());

-- A query whose key is not sure gets some key, under which it may have duplicates, or has its equal rows counted.
-- The small ones with a sure key are inputs of later ones.
CREATE PROCEDURE draw_transforms(count int, steps int) LANGUAGE plpgsql SET search_path = plain, public, test AS $$
DECLARE
    one transforms;
    rule rules;
    depth int;
BEGIN
    FOR n IN 1..count LOOP
        rule = draw_rule('query');
        depth = pick('0', '0', '1', '1', '2');
        one = ROW('t' || lpad(n::text, 4, '0'), expand(rule.body, depth), rule.key, draw(3) = 0 AND rule.key <> '{}', NULL,
                  pick('0', '0', '0', draw(steps)::text, steps::text), pick('1', '3', '6', '12', '1000'));
        IF rule.key IS NULL AND draw(3) = 0 THEN
            one.query = format('SELECT id, x, sum(y) AS y, left(string_agg(word, '''' ORDER BY word), 40) AS t '
                               'FROM (SELECT *, coalesce(t, ''~'') AS word FROM (%s) q) q GROUP BY id, x', one.query);
            one.key = '{id,x}';
        END IF;
        IF one.key IS NULL THEN
            one.key = pick('{id,x}', '{id,x,y,t}');
            one.names_key = true;
        ELSIF n % 6 = 0 THEN
            one.query = format('SELECT * FROM (%s) l ORDER BY l.y, l.y::text, l.id, l.x, l.t LIMIT 3', one.query);
            one.every = '1 second';
            one.names_key = true;
        ELSIF depth = 0 AND one.query !~ '\mt\d{4}' THEN
            INSERT INTO rules (symbol, body) VALUES ('transform', one.name);
            one.declared_at = 0;
        END IF;
        EXECUTE format('CREATE VIEW plain.%I AS %s', one.name, one.query);
        INSERT INTO transforms SELECT (one).*;
    END LOOP;
END $$;

CREATE PROCEDURE work(steps int) LANGUAGE plpgsql AS $$
DECLARE
    one transforms;
    before timestamptz;
    names text[];
BEGIN
    FOR step IN 0..steps LOOP
        FOR change IN 1..CASE step WHEN 0 THEN 0 ELSE 1 + draw(2) * draw(7) END LOOP
            EXECUTE random_change();
        END LOOP;
        before = clock_timestamp();
        IF draw(12) = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
        INSERT INTO test.steps VALUES (step, before, clock_timestamp());
        CALL record(step);
        FOR one IN SELECT * FROM sound WHERE declared_at = step LOOP
            PERFORM test.declare(one);
            COMMIT;
        END LOOP;
        PERFORM read_ahead(s, step) FROM (SELECT t AS s FROM transforms t WHERE declared_at <= step ORDER BY name OFFSET 0) t WHERE draw(12) = 0;
        names = ARRAY(SELECT name FROM (TABLE sound OFFSET 0) s WHERE declared_at <= step AND (draw(pace) = 0 OR step = steps));
        CALL apply(names, step);
        COMMIT;
    END LOOP;
    FOR one IN TABLE sound LOOP
        PERFORM examine(one);
        COMMIT;
    END LOOP;
END $$;

INSERT INTO a SELECT n, any_x(), any_y(), any_t() FROM generate_series(0, 6) n;
INSERT INTO b SELECT n, any_x(), any_y(), any_t() FROM generate_series(1, 7) n;
INSERT INTO c SELECT n, any_x(), any_y(), any_t() FROM generate_series(0, 5) n;
SELECT count(cdc_enable_table(source)) AS sources FROM unnest('{a,b,c}'::regclass[]) source;
CALL draw_transforms((40 * :size)::int, 24);
CALL work(24);

-- The run means something: it has used the whole grammar, and most results keep changing.
SELECT symbol, body AS unused FROM rules WHERE uses = 0 AND symbol <> 'transform';
SELECT avg((results > 4)::int) > 0.6 AS most_change
FROM (SELECT count(DISTINCT lines) AS results
      FROM transforms LEFT JOIN (SELECT name, array_agg(line ORDER BY line) AS lines FROM expected GROUP BY name, step) e USING (name)
      GROUP BY name) r;

SELECT format(E'seed %s, %s with key %s: %s\n    %s', :'seed', name, key, query, problem) AS failure
FROM problems JOIN transforms USING (name) ORDER BY length(query);
