-- Money moves between two captured tables. `ledger` is not captured: it is the independent record of what committed.
CREATE TABLE checking (id int PRIMARY KEY, balance bigint NOT NULL, transfer bigint NOT NULL);
CREATE TABLE savings (LIKE checking INCLUDING ALL);
INSERT INTO checking SELECT i, 1000, 0 FROM generate_series(1, :accounts) i;
INSERT INTO savings TABLE checking;

-- Some accounts have a memo that is stored out of line. Most transfers leave it as it is.
ALTER TABLE checking ADD memo text, ALTER memo SET STORAGE external;
UPDATE checking SET memo = repeat(' ', 2100) WHERE id % 50 = 0;

CREATE SEQUENCE transfers;
CREATE TABLE ledger (transfer bigint, checking_id int, checking_balance bigint, memo_hash int,
                     savings_id int, savings_balance bigint);

-- Enabled again and again beside the writers, with its first load left to the worker.
CREATE TABLE customers (id int PRIMARY KEY, visits int NOT NULL);
INSERT INTO customers SELECT i, 0 FROM generate_series(1, :customers) i;

-- Its columns change, and a third partition comes and goes, so it is often stale.
CREATE TABLE bills (id int PRIMARY KEY, payer int, payee int, amount int) PARTITION BY RANGE (id);
CREATE TABLE bills_low PARTITION OF bills FOR VALUES FROM (0) TO (500);
CREATE TABLE bills_high PARTITION OF bills FOR VALUES FROM (500) TO (1000);
INSERT INTO bills SELECT i, 1 + i % :accounts, 1 + i * 7 % :accounts, i FROM generate_series(0, 999) i;
ANALYZE;

SELECT cdc_create_task('ods', apply_interval => '20 ms'), cdc_create_task('crm', apply_interval => '200 ms');
SELECT cdc_enable_table('checking'), cdc_enable_table('savings'), cdc_enable_table('bills');

CREATE FUNCTION next_memo(memo text, number bigint) RETURNS text LANGUAGE sql
RETURN CASE WHEN number % 3 = 0 THEN left(number || memo, 2100) ELSE memo END;

-- One in twenty closes the savings account, which a later one opens again. One in ten counts a customer's visit,
-- and three in twenty write a bill.
-- Statements with RETURNING are captured by the trigger and those without it as they run, so a payer gets either.
CREATE FUNCTION transfer(payer int, payee int, customer int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    number bigint := nextval('transfers');
    amount bigint := number % 199 - 99;
    payer_has bigint;
    payee_has bigint;
    memo_hash int;
BEGIN
    IF number % 20 = 0 THEN
        DELETE FROM savings WHERE id = payee RETURNING -balance INTO amount;
    END IF;
    IF NOT FOUND THEN
        amount := coalesce(amount, 1);
        INSERT INTO savings AS s VALUES (payee, amount, number)
        ON CONFLICT (id) DO UPDATE SET balance = s.balance + amount, transfer = number
        RETURNING balance INTO payee_has;
    END IF;
    IF number % 2 = 0 THEN
        UPDATE checking SET balance = balance - amount, transfer = number, memo = next_memo(memo, number)
        WHERE id = payer RETURNING balance, hashtext(memo) INTO payer_has, memo_hash;
    ELSE
        UPDATE checking SET balance = balance - amount, transfer = number, memo = next_memo(memo, number)
        WHERE id = payer;
        SELECT balance, hashtext(memo) INTO payer_has, memo_hash FROM checking WHERE id = payer;
    END IF;
    IF number % 10 = 1 THEN
        UPDATE customers SET visits = visits + 1 WHERE id = customer;
    ELSIF number % 20 = 3 THEN
        UPDATE bills SET payer = transfer.payer, amount = number % 1000 WHERE id = customer % 1500;
    ELSIF number % 20 = 7 THEN
        INSERT INTO bills VALUES (customer % 1000, payer, payee, amount)
        ON CONFLICT (id) DO UPDATE SET payee = excluded.payee;
    ELSIF number % 20 = 13 THEN
        DELETE FROM bills WHERE id = customer % 1500;
    END IF;
    INSERT INTO ledger VALUES (number, payer, payer_has, memo_hash, payee, payee_has);
END $$;

-- A commit that comes late lands just below the horizon.
CREATE FUNCTION changes_just_below(horizon bigint) RETURNS bigint LANGUAGE sql STABLE
AS 'SELECT count(*) FROM cdc.public_checking_ct WHERE "__$start_lsn" BETWEEN horizon - 50000 AND horizon';

-- What one snapshot shows. `mismatches` counts the live rows that differ from their sources.
CREATE VIEW snapshot AS
SELECT (SELECT count(*) FROM checking s FULL JOIN ods.checking_live l USING (id, balance, transfer)
        WHERE s.id IS NULL OR l.id IS NULL OR s.memo IS DISTINCT FROM l.memo) +
       (SELECT count(*) FROM savings s FULL JOIN ods.savings_live l USING (id, balance, transfer)
        WHERE s.id IS NULL OR l.id IS NULL) AS mismatches,
       (SELECT sum(balance) FROM ods.checking_current) + (SELECT sum(balance) FROM ods.savings_current) AS applied_total,
       cdc_get_max_lsn() AS horizon, changes_just_below(cdc_get_max_lsn());
CREATE TABLE samples AS TABLE snapshot;

-- Compares a table with its live view. `mismatches` is NULL where the view has said that it can't answer, as it may while
-- the table is stale or loading.
CREATE TABLE live_samples (source text, mismatches bigint);
CREATE FUNCTION sample_live(source text, live text, columns text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO live_samples SELECT $1, count(*) FROM %s s FULL JOIN %s l USING (%s)
                    WHERE s.id IS NULL OR l.id IS NULL', source, live, columns) USING source;
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    INSERT INTO live_samples VALUES (source, NULL);
END $$;
CREATE FUNCTION sample_bills() RETURNS void LANGUAGE sql
RETURN sample_live('bills', 'ods.bills_live', 'id, payer, payee, amount');

-- A transfer's two versions must share an LSN. A delete has no values of its own.
CREATE VIEW version_mismatches AS
WITH c AS (SELECT id, balance, transfer, memo, hdr__lsn FROM ods.checking_history WHERE hdr__operation <> 'L'),
     s AS (SELECT id, CASE WHEN NOT hdr__deleted THEN balance END AS balance, hdr__lsn
           FROM ods.savings_history WHERE hdr__operation <> 'L')
SELECT transfer, hdr__lsn FROM ledger l FULL JOIN (c FULL JOIN s USING (hdr__lsn)) USING (transfer)
WHERE (checking_id, checking_balance, memo_hash, savings_id, savings_balance)
      IS DISTINCT FROM (c.id, c.balance, hashtext(c.memo), s.id, s.balance);

-- By how much the total changes at each commit time.
CREATE VIEW movements AS
SELECT instant, sum(amount) AS amount
FROM (SELECT balance, hdr__from_timestamp, hdr__to_timestamp FROM ods.checking_history WHERE NOT hdr__deleted
      UNION ALL
      SELECT balance, hdr__from_timestamp, hdr__to_timestamp FROM ods.savings_history WHERE NOT hdr__deleted) v,
     LATERAL (VALUES (hdr__from_timestamp, balance), (hdr__to_timestamp, -balance)) e(instant, amount)
WHERE isfinite(instant)
GROUP BY instant;
