-- What each pgbench client does. Of 10,000 transactions, all but the first kinds below are plain transfers.
\set kind random(1, 10000)
\set payer random(1, :accounts)
\set payee random(1, :accounts)
\set customer random(1, :customers)

\if :kind <= 5
    SELECT cdc_apply('ods');
\elif :kind <= 25
    SELECT cdc_scan();
    INSERT INTO samples TABLE snapshot;
    SELECT sample_bills();
\elif :kind <= 35
    BEGIN;
    SELECT transfer(:payer, :payee, :customer);
    \sleep 20 ms
    COMMIT;
\elif :kind <= 200
    BEGIN;
    SELECT transfer(:payer, :payee, :customer);
    PREPARE TRANSACTION ':round/:client_id';
    \if :kind <= 45
        \sleep 20 ms
    \endif
    \if :kind % 4 = 0
        ROLLBACK PREPARED ':round/:client_id';
    \else
        COMMIT PREPARED ':round/:client_id';
    \endif
\elif :kind <= 500
    BEGIN \; SELECT transfer(:payer, :payee, :customer) \; ROLLBACK;
\elif :kind <= 700
    BEGIN \; SAVEPOINT s \; SELECT transfer(:payee, :payer, :customer) \; ROLLBACK TO s \;
    SELECT transfer(:payer, :payee, :customer) \; COMMIT;
\elif :kind <= 2000
    SET LOCAL synchronous_commit = off \; SELECT transfer(:payer, :payee, :customer);
\else
    SELECT transfer(:payer, :payee, :customer);
\endif
