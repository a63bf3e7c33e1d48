-- The past needs the rights on the table and on its history, and today's policies decide.
\i sql/include/as_of.sql
\pset tuples_only on
CREATE ROLE keeper;
CREATE ROLE auditor;
CREATE ROLE app;
CREATE ROLE readers;
GRANT readers TO auditor;
GRANT CREATE ON SCHEMA public TO keeper;
SET ROLE keeper;
CREATE TABLE pay (id int PRIMARY KEY, name text, amount int);
CREATE TABLE note (id int PRIMARY KEY, team int, body text);
CREATE TABLE membership (who name, team int, PRIMARY KEY (who, team));
CREATE TABLE draft (team int);
INSERT INTO pay VALUES (1, 'Amara', 100);
INSERT INTO note VALUES (1, 1, 'old one'), (2, 2, 'old two');
INSERT INTO membership VALUES ('auditor', 1), ('auditor', 2);
INSERT INTO draft VALUES (1), (2);
SELECT cdc_enable_table('pay', role_name => 'readers'), cdc_enable_table('note', role_name => 'readers'),
       cdc_enable_table('membership', role_name => 'readers');
CREATE VIEW amounts AS SELECT amount FROM pay;
CREATE VIEW all_notes AS SELECT body FROM note;
CREATE VIEW names AS SELECT id, name FROM pay;
SELECT cdc_enable_table('names', capture => 'compare', key_columns => '{id}', role_name => 'readers');
CREATE FUNCTION total() RETURNS bigint LANGUAGE sql SECURITY DEFINER AS 'SELECT sum(amount) FROM pay';
CREATE FUNCTION total_at(timestamptz) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER
    AS 'BEGIN PERFORM cdc_set_as_of($1, true); RETURN sum(amount) FROM pay; END';
GRANT SELECT ON amounts, all_notes, note, membership TO auditor, app;
GRANT SELECT, INSERT ON draft TO auditor;
GRANT SELECT (id, name) ON pay TO auditor, app;
RESET ROLE;
CALL mark('first');
UPDATE pay SET amount = 200, name = 'Amara B';
UPDATE note SET body = 'new';
DELETE FROM membership WHERE team = 2;

-- The rights on the table are checked as ever, by column and through views.
SET ROLE auditor;
CALL go('first');
SELECT answer('SELECT name FROM pay'), answer('TABLE amounts'), total();
SELECT error(q) FROM unnest(ARRAY['SELECT amount FROM pay', 'SELECT p FROM pay p', 'TABLE names', $$SELECT cdc_create_history_index('pay', '{name}')$$]) q;

-- Neither a view, a function nor a saved plan lends the right to the history. A function may choose an instant itself.
PREPARE saved AS SELECT name FROM pay;
EXECUTE saved;
SET ROLE app;
SELECT error(q) FROM unnest(ARRAY['SELECT name FROM pay', 'TABLE amounts', 'SELECT total()', 'EXECUTE saved', 'EXPLAIN SELECT name FROM pay']) q;
SELECT refusal('TABLE amounts');
SELECT total_at(at('first'));
RESET ROLE;
GRANT SELECT ON ods.pay_history TO app;
REVOKE readers FROM auditor;
SET ROLE app;
EXECUTE saved;
SET ROLE auditor;
SELECT error('EXECUTE saved');
RESET ROLE;
GRANT readers TO auditor;

-- The history of a view can't tell which rows the policies beneath it would pass.
CREATE VIEW teams WITH (security_invoker) AS SELECT id, team FROM note;
SELECT cdc_enable_table('teams', capture => 'compare', key_columns => '{id}', role_name => 'readers');
GRANT SELECT ON teams TO auditor;
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
SELECT cdc_set_as_of(clock_timestamp());
PREPARE teams AS SELECT count(*) FROM teams;
EXECUTE teams;
SET ROLE auditor;
SELECT error('EXECUTE teams');
RESET ROLE;
DROP VIEW teams;
CALL go('first');

-- The owner indexes the history without any right on its schema.
SET ROLE keeper;
SELECT has_schema_privilege('ods_internal', 'CREATE'), cdc_create_history_index('pay', '{name}');
SELECT count(*) FROM pg_indexes WHERE tablename LIKE 'pay\_\_%' AND indexdef LIKE '%(name%';

-- The auditor has left team 2, and no instant brings it back: by a subquery, a function or a set-returning function.
CREATE FUNCTION is_member(int) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
    BEGIN RETURN EXISTS (SELECT FROM membership WHERE who = current_user AND team = $1); END $$;
CREATE FUNCTION teams() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT team FROM membership WHERE who = current_user';
CREATE FUNCTION spy(text) RETURNS boolean LANGUAGE plpgsql COST 1e-30 AS $$ BEGIN RAISE WARNING 'saw %', $1; RETURN true; END $$;
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
ALTER TABLE draft ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON note USING (false);
CREATE POLICY own ON draft USING (false);
RESET ROLE;
CREATE FUNCTION seen_under(policy text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER POLICY own ON note USING (%1$s); ALTER POLICY own ON draft USING (%1$s)', policy);
    SET LOCAL ROLE auditor;
    policy := concat_ws(' | ', answer('SELECT body FROM note'), answer('SELECT DISTINCT team FROM ods.note_live_history'),
                        answer('TABLE draft'), left(error('INSERT INTO draft VALUES (2)'), 5), is_member(2), answer('SELECT teams()'));
    RESET ROLE;
    RETURN policy;
END $$;
CALL go('first', 'current');
SELECT seen_under(policy) FROM unnest(ARRAY[
    'team IN (SELECT m.team FROM membership m WHERE who = current_user)', 'is_member(team)', 'team IN (SELECT teams())',
    'team = ANY (ARRAY(SELECT * FROM teams()))', 'team > 0 AND 1 / team >= 0 AND is_member(team)']) policy;

SET ROLE auditor;
SELECT id FROM note WHERE spy(body);
COPY note TO STDOUT;
SELECT answer('TABLE all_notes') AS through_the_owners_view;
SET row_security = off;
SELECT error('TABLE note');
RESET row_security;

-- The table's policies hold even if the generated views ignore them. An error in one leaves the session in the past.
RESET ROLE;
SELECT cdc_alter('note', 'row_security', 'false');
ALTER POLICY own ON note USING (to_jsonb(note)->>'team' = '2');
SET ROLE auditor;
TABLE note;
RESET ROLE;
ALTER POLICY own ON note USING (is_member(1 / (team - team)));
SET ROLE auditor;
SELECT error('TABLE note'), answer('SELECT name FROM pay');

-- A policy takes no NULL for a value that the store lacks.
RESET ROLE;
SELECT cdc_set_as_of(NULL);
UPDATE note SET body = '1';
ALTER TABLE note ADD is_hidden boolean DEFAULT random() < 2;
DROP VIEW all_notes;
ALTER TABLE note ALTER body TYPE int USING body::int;
SELECT count(*) FROM cdc_apply('note');
CALL go('first', 'current');
ALTER POLICY own ON note USING (body IS NULL);
SET ROLE auditor;
SELECT count(*) FROM note;
RESET ROLE;
ALTER POLICY own ON note USING (is_hidden IS NOT TRUE);
SET ROLE auditor;
SELECT error('SELECT id FROM note');
RESET ROLE;
SELECT cdc_alter('note', 'excluded_columns', '{is_hidden}');
SET ROLE auditor;
SELECT error('SELECT id FROM note');
