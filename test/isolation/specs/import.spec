# An import blocks neither writers nor readers, and takes turns with apply and with another import.

setup {
    CREATE TABLE t (id int PRIMARY KEY, v int);
    INSERT INTO t VALUES (1, 1);
    CREATE TABLE past (id int, v int, valid_from date, valid_to date);
    INSERT INTO past VALUES (1, 0, '2019-01-01', '2020-01-01'), (1, 1, '2020-01-01', NULL), (2, 0, '2019-01-01', '2020-01-01');
    SELECT cdc_create_dimension('dim_t', 't');
}
setup { SELECT count(*) FROM cdc_apply(); }

teardown {
    DO $$ BEGIN PERFORM cdc_drop('t', cascade => true, drop_data => true); END $$;
    DROP TABLE t, past;
}

session importer
step import { BEGIN; SELECT cdc_import_history('t', 'past'); }
step commit { COMMIT; }

session application
step write { UPDATE t SET v = 2; INSERT INTO t VALUES (2, 2); }
step read  { SELECT id, v, hdr__operation FROM ods.t_live_history ORDER BY id, hdr__from_timestamp; }

session other
step again        { SELECT cdc_import_history('t', 'past'); }
step apply        { SELECT count(*) > 0 AS applied FROM cdc_apply(); }
step begin        { BEGIN; }
step commit_apply { COMMIT; }
step check {
    SELECT id, v, (SELECT count(*) FROM cdc_verify('t')) + (SELECT count(*) FROM cdc_verify('dim_t')) AS problems
    FROM dim_t ORDER BY id, version;
}

permutation import write read apply commit read check
permutation write begin apply import commit_apply commit read apply check
permutation import again commit
