# Commands other than ALTER TABLE's changes of columns don't hold the source while they wait for a view's readers.
setup
{
    CREATE TYPE mood AS ENUM ('good', 'bad');
    CREATE TABLE t (id int PRIMARY KEY, v text, m mood);
    INSERT INTO t VALUES (1, 'one', 'good');
}
setup { SELECT cdc_enable_table('t'); }
setup { SELECT cdc_create_dimension('dim_t', 't'); }
setup { SELECT count(*) FROM cdc_apply(); }
teardown
{
    SELECT cdc_drop('t', cascade => true, drop_data => true);
    DROP TABLE t;
    DROP TYPE IF EXISTS mood;
}

session reader
step read_store { BEGIN; SELECT count(*) FROM ods.t_history; }
step read_model { BEGIN; SELECT count(*) FROM dim_t; }
step read_live  { PREPARE live AS SELECT id, v FROM ods.t_live; BEGIN; EXECUTE live; }
step read_again { EXECUTE live; }
step release    { COMMIT; }

session writer
step write { BEGIN; INSERT INTO t VALUES (2, 'two'); }
step end   { COMMIT; }

session migration
setup      { SET lock_timeout = '10ms'; }
step defer { ALTER TABLE t DROP CONSTRAINT t_pkey; ALTER TABLE t ADD PRIMARY KEY (id) DEFERRABLE INITIALLY DEFERRED; }
step twin  { INSERT INTO t VALUES (1, 'twin'); DELETE FROM t WHERE v = 'twin'; }
step drop  { DROP TYPE mood CASCADE; }

# A key becomes deferrable beside a reader, who then knows that a row which came and went had a namesake.
permutation read_live defer twin read_again release

# The writer holds the source, so a command that went for the source first would fail on that lock instead.
permutation read_store write drop end release
permutation read_model write drop end release
