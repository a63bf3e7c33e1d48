# cdc.storage and cdc_health don't wait for a drop, and leave out what is dropped while they are being read. A lock on the
# catalog stops the reader half way.

setup {
    CREATE TABLE t (id int PRIMARY KEY, v text);
    CREATE TABLE kept (LIKE t INCLUDING ALL);
    DO $$ BEGIN PERFORM cdc_enable_table('t'), cdc_enable_table('kept'); END $$;
}
setup { INSERT INTO t VALUES (1); INSERT INTO kept VALUES (1); }
teardown {
    DO $$ BEGIN PERFORM cdc_drop('kept', drop_data => true); END $$;
    DROP TABLE t, kept;
}

session a
step a_drop { BEGIN; DO $$ BEGIN PERFORM cdc_drop('t', drop_data => true); END $$; }
step a_hold_objects { LOCK cdc.objects; }
step a_hold_marks { LOCK cdc.stale_marks; }
step a_commit { COMMIT; }

session b
step storage { SELECT DISTINCT name FROM cdc.storage ORDER BY 1; }
step health { SELECT * FROM cdc_health('0') WHERE name IS NOT NULL; }

permutation a_drop storage health a_hold_objects storage a_commit
permutation a_drop a_hold_marks health a_commit
