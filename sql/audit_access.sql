-- cdc_audit_log and cdc_diff show a role no more than the generated views do, and run no owner's code as that role.
\i sql/include/store.sql
\i sql/include/audit.sql
CREATE ROLE keeper;
CREATE ROLE reader;
CREATE ROLE historian;
CREATE ROLE stranger;
GRANT CREATE ON SCHEMA public TO keeper;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA test TO PUBLIC;
SET ROLE keeper;
CREATE TYPE mood AS ENUM ('fine');
CREATE FUNCTION mood_json(mood) RETURNS json LANGUAGE sql AS $$ SELECT to_json(current_user::text) $$;
CREATE CAST (mood AS json) WITH FUNCTION mood_json;
CREATE TABLE open (id int PRIMARY KEY, v int);
CREATE TABLE closed (id int PRIMARY KEY, runs_as mood);
SELECT cdc_enable_table('open', role_name => 'reader'), cdc_enable_table('closed');
SELECT clock_timestamp() AS first \gset
DO $$ BEGIN INSERT INTO open VALUES (1, 0); UPDATE open SET v = 1; INSERT INTO closed VALUES (1, 'fine'); END $$;
SELECT count(*) FROM cdc_apply();
UPDATE open SET v = 2;
GRANT SELECT ON ods.open_history TO historian;
GRANT SELECT ON open, ods.open_current, ods.open_live, ods.open_changes TO stranger;

-- The cast runs as the table's owner.
RESET ROLE;
SELECT new_row FROM cdc_audit_log('closed') UNION ALL SELECT new_row FROM cdc_diff('closed', :'first');
SET ROLE reader;
SELECT * FROM entries();
SELECT * FROM cdc_diff('open', :'first');
SELECT refusal($$SELECT cdc_audit_log('closed')$$), refusal($$SELECT cdc_diff('closed', now())$$);
-- The history alone gives the applied versions.
SET ROLE historian;
SELECT * FROM entries();
SELECT refusal($$SELECT cdc_diff('open', now())$$);
SET ROLE stranger;
SELECT count(*) FROM cdc_audit_log();
SELECT refusal($$SELECT cdc_audit_log('open')$$);
-- A view counts only if its schema may be used.
RESET ROLE;
REVOKE USAGE ON SCHEMA ods FROM PUBLIC;
SET ROLE historian;
SELECT count(*) FROM cdc_audit_log();
RESET ROLE;
GRANT USAGE ON SCHEMA ods TO PUBLIC;
SELECT cdc_drop('open', drop_data => true), cdc_drop('closed', drop_data => true);

-- Row security judges each row by its own values. The policy's function relies on the reader's search_path.
SET ROLE keeper;
CREATE TABLE member (name name, tenant text);
INSERT INTO member VALUES ('reader', 'a');
GRANT SELECT ON member TO reader;
CREATE FUNCTION is_mine(text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN RETURN EXISTS (SELECT FROM member WHERE name = current_user AND tenant = $1); END $$;
CREATE TABLE note (id int PRIMARY KEY, tenant text, v text);
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON note USING (is_mine(tenant) AND EXISTS (SELECT FROM member m WHERE m.tenant = note.tenant));
INSERT INTO note VALUES (1, 'a', 'a1'), (2, 'b', 'secret'), (3, 'b', 'secret'), (4, 'a', 'a4');
SELECT cdc_enable_table('note', role_name => 'reader');
SELECT clock_timestamp() AS first \gset
UPDATE note SET v = v || '+' WHERE id IN (3, 4);
BEGIN;
UPDATE note SET tenant = 'b', v = 'secret' WHERE id = 1;
UPDATE note SET tenant = 'a', v = 'a2' WHERE id = 2;
COMMIT;
DELETE FROM note WHERE id IN (3, 4);
SELECT count(*) FROM cdc_audit_log();
SET ROLE reader;
SELECT * FROM entries();
SELECT wrong_filters();
SELECT * FROM cdc_diff('note', :'first');
SET ROLE keeper;
SELECT count(*) FROM cdc_apply();
CALL expire('note');
SET ROLE reader;
SELECT * FROM entries();
SELECT wrong_filters();
-- The policies read the present, whatever instant the session is at.
SELECT FROM cdc_set_as_of(:'first');
SELECT count(*) FROM cdc_audit_log();
SELECT FROM cdc_set_as_of(NULL);
SET row_security = off;
SELECT refusal('SELECT cdc_audit_log()');
RESET row_security;

-- FORCE holds the owner to the policies.
SET ROLE keeper;
ALTER TABLE note FORCE ROW LEVEL SECURITY;
SELECT count(*) FROM cdc_audit_log();
ALTER TABLE note NO FORCE ROW LEVEL SECURITY;

-- A NULL that stands for an unknown value passes no policy, whatever the reader's search_path offers.
ALTER TABLE note ADD hidden boolean GENERATED ALWAYS AS (id = 1) STORED;
ALTER POLICY own ON note USING (hidden IS NOT TRUE);
SELECT count(*) FROM cdc_apply();
UPDATE note SET v = 'later' WHERE id = 2;
CREATE FUNCTION num_nulls(boolean) RETURNS int LANGUAGE sql RETURN 0;
SET ROLE reader;
SELECT * FROM entries();

-- Where the policies can't be applied, a named table is refused, and among all tables it is left out with a warning.
SET ROLE keeper;
DROP TABLE note;
SELECT count(*) FROM cdc_audit_log();
SET ROLE reader;
SELECT refusal($$SELECT cdc_audit_log('public_note')$$);
SELECT count(*) FROM cdc_audit_log();
