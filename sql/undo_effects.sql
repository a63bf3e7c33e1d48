-- cdc_undo and cdc_restore change exactly the rows that they count, or refuse.
\i sql/include/undo.sql
CREATE TABLE invoice (id int PRIMARY KEY, total int DEFAULT 0);
CREATE TABLE line (id int PRIMARY KEY, invoice int REFERENCES invoice ON DELETE CASCADE, amount int);
SELECT cdc_enable_table('invoice'), cdc_enable_table('line');
SELECT clock_timestamp() AS empty \gset

-- Cascades to later rows: captured, not captured, partitioned, without a key, and with the statistics off.
INSERT INTO invoice VALUES (1);
SELECT last_lsn() AS lsn \gset
INSERT INTO line VALUES (1, 1), (2, 1);
SELECT undo(:lsn);
SELECT restore('invoice', :'empty');
DELETE FROM line;
CREATE TABLE note (invoice int REFERENCES invoice ON DELETE SET NULL) PARTITION BY LIST (invoice);
CREATE TABLE note_rest PARTITION OF note DEFAULT;
INSERT INTO note VALUES (1);
SET track_counts = off;
SELECT undo(:lsn);
RESET track_counts;
DROP TABLE note;
INSERT INTO line SELECT g, 1 FROM generate_series(1, 50) g;
SELECT undo(:lsn);
DELETE FROM line;
SELECT undo(:lsn);

-- A cascade within the plan.
BEGIN;
INSERT INTO invoice VALUES (1), (2);
INSERT INTO line VALUES (1, 1);
COMMIT;
SELECT undo();
INSERT INTO invoice VALUES (1), (2);

-- A counter would be taken back twice; a total that is computed anew comes out as planned.
CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE invoice SET total = total + coalesce(NEW.amount, -OLD.amount) WHERE id = coalesce(NEW.invoice, OLD.invoice);
    RETURN NULL;
END $$;
CREATE TRIGGER tally AFTER INSERT OR DELETE ON line FOR EACH ROW EXECUTE FUNCTION tally();
INSERT INTO line VALUES (1, 1, 5);
SELECT last_lsn() AS lsn \gset
SELECT undo(:lsn);
DROP TRIGGER tally ON line;
CREATE CONSTRAINT TRIGGER tally AFTER INSERT OR DELETE ON line INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tally();
SELECT undo(:lsn);
CREATE OR REPLACE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE invoice i SET total = (SELECT coalesce(sum(amount), 0) FROM line WHERE invoice = i.id);
    RETURN NULL;
END $$;
SELECT undo(:lsn);
TABLE invoice ORDER BY id;
DROP TRIGGER tally ON line;

-- A trigger may add rows to a table that isn't captured. A deferred one still fires once, at the commit.
CREATE TABLE audit (id int PRIMARY KEY, n int);
CREATE FUNCTION run_argument() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE TG_ARGV[0];
    RETURN NULL;
END $$;
INSERT INTO line VALUES (1, 1, 5);
CREATE CONSTRAINT TRIGGER effect AFTER DELETE ON line INITIALLY DEFERRED FOR EACH ROW
    EXECUTE FUNCTION run_argument('INSERT INTO audit VALUES (1, 1)');
BEGIN;
SELECT undo(max(hdr__lsn)) FROM ods.line_changes;
SELECT count(*) FROM audit;
COMMIT;
TABLE audit;
DROP TRIGGER effect ON line;

-- It may do nothing else.
INSERT INTO line VALUES (1, 1, 5);
SELECT last_lsn() AS lsn \gset
CREATE FUNCTION undo_with_trigger(statement text, lsn bigint) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE TRIGGER effect AFTER DELETE ON line EXECUTE FUNCTION run_argument(%L)', statement);
    RETURN undo(lsn);
END $$;
SELECT undo_with_trigger('INSERT INTO audit VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = 2', :lsn);
SELECT undo_with_trigger('WITH d AS (DELETE FROM audit) SELECT', :lsn);
SELECT undo_with_trigger('TRUNCATE audit', :lsn);
SELECT undo_with_trigger('INSERT INTO invoice VALUES (9)', :lsn);
SELECT undo_with_trigger('INSERT INTO line VALUES (9)', :lsn);
SELECT undo_with_trigger('INSERT INTO line VALUES (1)', :lsn);
DROP TRIGGER effect ON line;

-- A trigger that sets a value, one that keeps a row, and a rule.
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.amount = 99; RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE OR DELETE ON line FOR EACH ROW EXECUTE FUNCTION stamp();
UPDATE line SET invoice = 2;
SELECT last_lsn() AS lsn \gset
SELECT undo(:lsn);
ALTER TABLE line DISABLE TRIGGER stamp;
CREATE RULE keep AS ON DELETE TO line DO INSTEAD UPDATE line SET amount = 0 WHERE id = OLD.id RETURNING line.*;
SELECT undo(:lsn);
SELECT restore('line', :'empty');
DROP RULE keep ON line;
CREATE OR REPLACE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
ALTER TABLE line ENABLE TRIGGER stamp;
SELECT restore('line', :'empty');
DROP TRIGGER stamp ON line;
TABLE line;

-- Unique values that were handed on are put back. Swapped ones need a deferrable constraint.
CREATE TABLE person (id int PRIMARY KEY, email text CONSTRAINT one_each UNIQUE);
INSERT INTO person VALUES (1, 'a'), (2, 'b');
SELECT cdc_enable_table('person');
BEGIN;
UPDATE person SET email = 'c' WHERE id = 1;
UPDATE person SET email = 'a' WHERE id = 2;
COMMIT;
SELECT undo();
BEGIN;
UPDATE person SET email = NULL WHERE id = 1;
UPDATE person SET email = 'a' WHERE id = 2;
UPDATE person SET email = 'b' WHERE id = 1;
COMMIT;
SELECT last_lsn() AS lsn \gset
SELECT undo(:lsn);
ALTER TABLE person DROP CONSTRAINT one_each, ADD CONSTRAINT one_each UNIQUE (email) DEFERRABLE;
SELECT undo(:lsn);
TABLE person ORDER BY id;

-- A dry run meets a deferred foreign key. Real calls leave it to the commit, and so may restore its two sides.
CREATE TABLE pet (id int PRIMARY KEY, person int REFERENCES person INITIALLY DEFERRED);
INSERT INTO pet VALUES (1, 1);
SELECT cdc_enable_table('pet');
SELECT clock_timestamp() AS before \gset
DELETE FROM pet;
DELETE FROM person WHERE id = 1;
SELECT cdc_restore('pet', :'before', dry_run => true);
SELECT cdc_restore('pet', :'before');
SELECT cdc_restore('pet', :'before'), cdc_restore('person', :'before');

-- A refusal names no row that the caller may not read.
CREATE ROLE regress_clerk;
GRANT CREATE ON SCHEMA public TO regress_clerk;
CREATE TABLE folder (id int PRIMARY KEY);
CREATE TABLE file (id int PRIMARY KEY, folder int REFERENCES folder ON DELETE CASCADE);
ALTER TABLE folder OWNER TO regress_clerk;
SELECT cdc_enable_table('folder');
INSERT INTO folder VALUES (1);
INSERT INTO file VALUES (4711, 1);
GRANT USAGE ON SCHEMA ods TO regress_clerk;
SET ROLE regress_clerk;
SELECT undo();
RESET ROLE;

-- The hints of refusals.
SELECT clock_timestamp() AS before \gset
INSERT INTO person VALUES (3, 'c');
SELECT last_lsn() AS lsn \gset
UPDATE person SET email = 'd' WHERE id = 3;
SELECT undo(:lsn);
SELECT restore('person', cdc_map_lsn_to_time(:lsn) - interval '1 microsecond', 'id = 3');
SELECT cdc_disable_table('person');
UPDATE person SET email = 'e' WHERE id = 2;
SELECT cdc_restore('person', :'before');
SELECT cdc_enable_table('person');
SELECT count(*) > 0 FROM cdc_apply();
SELECT restore('person', :'before');
DROP TABLE pet;
SELECT cdc_restore('public_pet', :'before');
SELECT count(*) FROM ods.pet_history;

-- A view is written through, and only as many rows may change as are planned.
CREATE TABLE base (id int PRIMARY KEY, n int);
CREATE VIEW shown AS TABLE base;
INSERT INTO base VALUES (1, 1);
SELECT cdc_enable_table('shown', capture => 'compare', key_columns => '{id}');
SELECT clock_timestamp() AS before \gset
UPDATE base SET n = 2;
INSERT INTO base VALUES (2, 2);
CREATE TABLE below (id int PRIMARY KEY REFERENCES base ON DELETE CASCADE);
INSERT INTO below VALUES (2);
SELECT restore('shown', :'before');
DELETE FROM below;
SELECT restore('shown', :'before');
TABLE base;

-- An old value that has no form in its column's new type stops only a call that needs it.
CREATE TABLE part (id int PRIMARY KEY, size text);
INSERT INTO part VALUES (1, 'large'), (2, '2');
SELECT cdc_enable_table('part');
SELECT clock_timestamp() AS before \gset
UPDATE part SET size = '1' WHERE id = 1;
SELECT last_lsn() AS lsn \gset
UPDATE part SET size = '3' WHERE id = 2;
ALTER TABLE part ALTER size TYPE int USING size::int;
SELECT undo(:lsn);
SELECT restore('part', :'before');
SELECT restore('part', :'before', 'id = 2');
TABLE part ORDER BY id;
