-- Columns are added, dropped, renamed and retyped, with changes pending and in mid-transaction.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, v text);
SELECT cdc_enable_table('t');

-- Applied and pending rows get a new column's default
INSERT INTO t VALUES (1, 'a');
SELECT settle('t');
INSERT INTO t VALUES (2, 'b');
ALTER TABLE t ADD n int DEFAULT 11;
INSERT INTO t VALUES (3, 'c', 22);
SELECT settle('t');
SELECT versions('ods.t_history');

-- A rename reaches every object; a dropped column stays in history
UPDATE t SET v = 'a2' WHERE id = 1;
ALTER TABLE t RENAME v TO label;
ALTER TABLE t RENAME id TO key;
ALTER TABLE t DROP label;
UPDATE t SET n = 12 WHERE key = 1;
SELECT settle('t');
SELECT suffix, shape_of('ods.t_' || suffix) FROM unnest('{current,live,history,live_history,changes}'::text[]) suffix;
SELECT hdr__changed_columns, label, n FROM ods.t_history WHERE key = 1 ORDER BY hdr__lsn;
SELECT * FROM ods.t_as_of(now()) WHERE key = 1;

-- Add, retype, drop and add again, in one transaction
CREATE TABLE u (id int PRIMARY KEY);
INSERT INTO u VALUES (1), (2);
SELECT cdc_enable_table('u');
BEGIN;
ALTER TABLE u ADD c int;
UPDATE u SET c = 1;
ALTER TABLE u ALTER c TYPE bigint;
UPDATE u SET c = 5000000000 WHERE id = 1;
ALTER TABLE u DROP c;
INSERT INTO u VALUES (3);
ALTER TABLE u ADD c text;
UPDATE u SET c = 'new' WHERE id = 1;
SELECT rows_of('ods.u_live');
COMMIT;
SELECT settle('u'), shape_of('ods.u_history');
SELECT hdr__operation, id, c__2, c FROM ods.u_changes ORDER BY hdr__change_identifier;

-- Drop and add in one statement; a rename onto a dropped column's name; DDL that is rolled back
ALTER TABLE u DROP c, ADD c text DEFAULT 'third';
ALTER TABLE u ADD d int DEFAULT 4;
ALTER TABLE u DROP c;
ALTER TABLE u RENAME d TO c;
BEGIN;
SAVEPOINT s;
ALTER TABLE u DROP c, ADD e int;
UPDATE u SET e = 1;
ROLLBACK TO s;
UPDATE u SET c = 5 WHERE id = 1;
COMMIT;
SELECT settle('u'), shape_of('ods.u_history');

-- Retyping: exactly, with USING, and where old values don't convert
CREATE TABLE r (id int PRIMARY KEY, code varchar(5), price numeric, qty text);
INSERT INTO r VALUES (1, 'x', 1.25, 'many');
SELECT cdc_enable_table('r');
UPDATE r SET qty = '7';
ALTER TABLE r ALTER code TYPE varchar(10) COLLATE "C";
SELECT settle('r');
ALTER TABLE r ALTER id TYPE bigint;
SELECT settle('r');
ALTER TABLE r ALTER code TYPE text USING upper(code);
SELECT settle('r');
ALTER TABLE r ALTER qty TYPE int USING qty::int, ALTER price TYPE numeric(5, 1);
SELECT settle('r'), shape_of('ods.r_history');
SELECT versions('ods.r_history');
SELECT * FROM ods.r_as_of(now());

-- Columns that arrive with values of their own
CREATE TABLE w (id int PRIMARY KEY);
INSERT INTO w VALUES (1), (2);
SELECT cdc_enable_table('w');
ALTER TABLE w ADD s serial;
SELECT state, detail FROM cdc.status WHERE name = 'public_w';
UPDATE w SET s = 10 WHERE id = 2;
SELECT settle('w');
ALTER TABLE w ADD g int GENERATED ALWAYS AS (id * 2) STORED;
SELECT settle('w');
SELECT versions('ods.w_history');

-- History keeps nobody from changing or dropping a type
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE color AS ENUM ('red');
ALTER TABLE w ADD m mood DEFAULT 'sad', ADD c color DEFAULT 'red';
UPDATE w SET m = 'glad' WHERE id = 1;
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
ALTER TABLE w DROP m, ALTER c DROP DEFAULT, ALTER c TYPE text;
DROP TYPE mood, color;
SELECT settle('w');
SELECT m, c FROM ods.w_history WHERE id = 1 ORDER BY hdr__lsn;
CREATE DOMAIN short AS text CHECK (length(VALUE) < 5);
ALTER TABLE w ADD d short;
UPDATE w SET d = 'abc';
DROP DOMAIN short CASCADE;
SELECT settle('w');
SELECT d FROM ods.w_history WHERE id = 1 ORDER BY hdr__lsn DESC LIMIT 1;
CREATE SCHEMA app;
CREATE TYPE app.size AS ENUM ('S', 'M');
CREATE TYPE kind AS ENUM ('shirt');
CREATE TABLE app.stock (id app.size PRIMARY KEY, others app.size[], k kind);
INSERT INTO app.stock VALUES ('S', '{M}', 'shirt');
SELECT cdc_enable_table('app.stock');
UPDATE app.stock SET others = '{S,M}';
SELECT refusal('DROP TYPE kind');
DROP SCHEMA app CASCADE;
DROP TYPE kind;
SELECT shape_of('ods.stock_history'), versions('ods.stock_live_history');

-- Nor from tightening a domain
CREATE DOMAIN amount AS int;
CREATE TABLE paid (id int PRIMARY KEY, a amount);
INSERT INTO paid VALUES (1, -1);
SELECT cdc_enable_table('paid');
ALTER DOMAIN amount ADD CHECK (VALUE < 100);
SELECT refusal('ALTER DOMAIN amount ADD CHECK (VALUE > 0)'), shape_of('ods.paid_history');
UPDATE paid SET a = 1;
ALTER DOMAIN amount ADD CHECK (VALUE > 0);
SELECT settle('paid'), shape_of('ods.paid_history');
ALTER DOMAIN amount SET NOT NULL;
UPDATE paid SET a = 2;
SELECT settle('paid'), shape_of('ods.paid_history'), versions('ods.paid_live_history');

-- A change to an inheritance parent or to a table's type reaches the table
CREATE TABLE base (id int NOT NULL, a int);
CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (base);
CREATE TYPE form AS (id int, a int);
CREATE TABLE typed OF form (PRIMARY KEY (id));
SELECT cdc_enable_table('heir'), cdc_enable_table('typed');
INSERT INTO heir VALUES (1, 1);
INSERT INTO typed VALUES (1, 1);
ALTER TABLE base ADD b int DEFAULT 2;
ALTER TABLE base RENAME a TO z;
ALTER TYPE form ADD ATTRIBUTE b int CASCADE;
ALTER TYPE form RENAME ATTRIBUTE a TO z CASCADE;
UPDATE typed SET b = 2;
SELECT settle('heir'), settle('typed'), shape_of('ods.heir_history'), shape_of('ods.typed_history');

-- A collation of the user's own is found whatever the search path, and the history doesn't keep it from being dropped
CREATE COLLATION bytewise (locale = 'C');
CREATE TABLE sorted (id int PRIMARY KEY, a text COLLATE bytewise, b varchar(5) COLLATE bytewise, n int);
INSERT INTO sorted VALUES (1, 'a', 'b', 1);
SELECT cdc_enable_table('sorted');
ALTER TABLE sorted ALTER n TYPE bigint;
ALTER TABLE sorted DROP a;
DROP COLLATION bytewise CASCADE;
UPDATE sorted SET n = 2;
SELECT settle('sorted'), shape_of('ods.sorted_history'), versions('ods.sorted_live_history');

-- A transaction that has turned read-only still commits its schema change
BEGIN;
ALTER TABLE sorted ADD late int;
SET TRANSACTION READ ONLY;
COMMIT;
SELECT shape_of('ods.sorted_current');

-- A default that names an object means the same one in the store
ALTER TABLE sorted ADD origin regclass DEFAULT 'sorted';
SELECT origin FROM ods.sorted_current;

-- An index on a change table is refused before it can be left half built.
CREATE TABLE indexed (id int PRIMARY KEY);
SELECT cdc_enable_table('indexed');
CREATE INDEX CONCURRENTLY ON ods_internal.indexed__changes (id);
INSERT INTO indexed VALUES (1);
SELECT settle('indexed');

-- A rule can't turn a generated table into a view.
CREATE RULE "_RETURN" AS ON SELECT TO ods_internal.indexed__prior DO INSTEAD SELECT * FROM ods_internal.indexed__prior;
