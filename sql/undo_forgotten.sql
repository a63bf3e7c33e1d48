-- A row whose earlier key has been forgotten is never taken for an inserted one. `secret` is not captured.
\i sql/include/undo.sql
CREATE TABLE account (id int PRIMARY KEY, name text, secret text DEFAULT 'new');
INSERT INTO account VALUES (1, 'a', 'A'), (5, 'e', 'E');
SELECT cdc_enable_table('account', excluded_columns => '{secret}');
CREATE VIEW accounts AS SELECT string_agg(a::text, ' ' ORDER BY id) FROM account a;
CREATE FUNCTION tried(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE 'SELECT ' || call INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN regexp_replace(SQLERRM, '\d{9,}', '<lsn>');
END $$;
CREATE FUNCTION expire_changes() RETURNS bigint LANGUAGE sql AS $$
    SELECT FROM cdc_apply();
    SELECT cdc_alter('account', 'retention', '0');
    SELECT cdc_cleanup();
    SELECT cdc_alter('account', 'retention', '1 day');
    SELECT count(*) FROM ods.account_changes $$;

SELECT clock_timestamp() AS before \gset
BEGIN;
UPDATE account SET id = 2, name = 'b' WHERE id = 1;
INSERT INTO account VALUES (7, 'g', 'G');
COMMIT;
SELECT max(hdr__lsn) AS lsn, clock_timestamp() AS after FROM ods.account_changes \gset
SELECT cdc_forget('account', '{1}');
SELECT cdc_restore('account', :'before', dry_run => true);
SELECT cdc_restore('account', :'before');
SELECT tried(format('cdc_undo(%s)', :lsn));
SELECT cdc_restore('account', :'before', filter => 'id <> 2');
TABLE accounts;

-- The row is followed to its next key, and goes back as far as it is known.
UPDATE account SET id = 3 WHERE id = 2;
SELECT cdc_restore('account', :'before');
SELECT cdc_restore('account', :'after', filter => 'id = 3');
TABLE accounts;

-- The mark outlasts the changes and a new type.
SELECT expire_changes();
ALTER TABLE account ALTER name TYPE varchar(9) USING upper(name);
SELECT count(*) >= 0 AS applied FROM cdc_apply();
SELECT cdc_restore('account', :'before');
SELECT * FROM cdc_verify('account');

-- Once the row is deleted, a new one under its key is an inserted one.
DELETE FROM account WHERE id = 2;
INSERT INTO account VALUES (2, 'other', 'O');
SELECT cdc_restore('account', :'before');
TABLE accounts;

-- The key is forgotten after the changes have expired.
SELECT clock_timestamp() AS before \gset
UPDATE account SET id = 6 WHERE id = 5;
SELECT expire_changes();
SELECT cdc_forget('account', '{5}') > 0;
SELECT cdc_restore('account', :'before');

-- Two key changes in one transaction.
SELECT clock_timestamp() AS before \gset
BEGIN;
UPDATE account SET id = 10 WHERE id = 6;
UPDATE account SET id = 11 WHERE id = 10;
COMMIT;
SELECT cdc_forget('account', '{6}') > 0;
SELECT cdc_restore('account', :'before');
SELECT expire_changes();
SELECT cdc_restore('account', :'before');

-- A shift onto a key that another row has just left.
INSERT INTO account VALUES (12, 'l', 'L');
SELECT clock_timestamp() AS before \gset
BEGIN;
UPDATE account SET id = 13 WHERE id = 12;
UPDATE account SET id = 12 WHERE id = 11;
COMMIT;
SELECT cdc_forget('account', '{11}') > 0;
SELECT cdc_restore('account', :'before');
TABLE accounts;

-- If the later key is forgotten, the row is inserted again, and the next insert is not taken for it.
SELECT clock_timestamp() AS before \gset
BEGIN;
UPDATE account SET id = 20 WHERE id = 13;
INSERT INTO account VALUES (21, 'u', 'U');
COMMIT;
DELETE FROM account WHERE id = 20;
SELECT cdc_forget('account', '{20}') > 0;
SELECT cdc_restore('account', :'before');
TABLE accounts;
SELECT count(*) >= 0 AS applied FROM cdc_apply();
SELECT * FROM cdc_verify('account');

-- A forgotten partition takes the earlier keys of the rows that have left it: one while its changes are retained, and
-- one after they have expired. The next insert of such a transaction is not taken for the row.
CREATE TABLE event (id int, day int, name text, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
CREATE TABLE event_1 PARTITION OF event FOR VALUES IN (1);
CREATE TABLE event_2 PARTITION OF event FOR VALUES IN (2);
INSERT INTO event VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 1, 'c');
SELECT cdc_enable_table('event', on_partition_drop => 'forget', retention => '0');
SELECT count(*) >= 0 AS applied FROM cdc_apply();
SELECT clock_timestamp() AS before \gset
UPDATE event SET day = 2 WHERE id = 1;
SELECT count(*) >= 0 AS applied FROM cdc_apply();
SELECT cdc_cleanup() > 0 AS expired;
BEGIN;
UPDATE event SET day = 2, name = 'B' WHERE id = 2;
INSERT INTO event VALUES (4, 2, 'd');
COMMIT;
DROP TABLE event_1;
SELECT count(*) >= 0 AS applied FROM cdc_apply();
SELECT cdc_restore('event', :'before', 'id = 1');
SELECT cdc_restore('event', :'before', 'id = 2');
SELECT cdc_restore('event', :'before', 'id = 4', dry_run => true);
SELECT count(*) >= 0 AS applied FROM cdc_apply();
SELECT cdc_cleanup() > 0 AS expired;
SELECT cdc_restore('event', :'before', 'id = 2');
SELECT * FROM event ORDER BY id;
SELECT * FROM cdc_verify('event');
