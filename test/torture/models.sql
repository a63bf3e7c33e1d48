-- A dimension, a vault, a fact and a cube.
SELECT cdc_create_dimension('dw.dim_savings', 'savings', attributes => ARRAY['balance / 200 AS band']);

SELECT cdc_create_hub('dv.hub_account', 'checking');
SELECT cdc_create_satellite('dv.sat_checking', 'checking', 'dv.hub_account', '{balance, transfer, hashtext(memo) AS memo_hash}');
SELECT cdc_create_hub('dv.hub_bill', 'bills');
SELECT cdc_create_link('dv.link_owed', 'bills', '{dv.hub_bill(id), dv.hub_account(payer)}', driving_key => 'bill');

SELECT cdc_create_fact('dw.fact_bill', 'bills', '{dw.dim_savings(payee)}', '{amount}');
SELECT cdc_create_cube('dw.billing', 'dw.fact_bill', measures => ARRAY['amount', 'count(*) AS bills', 'max(amount) AS top']);
SELECT count(*) FROM cdc_apply();

-- Now and then a worker is slow at a table or a model. That brings more workers, and has long work make room for short.
CREATE TABLE dawdles (pid int, during tstzrange);
CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    start timestamptz := clock_timestamp();
BEGIN
    IF current_setting('application_name') <> 'client' AND random() < 0.2 THEN
        PERFORM pg_sleep(1.2 * random() ^ 3);
        INSERT INTO public.dawdles VALUES (pg_backend_pid(), tstzrange(start, clock_timestamp()));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER dawdle AFTER INSERT ON ods_internal.savings__prior EXECUTE FUNCTION dawdle();
CREATE TRIGGER dawdle AFTER INSERT ON dw.dim_savings EXECUTE FUNCTION dawdle();
CREATE TRIGGER dawdle AFTER INSERT ON dv.sat_checking EXECUTE FUNCTION dawdle();

-- A version begins with each transfer that opens an account or moves it to another band. A transfer draws its number
-- before it has the account's lock, so the order is taken from the history of checking, which is checked too.
CREATE VIEW expected_bands AS
SELECT id, band, row_number() OVER (PARTITION BY id ORDER BY lsn) AS version
FROM (SELECT *, lag(band) OVER (PARTITION BY id ORDER BY lsn) AS before
      FROM (SELECT savings_id, savings_balance / 200, hdr__lsn FROM ledger JOIN ods.checking_history USING (transfer)
            UNION ALL
            SELECT i, 1000 / 200, 0 FROM generate_series(1, :accounts) i) states (id, band, lsn)) steps
WHERE band IS NOT NULL AND band IS DISTINCT FROM before;
