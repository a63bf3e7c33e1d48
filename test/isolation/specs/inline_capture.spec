# An UPDATE or a DELETE that waits for another writer records the versions that it did change.

setup {
    CREATE TABLE t (id int PRIMARY KEY, v text);
    INSERT INTO t SELECT i, 'old' FROM generate_series(1, 1000) i;
    ANALYZE t;
    CREATE VIEW twice AS TABLE t;
    CREATE RULE twice AS ON UPDATE TO twice DO INSTEAD
        (UPDATE t SET v = v || '?' WHERE id = 1; UPDATE t SET v = v || '!' WHERE id = 1);
    SELECT cdc_enable_table('t');
}
teardown {
    DO $$ BEGIN PERFORM cdc_disable_table('t', keep_history => false); END $$;
    DROP VIEW twice;
    DROP TABLE t;
}

session w
setup           { BEGIN; }
step w_write    {
    UPDATE t SET v = 'once' WHERE id <= 2;
    UPDATE t SET v = 'twice' WHERE id = 2;
    UPDATE t SET v = 'kept' WHERE id = 3;
    DELETE FROM t WHERE id = 4;
    UPDATE t SET id = -5 WHERE id = 5;
}
step w_commit   { COMMIT; }
step w_rollback { ROLLBACK; }

# The statement that loads the library goes through the trigger, so another comes first.
session d
setup         { DO $$ BEGIN PERFORM cdc_scan(); END $$; }
step d_delete { DELETE FROM t WHERE v <> 'kept'; }
step d_feed   {
    SELECT id, v FROM ods.t_changes WHERE id < 7 AND hdr__lsn = (SELECT max(hdr__lsn) FROM ods.t_changes) ORDER BY id;
}
step d_update { UPDATE t SET v = v || '!' WHERE v <> 'kept'; }
step d_images {
    SELECT __$operation, id, v FROM cdc.fn_cdc_get_all_changes_public_t(cdc_get_max_lsn(), cdc_get_max_lsn(), 'all update old')
    WHERE id < 7 ORDER BY 2, 1;
}
step d_rule   { UPDATE twice SET v = v; }
step d_first  {
    SELECT v, (SELECT v FROM t WHERE id = 1) AS source FROM ods.t_changes WHERE id = 1 ORDER BY hdr__change_identifier;
}
step d_scan   { DO $$ BEGIN PERFORM cdc_scan(); END $$; }
step d_live   { SELECT id, v FROM ods.t_live; }

permutation w_write d_delete w_commit d_feed d_live
permutation w_write d_delete w_rollback d_feed d_live
permutation w_write d_update w_commit d_scan d_images
permutation w_write d_update w_rollback d_scan d_images

# A rule's statements share a snapshot, so the second is offered a version from before the first one's wait.
permutation w_write d_rule w_commit d_first
