# A comparison records what no trigger saw, and never undoes what a writer does meanwhile.

setup {
    CREATE TABLE t (id int PRIMARY KEY, v text);
    INSERT INTO t VALUES (1, 'old'), (2, 'old'), (3, 'old');
    SELECT cdc_enable_table('t');
}
setup {
    ALTER TABLE t DISABLE TRIGGER ALL;
    UPDATE t SET v = 'unseen' WHERE id IN (1, 2);
    DELETE FROM t WHERE id = 3;
    INSERT INTO t VALUES (4, 'unseen');
    ALTER TABLE t ENABLE TRIGGER ALL;
}
teardown {
    DO $$ BEGIN PERFORM cdc_disable_table('t', keep_history => false); END $$;
    DROP TABLE t;
}

session c
step c_begin    { BEGIN; }
step reload     { SELECT cdc_reload('t'); }
step apply      { SELECT name, changes FROM cdc_apply(); }
step c_commit   { COMMIT; }
step c_rollback { ROLLBACK; }

# Stops the comparison after it has taken its snapshot, where it opens the current table's index.
session gate
step close { BEGIN; REINDEX TABLE ods_internal.t__current; }
step open  { ROLLBACK; }

session w
step w_begin   { BEGIN; }
step w_write   { UPDATE t SET v = 'by w' WHERE id = 1; INSERT INTO t VALUES (3, 'by w'); DELETE FROM t WHERE id = 4; }
step w_off     { ALTER TABLE t DISABLE TRIGGER ALL; }
step w_on      { ALTER TABLE t ENABLE TRIGGER ALL; }
step w_commit  { COMMIT; }
step w_prepare { PREPARE TRANSACTION 'w'; }
step w_resolve { COMMIT PREPARED 'w'; }

session reader
step scan   { SELECT cdc_scan() = (SELECT max(hdr__lsn) FROM ods.t_changes) AS is_at_last_commit; }
step state  { SELECT state FROM cdc.status; }
step verify { SELECT * FROM cdc_verify('t'); }
step history {
    SELECT dense_rank() OVER (ORDER BY hdr__lsn) AS commit, id, v, hdr__operation AS op
    FROM ods.t_history ORDER BY hdr__from_timestamp, id;
}

# The writer commits between the comparison's snapshot and its LSN, which leaves only key 2 to record.
permutation close reload w_write open apply history verify state
permutation state close apply w_write open history verify state

# The writer commits after the comparison's LSN.
permutation w_begin w_write reload w_commit apply history verify

# The horizon waits for a comparison that has its LSN, while the writer doesn't.
permutation c_begin reload w_write scan c_commit apply history verify
permutation c_begin reload w_write c_rollback state apply history verify

# The writer prepares meanwhile, so the repair is put off.
permutation w_begin w_write close apply w_prepare open state w_resolve apply history verify state

# The writer goes unseen after the comparison's snapshot, and the triggers are back before its end.
permutation w_off close apply w_write w_on open state apply verify state
