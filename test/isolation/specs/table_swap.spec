# A table is replaced, or gets another key, beside its writers, its readers and an apply.
setup
{
    CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL);
    INSERT INTO t VALUES (1, 'one');
    CREATE TABLE same (id int PRIMARY KEY, v text);
    INSERT INTO same VALUES (1, 'new');
    CREATE TABLE wider (id int PRIMARY KEY, v text, w int);
    INSERT INTO wider VALUES (1, 'new', 5);
}
setup { SELECT cdc_enable_table('t'); }
teardown
{
    SELECT cdc_drop('public_t', drop_data => true);
    DROP TABLE IF EXISTS t, same, wider, old;
}

session migration
step swap       { BEGIN; ALTER TABLE t RENAME TO old; ALTER TABLE same RENAME TO t; }
step swap_wider { BEGIN; ALTER TABLE t RENAME TO old; ALTER TABLE wider RENAME TO t; }
step commit     { COMMIT; }
step rekey      { ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, v); }

session writer
step begin  { BEGIN; }
step write  { INSERT INTO t VALUES (2, 'two'); }
step update { UPDATE t SET v = 'uno'; }
step end    { COMMIT; }

session reader
step read     { BEGIN; SELECT id, v FROM ods.t_history; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step live     { SELECT id, v FROM ods.t_live ORDER BY id; }
step changes  { SELECT hdr__operation, id, v FROM ods.t_changes; }
step release  { COMMIT; }

session applier
step apply   { SELECT count(*) >= 0 AS applied FROM cdc_apply(); }
step reload  { SELECT cdc_reload('public_t'); }
step history { SELECT hdr__operation, id, v FROM ods.t_history ORDER BY id, hdr__from_timestamp; }
step verify  { SELECT * FROM cdc_verify('public_t'); }

# A writer that has waited for the swap writes to the new table, and is captured.
permutation swap write commit live apply history verify

# A comparison that has waited for it compares the new table.
permutation swap reload commit apply history verify

# A reader of the store holds up neither the swap nor the writers. A write that outlasts the comparison is found by
# the next one.
permutation read swap_wider commit begin write release apply end live apply history verify

# An older snapshot sees the old table's rows after a swap, and is refused after a change of key.
permutation snapshot swap commit apply live release
permutation update snapshot rekey live release apply history verify
permutation update apply snapshot rekey changes release
