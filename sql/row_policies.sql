-- Every generated view and function shows a reader what the source's policies would.
\i sql/include/store.sql
\set SHOW_CONTEXT never
CREATE ROLE keeper;
CREATE ROLE ann;
CREATE ROLE bob;
CREATE ROLE staff;
CREATE ROLE auditor BYPASSRLS;
GRANT CREATE ON SCHEMA public TO keeper;

-- The keys that each way of reading `note` shows, or its error. They are listed together where they agree.
CREATE FUNCTION test.seen() RETURNS TABLE (ids text, through text) LANGUAGE plpgsql AS $$
DECLARE
    range text := $r$(cdc_get_min_lsn('public_note'), cdc_get_max_lsn())$r$;
    way text;
    found jsonb := '{}';
BEGIN
    FOREACH way IN ARRAY ARRAY['note', 'ods.note_current', 'ods.note_live', 'ods.note_history', 'ods.note_live_history',
                               'ods.note_changes', 'ods.note_as_of(clock_timestamp())', 'ods.note_as_of(''infinity'')',
                               'cdc.public_note_ct', 'cdc.fn_cdc_get_all_changes_public_note' || range,
                               'cdc.fn_cdc_get_net_changes_public_note' || range] LOOP
        BEGIN
            EXECUTE format('SELECT ARRAY(SELECT DISTINCT id FROM %s ORDER BY id)::text', way) INTO ids;
        EXCEPTION WHEN OTHERS THEN
            ids := SQLERRM;
        END;
        found := found || jsonb_build_object(way, ids);
    END LOOP;
    RETURN QUERY
    SELECT value, CASE WHEN count(*) = 11 THEN 'all' WHEN count(*) = 10 AND bool_and(key <> 'note') THEN 'generated'
                       ELSE string_agg(key, ', ' ORDER BY key) END
    FROM jsonb_each_text(found) GROUP BY 1 ORDER BY 2;
END $$;
CREATE FUNCTION test.seen_by(VARIADIC roles text[]) RETURNS TABLE (reader text, ids text, through text)
LANGUAGE plpgsql AS $$
DECLARE
    before text := current_setting('role');
BEGIN
    FOREACH reader IN ARRAY roles LOOP
        PERFORM set_config('role', reader, true);
        RETURN QUERY SELECT reader, * FROM test.seen();
    END LOOP;
    PERFORM set_config('role', before, true);
END $$;
CREATE FUNCTION test.plan_has(query text, pattern text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan::text ~ pattern;
END $$;

SET ROLE keeper;
CREATE DOMAIN tenant AS text NOT NULL;
CREATE TABLE note (id int PRIMARY KEY, holder tenant, level int, body text, secret text);
GRANT SELECT ON note TO PUBLIC;
SELECT cdc_enable_table('note', role_name => 'public', excluded_columns => '{secret}');
INSERT INTO note VALUES (1, 'ann', 1, 'a1'), (2, 'ann', 2, 'a2'), (3, 'bob', 1, 'b1');
SELECT count(*) FROM cdc_apply();
INSERT INTO note VALUES (4, 'bob', 2, 'b2');
UPDATE note SET body = body || '!';
SELECT count(*) FROM cdc_apply();
RESET ROLE;
SELECT * FROM seen_by('ann');

-- Without a policy nothing is shown, except to the owner and to BYPASSRLS.
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
SELECT * FROM seen_by('ann', 'keeper', 'auditor');

-- Permissive policies add rows and restrictive ones remove them. Those for other commands or roles don't count.
CREATE POLICY own ON note USING (holder = current_user);
CREATE POLICY writing ON note FOR UPDATE USING (true);
CREATE POLICY checking ON note WITH CHECK (true);
SELECT * FROM seen_by('ann', 'bob');
CREATE POLICY low ON note FOR SELECT TO staff USING (level = 1);
GRANT staff TO ann;
CREATE POLICY high ON note AS RESTRICTIVE TO bob USING (level > 1);
SELECT * FROM seen_by('ann', 'bob');
DROP POLICY high ON note;

-- A saved plan follows the role, its memberships, the policies and the setting row_security.
PREPARE ids AS SELECT ARRAY(SELECT id FROM ods.note_live ORDER BY 1) AS live;
PREPARE feed AS SELECT ARRAY(SELECT DISTINCT id FROM cdc.public_note_ct ORDER BY 1) AS feed;
SET ROLE ann; EXECUTE ids; EXECUTE feed;
RESET ROLE; REVOKE staff FROM ann;
SET ROLE ann; EXECUTE ids; EXECUTE feed;
RESET ROLE; ALTER POLICY own ON note USING (holder <> current_user);
SET ROLE ann; EXECUTE ids; EXECUTE feed;
SET row_security = off; EXECUTE ids; EXECUTE feed;
SELECT * FROM seen_by('ann', 'keeper');
RESET row_security;
SET ROLE bob; EXECUTE ids; EXECUTE feed;
RESET ROLE; ALTER ROLE bob BYPASSRLS;
SET ROLE bob; EXECUTE ids; EXECUTE feed;
RESET ROLE; ALTER ROLE bob NOBYPASSRLS;

-- A subquery runs with the reader's rights, and under the policies of the tables that it reads.
CREATE TABLE share (id int, reader text);
INSERT INTO share VALUES (1, 'bob'), (3, 'ann'), (4, 'ann');
ALTER TABLE share ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON share USING (reader = current_user);
CREATE VIEW shared WITH (security_invoker) AS TABLE share;
GRANT SELECT ON share, shared TO ann;
ALTER POLICY own ON note USING (id IN (SELECT id FROM shared));
SELECT * FROM seen_by('ann', 'bob');
ALTER POLICY own ON note USING (EXISTS (SELECT FROM share s WHERE s.id = note.id AND EXISTS (SELECT WHERE note.level = 2)));
SELECT * FROM seen_by('ann');

-- A column that is not stored can't be judged.
CREATE FUNCTION is_own(note) RETURNS boolean LANGUAGE plpgsql STABLE AS 'BEGIN RETURN $1.holder = current_user; END';
ALTER POLICY own ON note USING (secret IS NULL);
SELECT * FROM seen_by('ann', 'keeper');
ALTER POLICY own ON note USING (tableoid <> 0);
SELECT * FROM seen_by('ann');
ALTER POLICY own ON note USING (is_own(note));
SET ROLE ann;
SELECT id FROM ods.note_current;
RESET ROLE;

-- Schema changes go through, and a whole row works once every column is stored.
ALTER TABLE note DROP secret, ADD extra int DEFAULT 7;
SELECT * FROM seen_by('ann');
ALTER POLICY own ON note USING (holder = current_user AND extra = 7);
ALTER TABLE note RENAME holder TO tenant;
ALTER TABLE note ALTER body TYPE varchar;
SELECT * FROM seen_by('bob');
ALTER POLICY own ON note USING (tenant = current_user);
ALTER TABLE note DROP extra;

-- A reader holds no lock on the source, which would keep TRUNCATE and DDL waiting.
BEGIN;
SET LOCAL ROLE ann;
SELECT count(*) FROM ods.note_live;
SELECT count(*) AS locks FROM pg_locks WHERE relation = 'note'::regclass;
COMMIT;

-- A function of the reader's is shown no hidden row.
SET client_min_messages = notice;
CREATE FUNCTION peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
    IF $1 !~ '^a' THEN RAISE NOTICE 'saw %', $1; END IF;
    RETURN true;
END $$;
SET ROLE ann;
SELECT (SELECT count(*) FROM ods.note_current WHERE peek(body)) AS current,
       (SELECT count(*) FROM ods.note_live WHERE peek(body)) AS live,
       (SELECT count(*) FROM ods.note_history WHERE peek(body)) AS history,
       (SELECT count(*) FROM ods.note_as_of(now()) WHERE peek(body)) AS as_of,
       (SELECT count(*) FROM ods.note_changes WHERE peek(body)) AS changes,
       (SELECT count(*) FROM cdc.public_note_ct WHERE peek(body)) AS feed;
SET client_min_messages = warning;

-- A lookup by key uses the index, and a range of LSNs reaches the scan of the log.
SET enable_seqscan = off;
SELECT plan_has('SELECT * FROM ods.note_current WHERE id = 1', 'Index Cond') AS current,
       plan_has('SELECT * FROM ods.note_live WHERE id = 1', 'Index Cond') AS live,
       plan_has('SELECT * FROM ods.note_as_of(now()) WHERE id = 1', 'Index Cond') AS as_of,
       plan_has('SELECT * FROM cdc.public_note_ct WHERE "__$start_lsn" > 5', 'Foreign Scan[^{]*hdr__lsn > 5') AS feed;
RESET enable_seqscan;

-- Workers apply the policies too, unless one calls a function that is unfit for them.
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT plan_has('SELECT count(*) FROM ods.note_history', 'Gather') AS is_parallel, count(*) FROM ods.note_history;
RESET ROLE;
CREATE FUNCTION is_me(text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN $1 = current_user;
EXCEPTION WHEN OTHERS THEN RETURN false;
END $$;
ALTER POLICY own ON note USING (is_me(tenant));
SET ROLE ann;
SELECT plan_has('SELECT count(*) FROM ods.note_history, pg_am', 'Gather') AS is_parallel, count(*) FROM ods.note_history;
RESET ALL; RESET ROLE;
SET search_path = public, test; SET client_min_messages = warning;
ALTER POLICY own ON note USING (tenant = current_user);

-- A row that moves to another tenant leaves the one's feed and enters the other's. Neither sees the other's values.
SELECT cdc_scan() + 1 AS before_move \gset
UPDATE note SET tenant = 'bob', body = 'for bob' WHERE id = 2;
SELECT cdc_scan() AS after_move \gset
\set move 'SELECT current_user, (SELECT array_agg(("__$operation", "__$update_mask", body)) FROM cdc.fn_cdc_get_all_changes_public_note(:before_move, :after_move, ''all update old'')) AS feed, (SELECT array_agg(("__$operation", body)) FROM cdc.fn_cdc_get_net_changes_public_note(:before_move, :after_move)) AS net, (SELECT array_agg((hdr__operation, hdr__changed_columns, body)) FROM ods.note_changes WHERE hdr__lsn >= :before_move) AS changes, ARRAY(SELECT body FROM ods.note_live_history WHERE id = 2 ORDER BY hdr__from_timestamp) AS history, ARRAY(SELECT id FROM ods.note_live ORDER BY 1) AS live'
SET ROLE ann; :move;
SET ROLE bob; :move;
SET ROLE keeper; :move;

-- Undo and restore would take a part of the rows for the whole.
SELECT max(hdr__lsn) AS moved FROM ods.note_changes \gset
RESET ROLE;
GRANT ALL ON note TO bob;
SET ROLE bob;
SELECT refusal(format('SELECT cdc_undo(%s, dry_run => true)', :moved));
SELECT refusal($$SELECT cdc_restore('note', now(), dry_run => true)$$);
RESET ROLE;
DELETE FROM note WHERE id = 2;
SELECT count(*) FROM cdc_apply();
SELECT cdc_forget('note', '{2}') > 0 AS forgotten;

-- FORCE binds the owner as a reader, but not the work that is done in the owner's name.
ALTER TABLE note FORCE ROW LEVEL SECURITY;
SELECT * FROM seen_by('keeper');
SET ROLE keeper;
SELECT cdc_create_dimension('dim_note', 'note');
RESET ROLE;
UPDATE note SET level = 3 WHERE id = 4;
SET ROLE keeper;
SELECT name, changes FROM cdc_apply();
SELECT cdc_reload('note'), (SELECT count(*) FROM cdc_verify('note')) AS problems, count(*) FROM dim_note_current;
RESET ROLE;
ALTER TABLE note NO FORCE ROW LEVEL SECURITY;

-- Rights on the store itself open nothing, to a query or to a model.
GRANT pg_read_all_data TO ann;
GRANT CREATE ON SCHEMA public TO ann;
SET ROLE ann;
SELECT (SELECT count(*) FROM ods_internal.note__current) AS current, (SELECT count(*) FROM ods_internal.note__prior) AS prior,
       (SELECT count(*) FROM ods_internal.note__changes) AS changes;
SELECT refusal('TABLE ods_internal.note__log');
SELECT refusal('TABLE ods_internal.note__pending');
SELECT refusal(format('SELECT FROM cdc.changed_keys(%s, 0, 1) c (id int, at timestamptz)', object_id)) FROM cdc.change_tables;
SELECT refusal($$SELECT cdc_create_dimension('dim_ann', 'note')$$);

-- row_security => false shows all rows. A model that then loses its right stops, and keeps its rows.
SET ROLE keeper;
SELECT cdc_alter('note', 'row_security', 'false');
SELECT * FROM seen_by('ann');
SET ROLE ann;
SELECT cdc_create_dimension('dim_ann', 'note');
SELECT mode FROM cdc_apply('dim_ann');
SET ROLE keeper;
SELECT cdc_alter('note', 'row_security', 'true');
UPDATE note SET level = 4 WHERE id = 4;
RESET ROLE;
SELECT name FROM cdc_apply();
SELECT state, (SELECT count(*) FROM dim_ann_current) FROM cdc.status WHERE name ~ 'dim_ann';
SELECT cdc_drop('dim_ann', drop_data => true), cdc_drop('dim_note', drop_data => true);
REVOKE pg_read_all_data FROM ann;

-- Errors can quote rows, and transactions name their actors. A role whose policy passes every row sees both.
CREATE FUNCTION quote_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'failed on %', NEW.body; END $$;
CREATE TRIGGER quote_row BEFORE UPDATE ON ods_internal.note__current FOR EACH ROW EXECUTE FUNCTION quote_row();
UPDATE note SET level = 5 WHERE id = 4;
SELECT count(*) FROM cdc_apply();
CREATE POLICY everything ON note TO staff USING (true);
\set errors 'SELECT state, last_error, ARRAY(SELECT message FROM cdc.error_log) AS log, EXISTS (TABLE cdc.lsn_time_mapping) AS transactions FROM cdc.status'
SET ROLE ann; :errors;
SET ROLE staff; :errors;
RESET ROLE;
DROP TRIGGER quote_row ON ods_internal.note__current;
SELECT count(*) FROM cdc_apply();

-- The exemption moves with the ownership.
ALTER TABLE note OWNER TO bob;
SELECT * FROM seen_by('bob', 'keeper');

-- The source is followed while its capture is disabled.
ALTER TABLE note DISABLE ROW LEVEL SECURITY;
SELECT * FROM seen_by('ann');
SELECT cdc_disable_table('note');
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
SELECT * FROM seen_by('ann');

-- Once the source is gone, and then the instance, only those who could read the store see anything.
DROP TABLE note CASCADE;
SELECT cdc.regenerate();
SET ROLE ann;
SELECT id FROM ods.note_history;
RESET ROLE;
SELECT cdc_drop('public_note');
SET ROLE ann;
SELECT id FROM ods.note_current;
SET ROLE bob;
SELECT count(*) FROM ods.note_current;
RESET ROLE;

-- A table without row security, also one that had it, has plain views that use nothing of the extension.
CREATE TABLE memo (id int PRIMARY KEY, holder text) PARTITION BY LIST (id);
CREATE TABLE memo_rest PARTITION OF memo DEFAULT;
INSERT INTO memo VALUES (1, 'ann'), (2, 'bob');
SELECT cdc_enable_table('memo', role_name => 'ann');
\set shape 'SELECT string_agg(concat(relrowsecurity, reloptions, pg_get_viewdef(oid)), '''' ORDER BY relname) AS shape FROM pg_class WHERE relname ~ ''memo_(c|l|h|_)'''
:shape \gset before_
ALTER TABLE memo ENABLE ROW LEVEL SECURITY;
ALTER TABLE memo DISABLE ROW LEVEL SECURITY;
:shape \gset after_
SELECT :'before_shape' = :'after_shape' AS is_same, :'after_shape' ~ 'is_visible' AS is_protected;

-- As on a partitioned table, its own policies count and not its partitions'.
ALTER TABLE memo ENABLE ROW LEVEL SECURITY;
ALTER TABLE memo_rest ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON memo USING (holder = current_user);
SET ROLE ann;
SELECT rows_of('ods.memo_live');
RESET ROLE;

-- A compared view that passes policies on to its readers has rows that can't be judged. One that doesn't is open.
CREATE VIEW memo_view AS TABLE memo;
SELECT cdc_enable_table('memo_view', capture => 'compare', key_columns => '{id}', role_name => 'ann');
SET ROLE ann;
SELECT rows_of('ods.memo_view_current');
RESET ROLE;
ALTER TABLE memo DISABLE ROW LEVEL SECURITY;
ALTER VIEW memo_view SET (security_invoker);
ALTER TABLE memo ENABLE ROW LEVEL SECURITY;
SET ROLE ann;
SELECT id FROM ods.memo_view_current;

-- The condition does nothing outside a view.
SELECT cdc.is_visible('memo', ROW(1, 'ann'));
SELECT cdc.is_visible('memo', ROW(max(id), 'ann')) FROM ods.memo_current;
