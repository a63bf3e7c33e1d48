-- A change's actor is the one in force when it was written, or else the one at the commit.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, v int);
CREATE TABLE other (id int PRIMARY KEY);
SELECT cdc_enable_table('t'), cdc_enable_table('other');
CREATE VIEW actors AS
SELECT string_agg(id || ':' || coalesce(hdr__actor, '~'), ' ' ORDER BY id) AS actors FROM ods.t_live;
CREATE FUNCTION as_robot(id int) RETURNS void LANGUAGE sql SET pg_cdc.actor = 'robot' AS 'INSERT INTO t VALUES (id)';

BEGIN;
SET LOCAL pg_cdc.actor = 'alice';
INSERT INTO t VALUES (1);
INSERT INTO other VALUES (1);
SAVEPOINT s;
SET LOCAL pg_cdc.actor = 'nobody';
INSERT INTO t VALUES (0);
ROLLBACK TO s;
INSERT INTO t VALUES (2);
SET LOCAL pg_cdc.actor = 'bob';
INSERT INTO t VALUES (3);
TABLE actors;
COMMIT;
BEGIN;
INSERT INTO t VALUES (4);
SET LOCAL pg_cdc.actor = 'carol';
INSERT INTO t VALUES (5);
SET LOCAL pg_cdc.actor = 'dave';
COMMIT;
BEGIN;
SELECT as_robot(6);
INSERT INTO t VALUES (7);
COMMIT;
TABLE actors;
SELECT settle('t');
TABLE actors;
SELECT hdr__actor FROM ods.other_current;
SELECT tran_actor FROM cdc.lsn_time_mapping ORDER BY start_lsn;

-- A first change that is rolled back doesn't name the transaction's actor.
BEGIN;
SAVEPOINT s;
SELECT as_robot(8);
ROLLBACK TO s;
INSERT INTO other VALUES (8);
COMMIT;
BEGIN;
SAVEPOINT s;
INSERT INTO other VALUES (9);
ROLLBACK TO s;
SET LOCAL pg_cdc.actor = 'erin';
INSERT INTO other VALUES (9);
SET LOCAL pg_cdc.actor = '';
COMMIT;
SELECT cdc_scan() > 0 AS has_scanned;
SELECT tran_actor FROM cdc.lsn_time_mapping ORDER BY start_lsn DESC LIMIT 2;

-- Each change keeps its own, and a version has that of its last change.
BEGIN;
SET LOCAL pg_cdc.actor = 'alice';
UPDATE t SET v = 1 WHERE id = 1;
SET LOCAL pg_cdc.actor = 'bob';
UPDATE t SET v = 2 WHERE id = 1;
COMMIT;
SELECT v, hdr__actor FROM ods.t_changes WHERE id = 1 ORDER BY hdr__change_identifier;
SELECT v, hdr__actor FROM ods.t_live WHERE id = 1;

-- Each row of a statement has its own, although the trigger fires when the statement ends.
CREATE TABLE signed (id int, part int DEFAULT 0, signer text, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
CREATE TABLE signed_0 PARTITION OF signed FOR VALUES IN (0);
CREATE TABLE signed_1 PARTITION OF signed FOR VALUES IN (1);
SELECT cdc_enable_table('signed');
CREATE FUNCTION sign() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('pg_cdc.actor', NEW.signer, true);
    RETURN CASE WHEN NEW.signer <> 'refused' THEN NEW END;
END $$;
CREATE VIEW signers AS
SELECT count(*) AS changes, count(*) FILTER (WHERE coalesce(hdr__actor, '') <> signer) AS wrong
FROM ods.signed_changes WHERE hdr__operation <> 'D';
INSERT INTO signed SELECT n, n % 2, set_config('pg_cdc.actor', 'user ' || n / 3, true) FROM generate_series(1, 40) n;
TABLE signers;
CREATE TRIGGER sign BEFORE INSERT OR UPDATE ON signed FOR EACH ROW EXECUTE FUNCTION sign();
COPY signed FROM STDIN;
41	0	alice
42	1	refused
43	1	bob
44	0	bob
45	0	carol
\.
TABLE signers;
INSERT INTO signed VALUES (41, 0, 'dave'), (46, 0, 'refused'), (47, 0, 'erin'), (48, 0, 'frank')
ON CONFLICT (id, part) DO UPDATE SET signer = excluded.signer;
UPDATE signed SET part = 0, signer = 'mover ' || id WHERE id <= 20;
TABLE signers;
SELECT count(*) AS moved FROM ods.signed_changes WHERE hdr__operation = 'D' AND hdr__actor = 'mover ' || id;
-- Rows that had none get the one at the commit, also where they are written together.
INSERT INTO signed SELECT n, 0, CASE n WHEN 110 THEN 'alice' WHEN 120 THEN 'last' ELSE '' END FROM generate_series(101, 120) n;
SELECT hdr__actor, count(*) FROM ods.signed_live WHERE id > 100 GROUP BY 1 ORDER BY 1;

-- The same holds for what a WITH clause writes, also where two parts of the statement write one partition.
CREATE PROCEDURE check_signers(INOUT changes bigint DEFAULT NULL, INOUT wrong text DEFAULT NULL) LANGUAGE sql AS $$
    SELECT count(*), string_agg(id || ':' || coalesce(hdr__actor, '~'), ' ') FILTER (WHERE hdr__actor IS DISTINCT FROM signer)
    FROM ods.signed_changes WHERE hdr__operation <> 'D' AND id > 200 $$;
WITH added AS (INSERT INTO signed SELECT n, n % 2, 'user ' || n FROM generate_series(201, 204) n RETURNING id)
SELECT count(*) FROM added;
WITH changed AS (UPDATE signed SET signer = 'changer ' || id WHERE id > 200),
     added AS (INSERT INTO signed VALUES (205, 0, 'alice'), (206, 0, 'refused'), (207, 1, 'bob'))
INSERT INTO signed VALUES (208, 0, 'carol'), (209, 1, 'dave');
CALL check_signers();
DROP TRIGGER sign ON signed;
WITH added AS (INSERT INTO signed SELECT n, 0, set_config('pg_cdc.actor', 'user ' || n, true) FROM generate_series(210, 212) n)
INSERT INTO signed SELECT n, 0, set_config('pg_cdc.actor', 'user ' || n, true) FROM generate_series(213, 215) n;
CALL check_signers();

-- Nothing tells where one part's rows in a partition end and the next part's begin, so such a statement is refused.
WITH added AS (INSERT INTO signed SELECT n, 0, CASE n WHEN 218 THEN set_config('pg_cdc.actor', 'second', true) ELSE 'second' END
               FROM generate_series(218, 219) n)
INSERT INTO signed VALUES (216, 0, NULL), (217, 0, NULL);

-- And for a COPY that reports no progress, in which a nested statement writes and a rollback gives an actor back.
CREATE FUNCTION sign_and_nest() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('pg_cdc.actor', 'nested', true);
    INSERT INTO signed VALUES (NEW.id + 100, NEW.part, 'nested');
    PERFORM set_config('pg_cdc.actor', NEW.signer, true);
    BEGIN
        INSERT INTO signed VALUES (NEW.id + 100, NEW.part, set_config('pg_cdc.actor', 'nested', true));
    EXCEPTION WHEN unique_violation THEN NULL;
    END;
    RETURN NEW;
END $$;
CREATE TRIGGER sign BEFORE INSERT ON signed FOR EACH ROW WHEN (NEW.signer <> 'nested') EXECUTE FUNCTION sign_and_nest();
SET track_activities = off;
COPY signed FROM STDIN;
220	0	alice
221	1	bob
222	0	carol
\.
RESET track_activities;
CALL check_signers();
DROP TRIGGER sign ON signed;

-- And for a table that is captured in part.
CREATE TABLE halves (id int PRIMARY KEY, signer text) PARTITION BY HASH (id);
CREATE TABLE captured_half PARTITION OF halves FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE other_half PARTITION OF halves FOR VALUES WITH (MODULUS 2, REMAINDER 1);
SELECT cdc_enable_table('captured_half');
INSERT INTO halves SELECT n, set_config('pg_cdc.actor', 'user ' || n, true) FROM generate_series(1, 20) n;
SELECT count(*) AS changes, count(*) FILTER (WHERE hdr__actor = signer) AS are_right FROM ods.captured_half_changes;

-- And for a foreign key's action, whether the actor changes while it runs or between it and its triggers.
CREATE TABLE parents (id int PRIMARY KEY, signer text);
CREATE TABLE children (id int PRIMARY KEY, parent int REFERENCES parents ON UPDATE CASCADE ON DELETE CASCADE, signer text);
INSERT INTO parents VALUES (1, 'mother'), (2, 'father');
INSERT INTO children VALUES (1, 1, 'alice'), (2, 1, 'bob'), (3, 2, 'carol'), (4, 2, 'dave');
SELECT cdc_enable_table('children');
CREATE TRIGGER sign BEFORE UPDATE ON children FOR EACH ROW EXECUTE FUNCTION sign();
UPDATE parents SET id = id + 10;
CREATE FUNCTION sign_old() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('pg_cdc.actor', OLD.signer, true);
    RETURN OLD;
END $$;
CREATE TRIGGER "A: before the cascade" AFTER DELETE ON parents FOR EACH ROW EXECUTE FUNCTION sign_old();
DELETE FROM parents;
SELECT id, hdr__operation, hdr__actor FROM ods.children_changes WHERE hdr__operation IN ('U', 'D') ORDER BY 2 DESC, 1;

-- In the statement that loads the library, a trigger that fires later doesn't change the actor of the rows.
CREATE TRIGGER sign AFTER INSERT ON signed FOR EACH ROW EXECUTE FUNCTION sign();
\c
SET pg_cdc.actor = 'loader';
INSERT INTO signed VALUES (401, 0, 'alice'), (402, 1, 'bob');
\c
SET pg_cdc.actor = 'copier';
COPY signed FROM STDIN;
403	0	alice
404	1	bob
\.
SELECT id, hdr__actor FROM ods.signed_changes WHERE id > 400 ORDER BY id;

-- An actor may be too long for the commit row's page.
SELECT length(set_config('pg_cdc.actor', string_agg(md5(n::text), ''), false)) FROM generate_series(1, 400) n;
INSERT INTO other VALUES (2);
SELECT length(hdr__actor) FROM ods.other_live WHERE id = 2;

-- One actor costs nothing beyond the commit row's own column.
SET pg_cdc.actor = 'erin';
DELETE FROM t;
SELECT actor, actors FROM cdc.commits ORDER BY lsn DESC LIMIT 1;

-- Another database pulls each change's actor, also after the foreign table has gained a column.
RESET pg_cdc.actor;
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host FROM cdc_apply() LIMIT 1 \gset
CREATE DATABASE warehouse;
\c warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user 'postgres');
CREATE FOREIGN TABLE t (id int) SERVER shop;
SELECT cdc_enable_table('t', capture => 'remote');
ALTER FOREIGN TABLE t ADD v int;
\c :shop
BEGIN;
SELECT as_robot(1);
INSERT INTO t VALUES (2, 2);
SET LOCAL pg_cdc.actor = 'alice';
COMMIT;
SELECT cdc_scan() > 0 AS has_scanned;
\c warehouse
SELECT name, changes FROM cdc_apply();
SELECT id, v, hdr__actor FROM ods.t_current ORDER BY id;
