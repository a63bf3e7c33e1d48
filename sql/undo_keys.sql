-- cdc_undo and cdc_restore put a key back by an UPDATE. Each `secret` is not captured, and shows which row is which.
\i sql/include/undo.sql
CREATE TABLE account (id int PRIMARY KEY, name text, secret text DEFAULT 'new');
INSERT INTO account VALUES (1, 'a', 'A'), (2, 'b', 'B'), (3, 'c', 'C');
SELECT cdc_enable_table('account', excluded_columns => '{secret}');
CREATE VIEW accounts AS SELECT string_agg(a::text, ' ' ORDER BY id) FROM account a;

UPDATE account SET id = 10, name = 'z' WHERE id = 1;
SELECT undo();
TABLE accounts;

-- A row that moves twice, and a new row under its old key.
BEGIN;
UPDATE account SET id = 10 WHERE id = 1;
UPDATE account SET name = 'z' WHERE id = 10;
UPDATE account SET id = 11 WHERE id = 10;
INSERT INTO account VALUES (1, 'a', 'other');
COMMIT;
SELECT undo();
TABLE accounts;

-- A shift, and a swap by way of a spare key.
BEGIN;
UPDATE account SET id = 4 WHERE id = 3;
UPDATE account SET id = 3 WHERE id = 2;
UPDATE account SET id = 2 WHERE id = 1;
COMMIT;
SELECT undo();
TABLE accounts;
BEGIN;
UPDATE account SET id = 0 WHERE id = 1;
UPDATE account SET id = 1, name = 'a' WHERE id = 2;
UPDATE account SET id = 2, name = 'z' WHERE id = 0;
COMMIT;
SELECT undo();
TABLE accounts;

-- A delete and an insert are two rows, even in one statement and with equal values.
WITH gone AS (DELETE FROM account WHERE id = 3 RETURNING name) INSERT INTO account SELECT 30, name, 'other' FROM gone;
SELECT undo();
TABLE accounts;
UPDATE account SET secret = 'C' WHERE id = 3;

-- A restore follows a row over several transactions, its own included. The filter may match either end.
SELECT clock_timestamp() AS before \gset
UPDATE account SET id = 10 WHERE id = 1;
UPDATE account SET id = 1, name = 'z' WHERE id = 2;
SELECT count(*) FROM cdc_apply();
UPDATE account SET id = 30 WHERE id = 3;
SELECT restore('account', :'before', 'id = 30');
BEGIN;
UPDATE account SET id = 2 WHERE id = 10;
SELECT restore('account', :'before');
COMMIT;
TABLE accounts;

-- Once the changes have expired, the history shows a key change by the row's other values.
SELECT clock_timestamp() AS before \gset
UPDATE account SET id = id + 10 WHERE id < 3;
UPDATE account SET id = 21 WHERE id = 11;
SELECT cdc_alter('account', 'retention', '0');
SELECT count(*) FROM cdc_apply();
SELECT cdc_cleanup() > 0;
SELECT count(*) FROM ods.account_changes;
UPDATE account SET id = 31, name = 'z' WHERE id = 21;
SELECT restore('account', :'before');
TABLE accounts;

-- Under a deferrable key, one statement turns the keys round.
CREATE TABLE seat (id int PRIMARY KEY DEFERRABLE, name text, secret text);
INSERT INTO seat VALUES (1, 'a', 'A'), (2, 'b', 'B'), (3, 'c', 'C');
SELECT cdc_enable_table('seat', excluded_columns => '{secret}');
UPDATE seat SET id = id % 3 + 1;
SELECT undo();
TABLE seat ORDER BY id;

-- Rows that differ in nothing captured but their keys.
CREATE TABLE login (name text PRIMARY KEY, secret text);
INSERT INTO login VALUES ('ann', 'A'), ('bob', 'B');
SELECT cdc_enable_table('login', excluded_columns => '{secret}');
BEGIN;
UPDATE login SET name = 'spare' WHERE name = 'ann';
UPDATE login SET name = 'ann' WHERE name = 'bob';
UPDATE login SET name = 'bob' WHERE name = 'spare';
COMMIT;
SELECT undo();
TABLE login ORDER BY name;

-- Captured children follow their parents back, also where the key is part of their own.
CREATE DOMAIN code AS text NOT NULL;
CREATE TABLE country (code code PRIMARY KEY, secret text);
CREATE TABLE office (id int PRIMARY KEY, code text REFERENCES country ON UPDATE CASCADE ON DELETE CASCADE);
CREATE TABLE region (code text REFERENCES country ON UPDATE CASCADE ON DELETE CASCADE, n int, secret text,
                     PRIMARY KEY (code, n));
INSERT INTO country VALUES ('UK', 'uk'), ('NO', 'no');
INSERT INTO office VALUES (1, 'UK'), (2, 'NO');
INSERT INTO region VALUES ('UK', 1, 'uk'), ('NO', 1, 'no');
SELECT cdc_enable_table('region', excluded_columns => '{secret}'), cdc_enable_table('office'),
       cdc_enable_table('country', excluded_columns => '{secret}');
CREATE VIEW countries AS
SELECT code, c.secret AS country, o.id AS office, r.secret AS region
FROM country c JOIN office o USING (code) JOIN region r USING (code) ORDER BY code;
UPDATE country SET code = 'GB' WHERE code = 'UK';
SELECT undo();
TABLE countries;
BEGIN;
UPDATE country SET code = 'GB' WHERE code = 'UK';
UPDATE country SET code = 'UK' WHERE code = 'NO';
COMMIT;
SELECT undo();
TABLE countries;
BEGIN;
UPDATE country SET code = 'GB' WHERE code = 'UK';
UPDATE country SET code = 'UK' WHERE code = 'NO';
UPDATE country SET code = 'NO' WHERE code = 'GB';
COMMIT;
SELECT undo();
TABLE countries;

-- Children that are not captured are beyond the plan.
CREATE TABLE depot (id int PRIMARY KEY, code text REFERENCES country ON UPDATE CASCADE ON DELETE CASCADE);
INSERT INTO depot VALUES (1, 'UK'), (2, 'UK'), (3, 'NO');
UPDATE country SET code = 'GB' WHERE code = 'UK';
SELECT undo();

-- A row goes back to its partition.
CREATE TABLE reading (id int PRIMARY KEY, value int, secret text) PARTITION BY RANGE (id);
CREATE TABLE reading_low PARTITION OF reading FOR VALUES FROM (0) TO (10);
CREATE TABLE reading_high (secret text, value int, id int NOT NULL);
ALTER TABLE reading ATTACH PARTITION reading_high FOR VALUES FROM (10) TO (20);
INSERT INTO reading VALUES (1, 1, 'A'), (2, 2, 'B'), (13, 3, 'C');
SELECT cdc_enable_table('reading', excluded_columns => '{secret}');
UPDATE reading SET id = (id + 10) % 20, value = 0;
SELECT undo();
BEGIN;
UPDATE reading SET id = 0 WHERE id = 13;
UPDATE reading SET id = 13 WHERE id = 1;
UPDATE reading SET id = 1 WHERE id = 0;
COMMIT;
SELECT undo();
TABLE reading ORDER BY id;

-- No UPDATE can set a key that is GENERATED ALWAYS.
CREATE TABLE ticket (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text);
INSERT INTO ticket (name) VALUES ('a');
SELECT cdc_enable_table('ticket');
UPDATE ticket SET id = DEFAULT;
SELECT undo();
ALTER TABLE ticket ALTER id SET GENERATED BY DEFAULT;
SELECT undo(max(hdr__lsn)) FROM ods.ticket_changes;
TABLE ticket;

-- Version 0.1.0 stored deletes without the flag that tells a key change.
SELECT cdc_alter('account', 'retention', '1 day');
CREATE FUNCTION unflag() RETURNS void LANGUAGE sql AS $$
    UPDATE ods_internal.account__changes SET hdr__flags = hdr__flags & 3
$$;
BEGIN;
UPDATE account SET id = 10 WHERE id = 1;
DELETE FROM account WHERE id = 2;
INSERT INTO account VALUES (20, 'other', 'other');
COMMIT;
SELECT unflag();
SELECT undo();
TABLE accounts;

-- A plan that is larger than work_mem, with keys and unique values that have all shifted.
SET work_mem = '64kB';
CREATE TABLE item (id int PRIMARY KEY, place int UNIQUE, secret int);
INSERT INTO item SELECT g, g, g FROM generate_series(1, 1500) g;
SELECT cdc_enable_table('item', excluded_columns => '{secret}');
BEGIN;
UPDATE item SET id = -id;
UPDATE item SET id = 1 - id;
COMMIT;
SELECT undo();
BEGIN;
UPDATE item SET place = -place;
UPDATE item SET place = 1 - place;
COMMIT;
SELECT undo();
SELECT count(*) FROM item WHERE id = secret AND place = secret;

SELECT count(*) > 0 FROM cdc_apply();
SELECT v.* FROM cdc.status, cdc_verify(name) v;

-- A trigger fills the key that a row has left with that row's double, so that the key's changes go in a circle.
CREATE TABLE berth (id int PRIMARY KEY, name text, secret text);
INSERT INTO berth VALUES (1, 'a', 'original');
SELECT cdc_enable_table('berth', excluded_columns => '{secret}');
CREATE FUNCTION refill() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO berth VALUES (OLD.id, OLD.name, 'double');
    RETURN NULL;
END $$;
CREATE TRIGGER a_refill AFTER UPDATE ON berth FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION refill();
BEGIN;
UPDATE berth SET name = name;
UPDATE berth SET id = 2, name = 'z' RETURNING id;
COMMIT;
SELECT count(*) > 0 FROM cdc_apply();
SELECT undo();
TABLE berth;
