-- A key gains and loses columns, and the past stays the same.
\i sql/include/store.sql
\i sql/include/instants.sql
CREATE FUNCTION test.feed(instance text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        SELECT string_agg("__$operation" || ':' || (SELECT string_agg(coalesce(left(value, 8), '~'), ',' ORDER BY key)
                                                    FROM jsonb_each_text(to_jsonb(c)) WHERE key !~ '^__'),
                          ' ' ORDER BY "__$seqval", "__$operation")
        FROM cdc.%I_ct c GROUP BY "__$start_lsn" ORDER BY "__$start_lsn"$q$, instance);
END $$;

-- The column has changed in applied versions, in pending changes and in the transaction itself.
CREATE TABLE t (id int PRIMARY KEY, day int NOT NULL, v text);
INSERT INTO t VALUES (1, 10, 'a'), (2, 10, 'b'), (3, 10, 'c');
SELECT cdc_enable_table('t');
SELECT cdc_create_dimension('dim_t', 't'), cdc_create_dimension('dim_day', 't', attributes => '{v}', effective_time => $$date '2020-01-01' + day$$, time_zone => 'UTC'),
       cdc_create_hub('hub_t', 't'), cdc_create_satellite('sat_t', 't', 'hub_t');
SET pg_cdc.actor = 'ann';
UPDATE t SET day = 11 WHERE id = 1;
RESET pg_cdc.actor;
UPDATE t SET v = 'a2' WHERE id = 1;
UPDATE t SET day = 10 WHERE id = 1;
UPDATE t SET day = 12 WHERE id = 3;
DELETE FROM t WHERE id = 3;
SELECT settle('t');
BEGIN; UPDATE t SET day = 13 WHERE id = 2; UPDATE t SET v = 'b2' WHERE id = 2; COMMIT;
SELECT remember('t');
CREATE TABLE dim_before AS SELECT t_key, id, day, v FROM dim_t;
BEGIN;
UPDATE t SET day = 14 WHERE id = 2;
ALTER TABLE t DROP CONSTRAINT t_pkey;
ALTER TABLE t ADD PRIMARY KEY (id, day);
COMMIT;
SELECT key_of('public_t'), past('t'), settle('t'), past('t');
SELECT versions('ods.t_history', 'id, day');
SELECT feed('public_t');
SELECT count(DISTINCT hdr__change_identifier) = count(*) AS is_unique,
       string_agg(hdr__operation || day, ' ' ORDER BY hdr__change_identifier) AS changes FROM ods.t_changes;
SELECT cdc_enable_table('t');
SELECT hdr__operation, day FROM ods.t_history WHERE hdr__actor = 'ann' ORDER BY 1;
SELECT bool_and(hdr__key_hash = cdc.key_hash(id || E'\b' || day)) FROM ods.t_history;
SELECT t_key, id, day, v FROM dim_before EXCEPT SELECT t_key, id, day, v FROM dim_t;
SELECT id, string_agg(day || v, ' ' ORDER BY t_key) FROM dim_t WHERE t_key > 0 GROUP BY 1 ORDER BY 1;
UPDATE t SET day = 15, v = 'b3' WHERE id = 2;
SELECT settle('t');
SELECT name, state, (SELECT count(*) FROM cdc_verify(name)) FROM cdc.status WHERE kind <> 'task' ORDER BY 1;

-- Undo and restore reach back over the change.
SELECT cdc_restore('t', (SELECT min(instant) FROM remembered)), rows_of('t');
SELECT settle('t');

-- Losing the column again joins the periods.
SELECT remember('t');
ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id);
SELECT key_of('public_t'), past('t'), settle('t');
SELECT versions('ods.t_history');
SELECT hdr__changed_columns FROM ods.t_history WHERE hdr__actor = 'ann';
UPDATE t SET day = 16 WHERE id = 1;
SELECT max(hdr__lsn) AS lsn FROM ods.t_live_history \gset
ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (day, id);
SELECT settle('t');
SELECT cdc_undo(:lsn), rows_of('t');
SELECT settle('t');
SELECT name, state, (SELECT count(*) FROM cdc_verify(name)) FROM cdc.status WHERE kind <> 'task' ORDER BY 1;

-- Two rows had the narrower key at once, in a change that is not yet applied. The old key stays while it holds.
CREATE TABLE pair (id int, part int, v text, PRIMARY KEY (id, part));
INSERT INTO pair VALUES (1, 1, 'a'), (2, 1, 'b');
SELECT cdc_enable_table('pair');
INSERT INTO pair VALUES (2, 2, 'twin');
DELETE FROM pair WHERE part = 2;
\set VERBOSITY terse
BEGIN; ALTER TABLE pair DROP part; ALTER TABLE pair ADD PRIMARY KEY (id); COMMIT;
SELECT settle('pair');
ALTER TABLE pair DROP part, ADD PRIMARY KEY (id);
ALTER TABLE pair DROP part;
\set VERBOSITY default
ALTER TABLE pair DROP CONSTRAINT pair_pkey, ADD PRIMARY KEY (id);
SELECT key_of('public_pair'), settle('pair');

-- Without that row it can go, though others shared the key within a transaction.
SELECT FROM cdc_forget('pair', '{2,2}');
ALTER TABLE pair DROP CONSTRAINT pair_pkey, ADD PRIMARY KEY (id, part);
BEGIN; INSERT INTO pair VALUES (1, 3, 'passing'); DELETE FROM pair WHERE part = 3; COMMIT;
BEGIN; INSERT INTO pair VALUES (2, 4, 'next'); DELETE FROM pair WHERE (id, part) = (2, 1); COMMIT;
SELECT remember('pair', 'id, v');
ALTER TABLE pair DROP part, ADD PRIMARY KEY (id);
UPDATE pair SET v = 'later' WHERE id = 2;
SELECT key_of('public_pair'), past('pair', 'id, v'), settle('pair'), past('pair', 'id, v');
SELECT versions('ods.pair_history');

-- A column that was NULL, one that is filled in the same transaction, and one that brings its own values
CREATE DOMAIN region AS text CHECK (VALUE <> '');
CREATE TABLE n (id int PRIMARY KEY, region region, v text);
INSERT INTO n VALUES (1, NULL, 'a'), (2, 'north', 'b'), (3, NULL, 'gone');
SELECT cdc_enable_table('n'), cdc_create_dimension('dim_n', 'n');
DELETE FROM n WHERE id = 3;
UPDATE n SET region = NULL WHERE id = 2;
SELECT settle('n');
UPDATE n SET region = 'south';
SELECT remember('n');
BEGIN;
ALTER TABLE n ADD tenant int;
UPDATE n SET tenant = 7;
ALTER TABLE n DROP CONSTRAINT n_pkey, ADD PRIMARY KEY (tenant, id, region);
COMMIT;
SELECT past('n', 'id, region, v'), settle('n'), past('n', 'id, region, v');
SELECT rows_as_of('n', min(instant), '*'), rows_as_of('n', now(), '*') FROM remembered WHERE stem = 'n';
SELECT hdr__operation, id, region, hdr__was_null_2, tenant, hdr__was_null_4 FROM ods.n_history ORDER BY id, hdr__from_timestamp, 1;
SELECT id, string_agg(coalesce(region, '~'), ' ' ORDER BY n_key) FROM dim_n WHERE n_key > 0 GROUP BY 1 ORDER BY 1;
SELECT operation, key, old_row, new_row, changed_columns FROM cdc_audit_log('n', '{7,1,south}');
SELECT min(instant) AS first FROM remembered WHERE stem = 'n' \gset
SELECT operation, old_row, new_row FROM cdc_diff('n', :'first') WHERE key->>'id' = '1';

-- A policy takes no stand-in for the value that a row had.
CREATE ROLE regress_south;
SELECT FROM cdc_alter('n', 'role_name', 'regress_south');
GRANT SELECT ON n TO regress_south;
ALTER TABLE n ENABLE ROW LEVEL SECURITY;
CREATE POLICY south ON n USING (region = 'south');
SET ROLE regress_south;
SELECT (SELECT count(*) FROM ods.n_as_of(:'first')) AS at_first, (SELECT count(*) FROM ods.n_live) AS now;
SELECT FROM cdc_set_as_of(:'first');
SELECT count(*) FROM n;
RESET ROLE;
TABLE n ORDER BY id;
SELECT FROM cdc_set_as_of(NULL);
SELECT remember('n');
ALTER TABLE n ADD line serial, DROP CONSTRAINT n_pkey, ADD PRIMARY KEY (tenant, id, region, line);
SELECT settle('n'), past('n', 'id, region, v, tenant'), (SELECT count(*) FROM cdc_verify('dim_n'));
SELECT rows_as_of('n', max(instant), 'line'), rows_as_of('n', now(), 'line') FROM remembered WHERE stem = 'n';

-- A wholly different key needs a value for every row of the past, and a key has no column without a history.
CREATE TABLE u (id int PRIMARY KEY, code text, seen int NOT NULL DEFAULT 0);
INSERT INTO u VALUES (1, 'a'), (2, 'b'), (3, NULL);
SELECT cdc_enable_table('u', ignore_changes_to => '{seen}');
DELETE FROM u WHERE id = 3;
UPDATE u SET code = CASE code WHEN 'a' THEN 'b' ELSE 'a' END;
\set VERBOSITY terse
ALTER TABLE u DROP CONSTRAINT u_pkey, ADD PRIMARY KEY (code);
ALTER TABLE u DROP CONSTRAINT u_pkey, ADD PRIMARY KEY (id, seen);
SELECT FROM cdc_forget('u', '{3}');
SELECT remember('u');
ALTER TABLE u DROP CONSTRAINT u_pkey, ADD PRIMARY KEY (code);
SELECT key_of('public_u'), past('u'), settle('u');
SELECT versions('ods.u_history', 'code');

-- Shared large values, in a table too wide for old values beside the new ones
SELECT format('CREATE TABLE wide (id int PRIMARY KEY, part int NOT NULL, doc text, %s)', string_agg('c' || i || ' int', ', '))
    AS statement FROM generate_series(1, 130) i \gset
:statement;
INSERT INTO wide (id, part, doc) SELECT 1, 1, string_agg(md5(i::text), '') FROM generate_series(1, 300) i;
SELECT cdc_enable_table('wide');
UPDATE wide SET c1 = 1;
BEGIN; UPDATE wide SET part = 2; UPDATE wide SET c130 = 2; COMMIT;
SELECT settle('wide');
SELECT count(*) FROM cdc.relations WHERE role LIKE 'values%';
BEGIN; UPDATE wide SET c130 = 3; UPDATE wide SET part = 3, c130 = 4; COMMIT;
SELECT remember('wide');
ALTER TABLE wide DROP CONSTRAINT wide_pkey, ADD PRIMARY KEY (id, part);
UPDATE wide SET c1 = 2;
SELECT past('wide'), settle('wide'), past('wide');
SELECT "__$operation", part, c1, c130, length(doc) FROM cdc.public_wide_ct ORDER BY "__$start_lsn", "__$seqval", 1;

-- cdc_forget finds what a model has from rows that expired under an earlier key.
CREATE TABLE person (id int, site int, mail text, PRIMARY KEY (id, site), zone int NOT NULL DEFAULT 1);
INSERT INTO person VALUES (1, 1, 'old@'), (2, 1, 'other@');
SELECT cdc_enable_table('person', history_retention => '0'), cdc_create_dimension('dim_mail', 'person', '{mail}', '{site}');
SELECT settle('person');
UPDATE person SET mail = 'new@' WHERE id = 1;
SELECT settle('person');
SELECT cdc_cleanup() > 0;
ALTER TABLE person DROP CONSTRAINT person_pkey, ADD PRIMARY KEY (zone, site, id);
DELETE FROM person WHERE id = 1;
SELECT settle('person');
SELECT FROM cdc_forget('person', '{1,1,1}');
SELECT mail FROM dim_mail WHERE mail_key > 0;

-- A key that is not the primary key follows its own index, or cdc_enable_table.
CREATE TABLE coded (id int PRIMARY KEY, code text NOT NULL UNIQUE, site int NOT NULL);
INSERT INTO coded VALUES (1, 'a', 1);
SELECT cdc_enable_table('coded', key_columns => '{code}', history => false);
ALTER TABLE coded DROP CONSTRAINT coded_pkey, ADD PRIMARY KEY (id, site);
SELECT key_of('public_coded');
ALTER TABLE coded DROP CONSTRAINT coded_code_key, ADD UNIQUE (code, site);
INSERT INTO coded VALUES (2, 'a', 2);
SELECT key_of('public_coded'), settle('coded');
CREATE VIEW seen AS TABLE coded;
SELECT cdc_enable_table('seen', capture => 'compare', key_columns => '{id}');
SELECT cdc_disable_table('seen');
UPDATE coded SET id = 1;
SELECT cdc_enable_table('seen', capture => 'compare', key_columns => '{id, site}');
SELECT settle('seen');
SELECT versions('ods.seen_history', 'id, site');

-- The transaction goes on after cdc_enable_table has settled its key, and a savepoint takes all of that back. The
-- user's trigger fires first, so the changes are recorded out of order.
CREATE TABLE s (id int PRIMARY KEY, a int NOT NULL, v text);
INSERT INTO s VALUES (1, 1, 'x');
SELECT cdc_enable_table('s');
CREATE FUNCTION bounce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM s WHERE a = 9; RETURN NULL; END $$;
CREATE TRIGGER a_bounce AFTER UPDATE ON s FOR EACH ROW EXECUTE FUNCTION bounce();
BEGIN;
INSERT INTO s SELECT i, 1, 'y' FROM generate_series(2, 70) i;
UPDATE s SET a = 9 WHERE id = 1;
SAVEPOINT p;
ALTER TABLE s DROP CONSTRAINT s_pkey, ADD PRIMARY KEY (id, a);
SELECT cdc_enable_table('s'), key_of('public_s');
ROLLBACK TO p;
UPDATE s SET a = 2 WHERE id = 2;
SELECT key_of('public_s'), (SELECT a FROM ods.s_live WHERE id = 2);
ALTER TABLE s DROP CONSTRAINT s_pkey, ADD PRIMARY KEY (id, a) DEFERRABLE;
SELECT cdc_enable_table('s'), key_of('public_s');
INSERT INTO s VALUES (2, 3, 'z');
SELECT id, a FROM ods.s_live WHERE id <= 2 ORDER BY 1, 2;
PREPARE TRANSACTION 'key';
COMMIT PREPARED 'key';
SELECT settle('s');
SELECT * FROM versions('ods.s_history', 'id, a') LIMIT 3;

-- Random work, with the key changed back and forth between applies
CREATE TABLE r (id int PRIMARY KEY, a int NOT NULL, v int);
SELECT FROM cdc_enable_table('r'), setseed(0.25);
CREATE PROCEDURE churn(rounds int) LANGUAGE plpgsql AS $$
DECLARE
    k int;
BEGIN
    FOR i IN 1..rounds LOOP
        FOR j IN 1..4 LOOP
            k := random() * 4;
            CASE (random() * 4)::int
                WHEN 0 THEN DELETE FROM r WHERE id = k;
                WHEN 1 THEN UPDATE r SET v = i WHERE id = k;
                WHEN 2 THEN UPDATE r SET a = random() * 2 WHERE id <= k;
                ELSE INSERT INTO r SELECT k, random() * 2, j WHERE NOT EXISTS (SELECT FROM r WHERE id = k);
            END CASE;
        END LOOP;
        COMMIT;
    END LOOP;
END $$;
CALL churn(25);
SELECT settle('r');
CALL churn(15);
SELECT remember('r') > 20;
ALTER TABLE r DROP CONSTRAINT r_pkey, ADD PRIMARY KEY (a, id);
SELECT past('r'), settle('r'), past('r');
CALL churn(15);
SELECT remember('r') > 30;
ALTER TABLE r DROP CONSTRAINT r_pkey, ADD PRIMARY KEY (id);
SELECT key_of('public_r'), past('r'), settle('r'), past('r');
