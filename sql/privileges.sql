-- No one gains a privilege.
\set SHOW_CONTEXT never
\pset format unaligned

CREATE ROLE alice;
CREATE ROLE bob;
CREATE ROLE writer;
CREATE ROLE auditor;
CREATE ROLE stranger;
CREATE SCHEMA a AUTHORIZATION alice;
CREATE SCHEMA b AUTHORIZATION bob;
GRANT USAGE ON SCHEMA a, b TO PUBLIC;

-- The default privileges of the role that installed the extension do not reach another owner's history.
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO stranger;

-- What a statement comes to: its number of rows, or its error's code.
CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    count bigint;
BEGIN
    EXECUTE statement;
    GET DIAGNOSTICS count = ROW_COUNT;
    RETURN count || ' rows';
EXCEPTION WHEN OTHERS THEN
    RETURN CASE SQLSTATE WHEN '42501' THEN 'denied' ELSE SQLSTATE END;
END
$$;

-- A plain owner can enable, with no right to create schemas, and owns all that is generated.
SET ROLE alice;
CREATE TABLE a.account (id int PRIMARY KEY, secret text);
INSERT INTO a.account VALUES (1, 'one'), (2, 'two'), (3, 'three');
GRANT SELECT (id), INSERT, UPDATE, DELETE, TRUNCATE ON a.account TO writer;
GRANT REFERENCES ON a.account TO bob;
SELECT outcome('CREATE SCHEMA ods');
SELECT cdc_enable_table('a.account', role_name => 'auditor');
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relname LIKE '%account%';
SELECT DISTINCT proowner::regrole FROM pg_proc WHERE proname LIKE '%account%';
SELECT cdc_create_dimension('a.dim_account', 'a.account');
SELECT cdc_create_consumer('hers', '{a.account}');
ALTER TABLE a.account ADD COLUMN note text;

-- That gives her no right in the shared schemas, and no way to a schema of her own.
SELECT statement, outcome(statement) FROM unnest(ARRAY[
    'CREATE TABLE ods.t ()', 'CREATE TABLE ods_internal.t ()', 'CREATE TABLE cdc.t ()',
    $$SELECT cdc_create_task('mine')$$, $$SELECT cdc_create_task('mine', 'b', internal_schema => 'a')$$,
    $$SELECT cdc_create_dimension('b.dim_account', 'a.account')$$,
    $$SELECT cdc_create_dimension('ods.dim_account', 'a.account')$$,
    $$SELECT cdc_pause('ods')$$, 'CREATE FOREIGN TABLE a.t () SERVER pg_cdc']) statement;

SET ROLE bob;
CREATE TABLE b.card (id int PRIMARY KEY, account int REFERENCES a.account ON DELETE CASCADE);
INSERT INTO b.card VALUES (10, 1), (20, 2);
SELECT cdc_enable_table('b.card');

-- A writer needs no right on generated objects, not even for a cascade into another owner's table.
SET SESSION AUTHORIZATION writer;
INSERT INTO a.account VALUES (4, 'four');
UPDATE a.account SET secret = 'first' WHERE id = 1;
DELETE FROM a.account WHERE id = 2;
RESET SESSION AUTHORIZATION;
SET ROLE alice;
SELECT hdr__operation, id, secret FROM ods.account_changes ORDER BY hdr__change_identifier;
SELECT name, changes FROM cdc_apply() WHERE kind = 'table';
SET ROLE bob;
SELECT hdr__operation, id FROM ods.card_changes;
SELECT name, pending_changes FROM cdc.status;

-- Every relation in the three schemas, and every generated function, as each role finds it.
RESET ROLE;
SELECT cdc_scan() AS horizon \gset
SELECT min(hdr__lsn) AS first FROM ods.account_changes \gset
CREATE TABLE probes AS
SELECT CASE WHEN relname LIKE '%account%' THEN 'account' WHEN relname LIKE '%card%' THEN 'card' ELSE 'catalog' END AS subject,
       oid::regclass::text AS name, relkind::text AS kind, format('TABLE %s', oid::regclass) AS statement
FROM pg_class
WHERE relnamespace::regnamespace::text IN ('cdc', 'ods', 'ods_internal', 'a') AND relkind IN ('r', 'v', 'f', 'S')
  AND oid <> 'a.account'::regclass
UNION ALL
SELECT 'account', oid::regproc::text, 'function',
       format('SELECT * FROM %s(%s)', oid::regproc,
              CASE WHEN proname LIKE '%as_of' THEN 'now()' ELSE :first || ', ' || :horizon END)
FROM pg_proc WHERE proname LIKE '%account%';
GRANT SELECT ON probes TO PUBLIC;
CREATE VIEW readable AS
SELECT subject, name FROM (SELECT subject, name, outcome(statement) FROM probes OFFSET 0) p
WHERE outcome NOT IN ('denied', '0 rows') ORDER BY name COLLATE "C";
GRANT SELECT ON readable TO PUBLIC;
SELECT kind, count(*) FROM probes WHERE subject = 'account' GROUP BY kind ORDER BY kind COLLATE "C";

SET ROLE stranger;
TABLE readable;
SET ROLE writer;
TABLE readable;
SELECT DISTINCT outcome(format(pattern, name))
FROM probes, unnest(ARRAY['DELETE FROM %s', 'INSERT INTO %s DEFAULT VALUES', 'TRUNCATE %s', 'DROP TABLE %s']) pattern
WHERE kind = 'r';

-- role_name reads the views and functions of that one table, until it is taken back.
SET ROLE auditor;
SELECT name FROM readable WHERE subject <> 'catalog';
SELECT name FROM cdc.status;
SELECT DISTINCT capture_instance FROM cdc.captured_columns;
SET ROLE alice;
SELECT cdc_alter('a.account', 'role_name', NULL);
SET ROLE auditor;
TABLE readable;

-- No function does a stranger's bidding on another's table, or shows its rows. # is its id, and @ one of its LSNs.
RESET ROLE;
SELECT object_id AS account FROM cdc.objects WHERE name = 'a_account' \gset
SET ROLE stranger;
SELECT call, outcome('SELECT * FROM ' || replace(replace(call, '#', :'account'), '@', :'first')) FROM unnest(ARRAY[
    $$cdc_enable_table('a.account')$$, $$cdc_disable_table('a.account')$$, $$cdc_disable_db()$$,
    $$cdc_apply('a.account')$$, $$cdc_apply('a.dim_account')$$, $$cdc_apply('ods')$$, $$cdc_apply()$$,
    $$cdc_verify('a.account')$$, $$cdc_verify('a.dim_account')$$, $$cdc_reload('a.account')$$,
    $$cdc_pause('a.account')$$, $$cdc_resume('a.account')$$, $$cdc_alter('a.account', 'role_name', 'stranger')$$,
    $$cdc_drop('a.account', true)$$, $$cdc_drop('a.dim_account')$$, $$cdc_drop('ods', true)$$,
    $$cdc_rebuild('a.dim_account')$$, $$cdc_enable_schema('a') WHERE skipped IS NULL$$,
    $$cdc_create_dimension('a.dim_account', 'a.account', replace => true)$$,
    $$cdc_get_min_lsn('a.account')$$, $$cdc_get_column_ordinal('a.account', 'secret')$$,
    $$cdc_has_column_changed('a.account', 'secret', '')$$, $$cdc_create_consumer('mine', '{a.account}')$$,
    $$cdc_next_range('hers')$$, $$cdc_drop('hers')$$, $$cdc_forget('a.account', '{2}')$$,
    $$cdc_restore('a.account', now(), dry_run => true)$$, $$cdc_undo(@, dry_run => true)$$,
    $$cdc_cleanup() WHERE cdc_cleanup > 0$$,
    $$cdc.status_rows()$$, $$cdc.may_read(#) WHERE may_read$$, $$cdc.is_live(#, '(0,1)')$$,
    $$cdc.require_history(#, '-infinity')$$, $$cdc.require_range(#, 1, 2, 'all', '{all}')$$,
    $$cdc.changed_keys(#, 0, 9223372036854775807) c (id int, since timestamptz)$$,
    $$cdc.capture()$$, $$cdc.follow_ddl()$$, $$cdc.acknowledge()$$]) call;
SELECT outcome($$INSERT INTO cdc.remote_feeds (capture_instance, consumer, acknowledged_lsn) VALUES ('a_account', 'mine', 1)$$);
-- One function runs as its owner. It reads nothing but the catalog, under a path of its own.
SELECT proname, proconfig FROM pg_proc WHERE prosecdef AND pronamespace <> 'pg_catalog'::regnamespace;

-- A model needs the right to read what it is made from, and the right to read the source is not that.
SET ROLE alice;
SELECT outcome(format('SELECT * FROM cdc.changed_keys(%s, 0, 1) c (%s)', :account, columns))
FROM unnest(ARRAY['id int, since timestamptz', 'id text, since timestamptz', 'id int']) columns;
GRANT SELECT ON a.account TO bob;
SET ROLE bob;
SELECT outcome($$SELECT cdc_create_dimension('b.dim_account', 'a.account')$$);

-- The capture trigger on a table of one's own leads nowhere.
CREATE TABLE b.lookalike (id int PRIMARY KEY, secret text, note text);
CREATE TRIGGER pg_cdc_capture AFTER INSERT ON b.lookalike FOR EACH ROW EXECUTE FUNCTION cdc.capture();
INSERT INTO b.lookalike VALUES (99, 'forged');
SET ROLE alice;
SELECT count(*) FROM ods.account_live WHERE id = 99;

-- Users' code runs as its owner, whoever calls. It warns of anyone else, and leaves a lock to show that it ran.
CREATE FUNCTION a.witness(what text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'alice' THEN
        RAISE WARNING '% ran as %', what, current_user;
    END IF;
    PERFORM pg_advisory_lock_shared(hashtext(what));
    RETURN true;
END
$$;
CREATE VIEW a.witnessed AS
SELECT what FROM unnest(ARRAY['domain check', 'cast', 'trigger', 'deferred trigger', 'index', 'check', 'attribute',
                              'filter', 'view']) what
WHERE EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = hashtext(what)::oid)
ORDER BY what;

CREATE DOMAIN a.code AS text CHECK (a.witness('domain check' || left(coalesce(VALUE, ''), 0)));
CREATE TYPE a.mood AS ENUM ('calm');
CREATE FUNCTION a.number(a.mood) RETURNS int IMMUTABLE LANGUAGE sql RETURN a.witness('cast')::int;
CREATE CAST (a.mood AS int) WITH FUNCTION a.number;
CREATE TABLE a.thing (id int PRIMARY KEY, code a.code, mood a.mood);
INSERT INTO a.thing VALUES (1, 'x', 'calm');
CREATE VIEW a.outlook AS SELECT id FROM a.thing WHERE a.witness('view');
CREATE FUNCTION a.watch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM a.witness(TG_ARGV[0]);
    RETURN NEW;
END
$$;
SELECT pg_advisory_unlock_all();

RESET ROLE;
SELECT cdc_enable_table('a.thing');
SELECT cdc_enable_table('a.outlook', key_columns => '{id}', capture => 'compare');
TABLE a.witnessed;
CREATE INDEX ON ods_internal.thing__prior (a.witness('index' || left(id::text, 0)));

SET ROLE alice;
CREATE TRIGGER watch BEFORE INSERT OR UPDATE ON ods_internal.thing__current FOR EACH ROW EXECUTE FUNCTION a.watch('trigger');
ALTER TABLE ods_internal.thing__prior ADD CHECK (a.witness('check' || left(id::text, 0)));
SELECT cdc_create_dimension('a.dim_thing', 'a.thing', attributes => ARRAY[$$a.witness('attribute' || left(code, 0)) AS seen$$],
                            filter => $$a.witness('filter' || left(code, 0))$$);
CREATE CONSTRAINT TRIGGER watch AFTER INSERT ON a.dim_thing INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION a.watch('deferred trigger');
UPDATE a.thing SET code = 'y';
SELECT pg_advisory_unlock_all();

RESET ROLE;
SELECT name, changes FROM cdc_apply('a.dim_thing') ORDER BY name;
SELECT cdc_reload('a.outlook'), cdc_reload('a.thing');
SELECT * FROM cdc_verify('a.thing') UNION ALL SELECT * FROM cdc_verify('a.dim_thing');
SELECT cdc_rebuild('a.dim_thing') >= 0 AS rebuilt;
ALTER TABLE a.thing ALTER COLUMN mood TYPE int USING 1;
SELECT count(*) > 0 AS applied FROM cdc_apply();
TABLE a.witnessed;

-- It cannot take the caller's role back, and the caller's search_path does not steer it.
SET ROLE alice;
CREATE OR REPLACE FUNCTION a.watch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'search_path is %; RESET ROLE: %; SET SESSION AUTHORIZATION: %', current_setting('search_path'),
        public.outcome('RESET ROLE'), public.outcome('SET SESSION AUTHORIZATION postgres');
    PERFORM set_config('search_path', 'a', false);
    RETURN NEW;
END
$$;
UPDATE a.thing SET code = 'z';
RESET ROLE;
SELECT changes FROM cdc_apply('a.thing');
SHOW search_path;

-- Whatever an owner does to generated objects is refused or ends in an error state, and writes go on.
SET ROLE alice;
CREATE FUNCTION a.tamper(statement text, OUT ddl text, OUT write text, OUT read text, OUT state text)
LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
    ddl := CASE WHEN public.outcome(statement) LIKE '% rows' THEN 'done' ELSE 'refused' END;
    write := public.outcome('UPDATE a.toy SET value = value + 1');
    read := public.outcome('TABLE ods.toy_live');
    PERFORM public.outcome('TABLE ods.toy_live_history'), public.outcome('TABLE ods.toy_changes'), public.cdc_apply();
    state := (SELECT s.state FROM cdc.status s WHERE name = 'a_toy');
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
END
$$;
CREATE TABLE a.toy (id int PRIMARY KEY, value int);
INSERT INTO a.toy VALUES (1, 0), (2, 0);
SELECT cdc_enable_table('a.toy');
UPDATE a.toy SET value = 1;
CREATE TABLE a.parent (LIKE ods_internal.toy__changes) PARTITION BY LIST (id);

SELECT replace(statement, '~', '') AS statement, t.* FROM unnest(ARRAY[
    'DROP TABLE ~changes CASCADE', 'DROP TABLE ~current CASCADE', 'DROP TABLE ~prior CASCADE',
    'DROP FOREIGN TABLE ~pending CASCADE', 'DROP FOREIGN TABLE ~log CASCADE', 'DROP TYPE ~row CASCADE',
    'DROP VIEW ods.toy_live', 'DROP INDEX ~current_id_idx',
    'ALTER TABLE ~changes DROP COLUMN value', 'ALTER TABLE ~changes DROP COLUMN hdr__mask',
    'ALTER TABLE ~changes ALTER COLUMN value TYPE text', 'ALTER TABLE ~changes ALTER COLUMN hdr__tx TYPE text',
    'ALTER TABLE ~changes RENAME COLUMN value TO other', 'ALTER TABLE ~changes RENAME TO other',
    'ALTER TABLE ~changes ADD COLUMN extra int NOT NULL DEFAULT 1', 'ALTER TABLE ~changes ADD CHECK (value < 2)',
    'ALTER TABLE ~changes SET UNLOGGED', 'ALTER TABLE ~changes SET SCHEMA a',
    'ALTER TABLE a.parent ATTACH PARTITION ~changes DEFAULT',
    'TRUNCATE ~changes', 'UPDATE ~changes SET id = NULL', 'UPDATE ~changes SET hdr__mask = NULL',
    $$UPDATE ~changes SET hdr__mask = ''$$, $$UPDATE ~changes SET hdr__operation = '?'$$,
    $$UPDATE ~changes SET hdr__omitted = '\xffff'$$, 'INSERT INTO ~changes TABLE ~changes',
    'ALTER TABLE ~current DROP COLUMN hdr__mask CASCADE', 'ALTER TABLE ~current ADD COLUMN extra int NOT NULL DEFAULT 1',
    'ALTER TABLE ~current ADD CHECK (value < 1)', 'TRUNCATE ~current',
    'UPDATE ~current SET (hdr__operation, hdr__from_timestamp, hdr__offsets) = (NULL, NULL, NULL)',
    'ALTER TABLE ~prior ADD CHECK (false)', 'ALTER FOREIGN TABLE ~pending ADD COLUMN extra text',
    'ALTER FOREIGN TABLE ~log RENAME COLUMN id TO other']) statement,
    a.tamper(replace(statement, '~', 'ods_internal.toy__')) t;

-- A new owner takes over the generated objects, and the former one is a stranger.
RESET ROLE;
ALTER TABLE a.toy OWNER TO bob;
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relname LIKE '%toy%';
SELECT DISTINCT proowner::regrole FROM pg_proc WHERE proname LIKE '%toy%';
SET ROLE alice;
SELECT outcome('TABLE ods.toy_live'), outcome($$SELECT cdc_apply('a.toy')$$);
SET ROLE bob;
SELECT changes FROM cdc_apply('a.toy');
SELECT id, value FROM ods.toy_current ORDER BY id;

-- So does REASSIGN OWNED, which fires no event trigger; a model goes along. A task is left to the superusers.
RESET ROLE;
GRANT CREATE ON DATABASE contrib_regression TO bob;
SET ROLE bob;
SELECT cdc_create_task('bobs');
SELECT cdc_create_dimension('b.dim_toy', 'a.toy');
RESET ROLE;
REASSIGN OWNED BY bob TO alice;
DROP OWNED BY bob;
DROP ROLE bob;
SET ROLE alice;
UPDATE a.toy SET value = 2;
SELECT name, changes FROM cdc_apply('b.dim_toy') ORDER BY name;
RESET ROLE;
SELECT cdc_drop('bobs');

-- A reader's consumer holds back a table's cleanup. Once they may read no more, the table's owner can remove it.
SET ROLE alice;
SELECT cdc_alter('a.toy', 'role_name', 'auditor');
SET ROLE auditor;
SELECT cdc_create_consumer('audit', '{a.toy}'), cdc_create_consumer('forgotten', '{a.toy}');
SET ROLE alice;
SELECT outcome($$SELECT cdc_drop('audit')$$);
SELECT cdc_alter('a.toy', 'role_name', NULL);
SET ROLE stranger;
SELECT outcome($$SELECT cdc_drop('audit')$$);
SET ROLE alice;
SELECT outcome($$SELECT cdc_drop('audit')$$);

-- A dropped owner's number is not kept, since it may be another role's where a dump is restored.
RESET ROLE;
GRANT CREATE ON SCHEMA b TO auditor;
SET ROLE auditor;
SELECT cdc_create_task('audits', 'b', internal_schema => 'b', prefix => 'audit_');
RESET ROLE;
DROP OWNED BY auditor;
DROP ROLE auditor;
SELECT cdc_cleanup() >= 0 AS cleaned;
SELECT name, owner IS NULL AS is_ownerless FROM cdc.consumers UNION ALL SELECT name, owner IS NULL FROM cdc.tasks ORDER BY 1;
