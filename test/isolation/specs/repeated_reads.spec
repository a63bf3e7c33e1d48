# A session keeps what its last snapshot saw of a table's cursor, commits and stale marks. No other snapshot gets that.

setup {
    CREATE TABLE t (id int PRIMARY KEY, v int);
    INSERT INTO t VALUES (1, 10), (2, 20);
    SELECT cdc_enable_table('t', initial_load => 'now');
}
teardown {
    DO $$ BEGIN PERFORM cdc_disable_table('t', keep_history => false); END $$;
    DROP TABLE t;
}

session reader
setup { SET enable_seqscan = off; }
step read         { SELECT v AS live, (SELECT v FROM t WHERE id = 2) AS source FROM ods.t_live WHERE id = 2; }
step begin        { BEGIN; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step declare      { DECLARE earlier CURSOR FOR SELECT v FROM ods.t_live WHERE id = 2; }
step fetch        { FETCH earlier; }
step write_own    { UPDATE t SET v = v + 1 WHERE id = 1; }
step read_live    { SELECT v FROM ods.t_live WHERE id = 2; }
step prepare      { PREPARE lookup AS SELECT v FROM ods.t_live WHERE id = 2; }
step execute      { EXECUTE lookup; }
step save         { SAVEPOINT s; }
step mark         { INSERT INTO cdc.stale_marks SELECT object_id, 'it was marked' FROM cdc.instances; }
step undo         { ROLLBACK TO s; }
step commit       { COMMIT; }

session writer
setup { SET enable_seqscan = off; }
step w_begin  { BEGIN; }
step w_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE id = 1; }
step write    { UPDATE t SET v = v + 1 WHERE id = 2; }
step w_commit { COMMIT; }

session other
step overtake { SELECT pg_current_xact_id() IS NOT NULL AS has_id; }
step apply    { SELECT changes FROM cdc_apply(); }

permutation read write read apply read write read

# The two snapshots differ only in which transactions are running.
permutation w_begin write overtake read w_commit read

# An older snapshot comes after a newer one.
permutation write begin declare apply read fetch read commit

# The transaction's own rows of the catalog come and go.
permutation begin write_own save read_live mark read_live undo read_live commit

# Write skew is caught although an earlier transaction has read with the same snapshot. Planning would read too.
permutation prepare serializable execute commit serializable execute w_serializable write write_own w_commit commit
