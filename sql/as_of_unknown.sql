-- What has no past is an error that names it, unless the present is asked for.
\i sql/include/as_of.sql
\pset tuples_only on
CALL mark('before');
CREATE TABLE account (id int PRIMARY KEY, name text, password text, code text);
CREATE TABLE plain (id int PRIMARY KEY);
CREATE TABLE brief (id int PRIMARY KEY);
CREATE TABLE base (id int);
CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (base);
CREATE TABLE member (id int);
CREATE EXTENSION postgres_fdw;
ALTER EXTENSION postgres_fdw ADD TABLE member;
CREATE SERVER nowhere FOREIGN DATA WRAPPER postgres_fdw;
CREATE FOREIGN TABLE far (id int) SERVER nowhere;
CREATE SEQUENCE numbers;
CREATE MATERIALIZED VIEW frozen AS SELECT 1 AS id;
CREATE VIEW everything AS TABLE account;
CREATE VIEW doubled AS SELECT id, 2 * id AS twice FROM plain;
INSERT INTO account VALUES (1, 'Amara', 'secret', 'none'), (2, 'Bjorn', 'secret', '2');
INSERT INTO plain VALUES (1);
SELECT cdc_enable_table('account', excluded_columns => '{password}'), cdc_enable_table('brief', history => false),
       cdc_enable_table('heir'), cdc_enable_table('doubled', capture => 'compare', key_columns => '{id}');
CALL mark('first');
INSERT INTO plain VALUES (2);
INSERT INTO brief VALUES (2);
SELECT cdc_reload('doubled');

CALL go('first');
SELECT error(q) FROM unnest(ARRAY[
    'TABLE plain', 'COPY plain TO ''/dev/null''', 'SELECT FROM account WHERE id IN (TABLE plain)', 'TABLE brief', 'TABLE far', 'TABLE numbers',
    'TABLE frozen', 'TABLE base', 'TABLE account', 'SELECT a FROM account a', 'SELECT id FROM everything WHERE password = ''x''',
    'COPY account TO ''/dev/null''']) q;
SELECT hint FROM split_part(refusal('TABLE plain'), E'\n', 2) hint;
SELECT answer(q) FROM unnest(ARRAY[
    'SELECT name FROM everything', 'SELECT count(*) FROM account a JOIN everything USING (id) WHERE EXISTS (SELECT * FROM account)',
    'TABLE doubled', 'SELECT count(*) FROM member', 'SELECT count(*) > 0 FROM pg_tables, information_schema.sql_parts', 'SELECT nextval(''numbers'')']) q;
CALL go('first', 'current');
SELECT answer(q) FROM unnest(ARRAY['TABLE plain', 'TABLE brief', 'TABLE frozen', 'TABLE account', 'TABLE doubled', 'SELECT count(*) FROM ONLY base']) q;
SELECT error('TABLE base');
CALL go('before', 'current');
SELECT error('TABLE account');

-- A saved plan learns that a table has become captured.
CALL go('first', 'current');
PREPARE p AS SELECT count(*) FROM plain;
EXECUTE p;
SELECT cdc_enable_table('plain', initial_load => 'background');
SELECT error('EXECUTE p');
SELECT count(*) FROM cdc_apply('plain');
SELECT error('EXECUTE p');
SELECT cdc_set_as_of(NULL);

-- A misfit, and a column that came with values of its own. The table is stale until the apply.
DROP VIEW everything;
UPDATE account SET code = '1' WHERE id = 1;
ALTER TABLE account ALTER code TYPE int USING code::int;
CREATE SEQUENCE tokens;
ALTER TABLE account ADD token int DEFAULT nextval('tokens');
CALL mark('stale');
CALL go('stale');
SELECT error('SELECT id FROM account');
CALL go('first');
SELECT answer('SELECT name FROM account'), answer('SELECT code FROM account WHERE id = 2');
SELECT error(q) FROM unnest(ARRAY['SELECT code FROM account', 'SELECT token FROM account']) q;
SELECT count(*) FROM cdc_apply('account');
CALL mark('known');
CALL go('known');
PREPARE tokens AS SELECT count(token) FROM account;
EXECUTE tokens;
SELECT plan('SELECT token FROM account')::text LIKE '%knows_column%' AS is_checked;
CALL go('first');
SELECT error('EXECUTE tokens');
CALL go('known', 'current');
EXECUTE tokens;
CALL go('first', 'current');
EXECUTE tokens;
CALL go('known', 'current');
EXECUTE tokens;

-- The time while capture was off.
PREPARE names AS SELECT string_agg(name, ' ' ORDER BY id) FROM account;
EXECUTE names;
SELECT cdc_set_as_of(NULL);
SELECT cdc_disable_table('account');
UPDATE account SET name = upper(name);
ALTER TABLE account ALTER token TYPE text;
CALL mark('off');
CALL go('known');
EXECUTE names;
SELECT error('SELECT token FROM account');
CALL go('off');
SELECT error('EXECUTE names');
SELECT cdc_enable_table('account', excluded_columns => '{password}');
SELECT count(*) FROM cdc_apply('account');
SELECT error('EXECUTE names');
SELECT cdc_set_as_of(clock_timestamp());
EXECUTE names;
SELECT cdc_set_as_of(NULL);

-- A saved plan learns that old versions have begun to share a large value, and that they have expired.
CREATE TABLE document (id int PRIMARY KEY, n int, body text);
INSERT INTO document SELECT 1, 0, string_agg(md5(n::text), '') FROM generate_series(1, 1000) n;
SELECT cdc_enable_table('document');
CALL mark('whole');
UPDATE document SET n = 1;
UPDATE document SET n = 2;
CALL go('whole');
PREPARE body AS SELECT n, length(body) FROM document;
EXECUTE body;
SELECT changes FROM cdc_apply('document');
SELECT count(*) FROM ods_internal.document__prior WHERE body IS NULL;
EXECUTE body;
SELECT cdc_alter('document', 'retention', '0'), cdc_alter('document', 'history_retention', '0');
SELECT FROM cdc_cleanup();
SELECT error('EXECUTE body');
SELECT cdc_set_as_of(NULL);

-- The time without triggers stays unknown once the table has been mended, also if it was disabled in between.
CREATE TABLE unwatched (id int PRIMARY KEY, v int);
INSERT INTO unwatched VALUES (1, 0);
SELECT cdc_enable_table('unwatched');
CALL mark('watched');
ALTER TABLE unwatched DISABLE TRIGGER ALL;
UPDATE unwatched SET v = 1;
CALL mark('unwatched');
ALTER TABLE unwatched ENABLE TRIGGER ALL;
CALL go('watched');
SELECT answer('TABLE unwatched');
SELECT count(*) FROM cdc_apply('unwatched');
CALL go('unwatched');
SELECT error('TABLE unwatched');
SELECT cdc_set_as_of(NULL);
CALL mark('mended');
DROP TRIGGER pg_cdc_capture ON unwatched;
UPDATE unwatched SET v = 2;
CALL mark('unwatched again');
SELECT cdc_disable_table('unwatched');
SELECT cdc_enable_table('unwatched');
SELECT count(*) FROM cdc_apply('unwatched');
CALL go('unwatched again');
SELECT error('TABLE unwatched');
CALL go('mended');
SELECT answer('TABLE unwatched');
SELECT cdc_set_as_of('infinity');
SELECT answer('TABLE unwatched');
SELECT cdc_set_as_of(NULL);

-- A captured view can't be written through, although the table beneath it isn't captured.
CREATE TABLE beneath (id int PRIMARY KEY);
CREATE VIEW above AS TABLE beneath;
SELECT cdc_enable_table('above', capture => 'compare', key_columns => '{id}');
SELECT cdc_set_as_of(clock_timestamp(), uncaptured => 'current');
SELECT error(q) FROM unnest(ARRAY['INSERT INTO above VALUES (1)', 'DELETE FROM above']) q;
INSERT INTO beneath SELECT id + 1 FROM above;
