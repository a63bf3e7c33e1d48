# Capturing a table of a followed schema misses no row and no table, and makes no migration wait or fail.

setup {
    CREATE SCHEMA app CREATE TABLE t (id int NOT NULL);
    CREATE SCHEMA other;
    DO $$ BEGIN PERFORM cdc_enable_schema('app', follow => true); END $$;
}
teardown {
    SET client_min_messages = warning;
    DROP SCHEMA app, other CASCADE;
    DO $$ BEGIN PERFORM cdc_drop('ods', cascade => true, drop_data => true); END $$;
}

session a
step a_begin        { BEGIN; }
step a_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM pg_am WHERE false; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; CREATE TABLE app.a (id int PRIMARY KEY); }
step a_key          { ALTER TABLE app.t ADD PRIMARY KEY (id); }
step a_create       { CREATE TABLE other.u (id int PRIMARY KEY); }
step a_commit       { COMMIT; }

session b
step b_insert       { INSERT INTO app.t VALUES (1); }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; CREATE TABLE app.b (id int PRIMARY KEY); }
step b_commit       { COMMIT; }
step b_follow       { SELECT * FROM cdc_enable_schema('other', follow => true); }
step b_rows         { SELECT hdr__operation, id FROM ods.t_live; }
step b_list         { TABLE cdc.uncaptured_tables; }

# The load sees what the migration's snapshot doesn't, and a writer that waited for the migration is captured.
permutation a_repeatable b_insert a_key a_commit b_rows
permutation a_begin a_key b_list b_insert a_commit b_rows

permutation a_serializable b_serializable a_commit b_commit b_list

# Following begins after the tables that are on their way.
permutation a_begin a_create b_follow a_commit
