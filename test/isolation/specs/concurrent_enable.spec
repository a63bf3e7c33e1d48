# Enabling and disabling beside each other and beside writers.

setup {
    CREATE TABLE t (id int PRIMARY KEY);
    CREATE TABLE u (id int PRIMARY KEY);
    INSERT INTO t VALUES (1);
}
teardown {
    DO $$ BEGIN PERFORM cdc_disable_table(name, keep_history => false) FROM cdc.status; END $$;
    DROP TABLE t, u;
}

session a
step a_begin    { BEGIN; }
step a_enable   { SELECT cdc_enable_table('t'); }
step a_disable  { SELECT cdc_disable_table('t'); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_begin    { BEGIN; }
step b_enable_t { SELECT cdc_enable_table('t'); }
step b_enable_u { SELECT cdc_enable_table('u'); }
step b_insert   { INSERT INTO t SELECT max(id) + 1 FROM t; }
step b_commit   { COMMIT; }
step b_lock     { LOCK TABLE t; }
step b_add      { ALTER TABLE t ADD note text; }
step b_defer    { ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id) DEFERRABLE; }
step b_swap     { ALTER TABLE t RENAME TO old; ALTER TABLE u RENAME TO t; ALTER TABLE old RENAME TO u; }

session c
step apply   { SELECT name FROM cdc_apply(); }
step status  { SELECT name, state FROM cdc.status ORDER BY name; }
step history { SELECT id, hdr__operation AS op FROM ods.t_history ORDER BY id; }
step left    {
    SELECT enabled, deferrable_key, ARRAY(SELECT name FROM cdc.columns ORDER BY ordinal) AS columns,
           (SELECT count(*) FROM pg_trigger WHERE tgrelid IN ('t'::regclass, 'u'::regclass) AND tgname ~ '^pg_cdc')
               AS triggers
    FROM cdc.instances;
}

# Both need the default task, which doesn't exist yet.
permutation a_begin a_enable b_enable_u a_commit status

permutation a_begin a_enable b_enable_t a_commit status
permutation a_begin a_enable b_enable_t a_rollback status

# A writer that waited for the enabling is captured, and so is one that the disabling waited for.
permutation a_begin a_enable b_insert a_commit apply history
permutation a_enable b_begin b_insert a_disable b_commit b_insert history a_enable apply history

# A migration that the disabling waits for goes through, and the disabling then acts on what the migration has left.
permutation a_enable b_begin b_lock a_disable b_add b_commit left
permutation a_enable b_begin b_lock a_disable b_defer b_commit left
permutation a_enable b_begin b_lock a_disable b_swap b_commit left
