-- A transaction that reads a live view after each of its writes reads only the changes of the key.
\i sql/include/store.sql
\i sql/include/pages.sql
CREATE TABLE t (id int PRIMARY KEY, v int, note text);
INSERT INTO t SELECT n, 0 FROM generate_series(1, 3000) n;
SELECT cdc_enable_table('t');
CREATE PROCEDURE check_key(key int) LANGUAGE plpgsql AS $$
BEGIN
    ASSERT (SELECT v FROM ods.t_live WHERE id = key) IS NOT DISTINCT FROM (SELECT v FROM t WHERE id = key), key;
END $$;
CREATE FUNCTION write_and_read(writes int, keys int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN 1 .. writes LOOP
        UPDATE t SET v = v + 1 WHERE id = 1 + n % keys;
        CALL check_key(1 + n % keys);
    END LOOP;
END $$;
SET max_parallel_workers_per_gather = 0;
CREATE FUNCTION pages_each(writes int, keys int) RETURNS numeric LANGUAGE sql
RETURN pages_read('t', format('SELECT write_and_read(%s, %s)', writes, keys)) / writes::numeric;
SELECT pages_each(200, 3000) AS few \gset
SELECT settle('t');
SELECT pages_each(2000, 3000) < 1.5 * :few AS is_linear_in_keys;
SELECT settle('t');
SELECT pages_each(200, 1) AS few \gset
SELECT settle('t');
SELECT pages_each(2000, 1) < 1.5 * :few AS is_linear_in_one_key;
SELECT settle('t');

-- Every kind of write, with rollbacks, on few keys.
CREATE PROCEDURE stir(steps int) LANGUAGE plpgsql AS $$
DECLARE
    key int;
BEGIN
    FOR n IN 1 .. steps LOOP
        key := 1 + floor(random() * 4);
        BEGIN
            CASE floor(random() * 6)
            WHEN 0 THEN DELETE FROM t WHERE id = key;
            WHEN 1 THEN INSERT INTO t VALUES (key, floor(random() * 3)) ON CONFLICT DO NOTHING;
            WHEN 2 THEN UPDATE t SET id = 1 + id % 4 WHERE id = key;
            WHEN 3 THEN UPDATE t SET v = floor(random() * 3) WHERE id < 40;
            ELSE UPDATE t SET v = floor(random() * 3) WHERE id = key;
            END CASE;
            CALL check_key(key);
            IF random() < 0.2 THEN RAISE unique_violation; END IF;
        EXCEPTION WHEN unique_violation THEN NULL;
        END;
        CALL check_key(1 + n % 4);
    END LOOP;
END $$;
SELECT setseed(0.5);
CALL stir(400);
SELECT settle('t');

-- A trigger that writes the row again has the changes recorded out of their order.
CREATE FUNCTION write_again() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE t SET v = v + 1 WHERE id = NEW.id AND v < 2;
    RETURN NULL;
END $$;
CREATE TRIGGER a_first AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION write_again();
CALL stir(200);
DROP TRIGGER a_first ON t;
SELECT settle('t');

-- An open cursor keeps its own view, and the table may change its shape in between.
INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING;
UPDATE t SET v = 0, note = 'first' WHERE id = 1;
BEGIN;
SELECT write_and_read(100, 1);
DECLARE earlier CURSOR FOR SELECT v FROM ods.t_live WHERE id = 1;
SELECT write_and_read(100, 1);
FETCH ALL earlier;
CLOSE earlier;
UPDATE t SET note = 'changed' WHERE id = 1;
SELECT write_and_read(10, 1);
ALTER TABLE t DROP note;
SELECT write_and_read(10, 1);
SELECT v, hdr__changed_columns FROM ods.t_live_history WHERE id = 1 AND hdr__lsn IS NULL;
ALTER TABLE t ALTER v TYPE bigint;
UPDATE t SET v = 7 WHERE id = 1;
SELECT v FROM ods.t_live WHERE id = 1;
COMMIT;
SELECT settle('t');

-- A list of keys is read like each of them, also after a key's first column, and with a key that is listed twice.
CREATE OR REPLACE PROCEDURE check_key(key int) LANGUAGE plpgsql AS $$
BEGIN
    ASSERT ARRAY(SELECT (id, v)::text FROM ods.t_live WHERE id IN (key, key + 1, NULL, 3) ORDER BY id) =
           ARRAY(SELECT (id, v)::text FROM t WHERE id IN (key, key + 1, 3) ORDER BY id), key;
END $$;
SELECT pages_each(200, 3000) AS few \gset
SELECT settle('t');
SELECT pages_each(2000, 3000) < 1.5 * :few AS is_linear_in_keys;
SELECT settle('t');
SELECT pages_each(200, 2) AS few \gset
SELECT settle('t');
SELECT pages_each(2000, 2) < 1.5 * :few AS is_linear_in_two_keys;
SELECT settle('t');
CALL stir(300);
CREATE TRIGGER a_first AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION write_again();
CALL stir(200);
SELECT settle('t');

-- These two numbers have one hash.
CREATE TABLE pair (a varchar, b bigint, c int, v int, PRIMARY KEY (a, b, c));
INSERT INTO pair SELECT a, b, c, 0 FROM unnest('{x, y}'::text[]) a, unnest('{1, 4294967296}'::bigint[]) b, generate_series(1, 100) c;
SELECT cdc_enable_table('pair');
BEGIN;
UPDATE pair SET v = 1 WHERE c > 1;
DO $$ BEGIN FOR n IN 1 .. 9 LOOP UPDATE pair SET v = n WHERE c = 1 AND (b = 1) = (n IN (1, 2, 8, 9)); END LOOP; END $$;
SELECT a, b, c, v FROM ods.pair_live WHERE a = 'x' AND b IN (1, 4294967296) AND c = 1 ORDER BY b;
SELECT a, b, c, v FROM ods.pair_live WHERE a IN ('x', 'y') AND b = 1 AND c = ANY ('{{1}, {2}}'::bigint[]) ORDER BY a, c;
SELECT count(*) FROM ods.pair_live WHERE a = ANY ('{}');
SELECT count(*) FROM ods.pair_live WHERE a = ANY (string_to_array(current_setting('no.list', true), ','));
COMMIT;
