-- Bad data in a transform: the key keeps its state, the others go on, and the pace of applying makes no difference.
\i sql/include/keeping.sql
CREATE TABLE item (id int PRIMARY KEY, code text, parts int, size int[]);
INSERT INTO item VALUES (1, 'a', 1, '{1}'), (2, 'b', 2, '{2}'), (3, NULL, 3, '{3}');

-- Each query is declared three times: applied at each commit, applied once, and filled at the end.
CREATE TABLE test.queries (name text, query text, key text[]);
INSERT INTO queries VALUES
    ('by_code', 'SELECT code, id FROM item', '{code}'),
    ('share', 'SELECT id, 12 / parts AS share FROM item', '{id}'),
    ('sizes', 'SELECT id % 2 AS odd, array_agg(size ORDER BY id) AS sizes FROM item GROUP BY 1', '{odd}');
SELECT count(cdc_create_transform('dw.' || name || pace, query, key)) FROM queries, unnest('{"", _once}'::text[]) pace;
SELECT settled();
SELECT count(cdc_pause('dw.' || name || '_once')) FROM queries;
CREATE FUNCTION test.errors() RETURNS SETOF text LANGUAGE sql SET client_min_messages = error AS $$
    SELECT FROM cdc_apply();
    SELECT name || ': ' || last_error FROM cdc.status WHERE state = 'error' ORDER BY name $$;

-- A duplicate key, NULL too.
UPDATE item SET code = 'a' WHERE id = 2;
SELECT errors();
INSERT INTO item VALUES (4, NULL, 4, '{4}'), (5, 'a', 6, '{5}');
SELECT errors();
SELECT * FROM dw.by_code ORDER BY code;
DELETE FROM item WHERE id IN (1, 3);
SELECT errors();
UPDATE item SET code = 'c' WHERE id = 2;
SELECT errors();
SELECT story('dw.by_code', 'code');

-- An expression that fails, on a row that had a value and on a new one.
UPDATE item SET parts = 0 WHERE id = 2;
SELECT errors();
INSERT INTO item VALUES (6, 'f', 0, '{6}');
UPDATE item SET parts = 12 WHERE id = 4;
SELECT errors();
SELECT * FROM dw.share ORDER BY id;
UPDATE item SET parts = 1 WHERE id = 2;
SELECT errors();
DELETE FROM item WHERE id = 6;
SELECT errors();
SELECT story('dw.share');

-- An aggregate that fails makes the instant bad for all keys.
UPDATE item SET size = '{2, 2}' WHERE id = 2;
SELECT errors();
UPDATE item SET size = '{50}' WHERE id = 5;
SELECT errors();
SELECT * FROM dw.sizes ORDER BY odd;
UPDATE item SET size = '{4, 4}' WHERE id = 4;
SELECT errors();
DELETE FROM item WHERE id = 5;
SELECT errors();
SELECT story('dw.sizes', 'odd');

SELECT count(cdc_resume('dw.' || name || '_once')), count(cdc_create_transform('dw.' || name || '_last', query, key)) FROM queries;
SELECT settled(), rebuilt();
SELECT name, same_history('dw.' || name, 'dw.' || name || '_once') AS once, same_history('dw.' || name, 'dw.' || name || '_last') AS last
FROM queries ORDER BY name;
SELECT DISTINCT step, message FROM cdc.error_log WHERE step LIKE '%\_last' ORDER BY 1, 2;

-- A failure among many changes, and many rows with one key.
CREATE TABLE many (id int PRIMARY KEY, n int);
INSERT INTO many SELECT i, 1 FROM generate_series(1, 3000) i;
SELECT cdc_create_transform('dw.inverse', 'SELECT id, 12 / n AS inverse FROM many'),
       cdc_create_transform('dw.by_n', 'SELECT n, id FROM many', '{n}', history => false);
SELECT errors();
UPDATE many SET n = CASE id WHEN 7 THEN 0 ELSE 2 END;
UPDATE many SET n = 3 WHERE id = 8;
SELECT errors();
SELECT inverse, count(*) FROM dw.inverse GROUP BY 1 ORDER BY 1;
DELETE FROM many WHERE id < 3000;
SELECT settled();
SELECT * FROM dw.by_n;

-- The owner's columns, triggers and unique indexes work. A key is written once in an apply.
CREATE TABLE seat (id int PRIMARY KEY, place int);
INSERT INTO seat VALUES (1, 10), (2, 20);
SELECT cdc_create_transform('dw.seats', 'SELECT id, place FROM seat');
SELECT settled();
CREATE UNIQUE INDEX ON dw.seats (place);
ALTER TABLE dw.seats ADD note text DEFAULT 'new', ADD writes int DEFAULT 0;
UPDATE dw.seats SET note = 'mine ' || id;
CREATE FUNCTION test.count_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.writes = NEW.writes + 1; RETURN NEW; END $$;
CREATE TRIGGER count_write BEFORE INSERT OR UPDATE ON dw.seats FOR EACH ROW EXECUTE FUNCTION test.count_write();
UPDATE seat SET place = place + 1;
UPDATE seat SET place = 31 - place;
INSERT INTO seat VALUES (3, 30);
SELECT settled();
SELECT * FROM dw.seats ORDER BY id;

-- cdc_verify finds what an outside hand has done, and cdc_rebuild mends it.
DROP TRIGGER count_write ON dw.seats;
UPDATE dw.seats SET place = 99 WHERE id = 1;
DELETE FROM dw.seats WHERE id = 2;
UPDATE ods_internal.dw_seats__prior SET place = 0 WHERE place = 11;
DELETE FROM ods_internal.dw_seats__prior WHERE place = 21;
SELECT DISTINCT key, regexp_replace(problem, '\d{4}-[-\d :.+]+\d', 'T') FROM cdc_verify('dw.seats') ORDER BY 1, 2;
SELECT cdc_rebuild('dw.seats');
SELECT settled();
