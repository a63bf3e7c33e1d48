# Erasing waits for no writer or reader, and none waits for it.

setup {
    CREATE TABLE person (id int PRIMARY KEY, name text, city text);
    INSERT INTO person VALUES (1, 'ann', 'Oslo'), (2, 'bob', 'Rome');
    DO $$ BEGIN PERFORM cdc_enable_table('person'); END $$;
}
setup { UPDATE person SET name = 'anonymous' WHERE id = 1; }
setup { ALTER TABLE person ADD ssn text DEFAULT 'secret'; }
setup { ALTER TABLE person DROP ssn; }
setup { DO $$ BEGIN PERFORM cdc_apply(); END $$; }
teardown {
    DO $$ BEGIN PERFORM cdc_drop('person', drop_data => true); END $$;
    DROP TABLE person;
}

session app
step begin_writing { BEGIN; UPDATE person SET city = 'Bergen' WHERE id = 1; SELECT count(*) FROM ods.person_live_history; }
step write_more { UPDATE person SET city = 'Pisa' WHERE id = 2; }
step end_writing { COMMIT; }

session admin
step erase { BEGIN; SELECT cdc_forget('person', ARRAY['1'], ARRAY['name']), cdc_purge_column('person', 'ssn'); }
step end_erasing { COMMIT; }
step apply { DO $$ BEGIN PERFORM cdc_apply(); END $$; }
step history { SELECT id, name, city, ssn FROM ods.person_history ORDER BY id, hdr__from_timestamp; }
step verify { SELECT * FROM cdc_verify('person'); }

permutation begin_writing erase write_more end_erasing write_more end_writing apply history verify
permutation erase begin_writing write_more end_writing end_erasing apply history verify
