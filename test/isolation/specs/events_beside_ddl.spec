# A read that waits for a rewrite of the change table gives the converted events, and a snapshot misses no open write.
setup { CREATE TABLE item (id int PRIMARY KEY, n int); INSERT INTO item VALUES (1, 1); }
setup { DO $$ BEGIN PERFORM cdc_enable_table('item'); END $$; }
setup { DO $$ BEGIN PERFORM cdc_create_consumer('app', ARRAY['item']); END $$; }
setup { UPDATE item SET n = 2; }
teardown { DO $$ BEGIN PERFORM cdc_drop(name) FROM cdc.consumers; PERFORM cdc_drop('item', drop_data => true); END $$; DROP TABLE item; }

session writer
step w_retype { BEGIN; ALTER TABLE item ALTER n TYPE text; }
step w_update { BEGIN; UPDATE item SET n = 3; }
step w_commit { COMMIT; }

session reader
step r_read { SELECT event -> 'after' AS after FROM cdc_read('app'); }
step r_snapshot { SELECT cdc_create_consumer('copy', ARRAY['item'], snapshot => true); }
step r_page { SELECT event ->> 'op' AS op, event -> 'after' AS after, cdc_ack('copy', event_id) FROM cdc_read('copy'); }

permutation w_retype r_read w_commit
permutation w_update r_snapshot w_commit r_page r_page
