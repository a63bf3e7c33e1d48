-- A transform is a source like a captured table.
\i sql/include/as_of.sql
\pset tuples_only on
CREATE TABLE customer (id int PRIMARY KEY, name text);
CREATE TABLE sale (id int PRIMARY KEY, customer int NOT NULL, amount int);
CREATE TABLE note (id int PRIMARY KEY);
INSERT INTO customer VALUES (1, 'Amara'), (2, 'Bjorn');
INSERT INTO sale VALUES (1, 1, 10), (2, 2, 5);
SELECT cdc_enable_table('customer'), cdc_enable_table('sale');
SELECT error($$SELECT cdc_enable_table('note', capture => 'transform')$$);
SELECT cdc_enable_table('note');
CALL mark('first');
UPDATE sale SET amount = 11 WHERE id = 1;
SELECT cdc_create_transform('totals', 'SELECT customer, sum(amount) AS total FROM sale GROUP BY customer');
SELECT cdc_create_transform('overall', 'SELECT sum(amount) AS everything FROM sale');
SELECT cdc_create_dimension('dim_total', 'totals');
SELECT cdc_create_dimension('dim_customer', 'customer', attributes => '{name, totals.total, overall.everything}',
                            lookups => '{totals ON totals.customer = customer.id, overall ON true}');
SELECT cdc_create_hub('hub_buyer', 'totals');
SELECT cdc_create_satellite('sat_total', 'totals', 'hub_buyer');
SELECT error($$SELECT cdc_create_dimension('dim_overall', 'overall')$$);
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_consumer('both', '{totals, note}');
SELECT cdc_create_history_index('totals', '{total}');

-- The changes have the LSNs and the authors of the inputs' commits, each of which is still listed once.
SET pg_cdc.actor = 'ana';
INSERT INTO sale VALUES (3, 1, 1), (4, 3, 30);
SET pg_cdc.actor = 'ben';
DELETE FROM sale WHERE id = 2;
RESET pg_cdc.actor;
SELECT count(*) > 0 FROM cdc_apply();
SELECT max("__$start_lsn") AS last FROM cdc.public_sale_ct \gset
SELECT tran_actor, "__$operation", customer, total, start_lsn IN (SELECT "__$start_lsn" FROM cdc.public_sale_ct)
FROM cdc_next_range('both'), cdc.fn_cdc_get_all_changes_public_totals(from_lsn, to_lsn, 'all update old')
     JOIN cdc.lsn_time_mapping ON start_lsn = "__$start_lsn" ORDER BY start_lsn, customer, 2;
SELECT tran_id = (SELECT tx FROM cdc.commits WHERE lsn = :last AND tables > 0) FROM cdc.lsn_time_mapping WHERE start_lsn = :last;
SELECT capture_instance, operation FROM cdc_audit_log(lsn => :last);
SELECT DISTINCT capture_instance FROM cdc_audit_log();
SELECT operation, old_row, new_row, actor FROM cdc_audit_log('totals');
SELECT operation, old_row, new_row FROM cdc_diff('totals', at('first'));
SELECT cdc_undo(:last);
SELECT count(*) > 0 FROM cdc_apply();

-- The models have each version at its time.
SELECT customer, total FROM dim_total WHERE customer > 0 ORDER BY customer, total_key;
SELECT count(*) FROM (SELECT start_date FROM dim_total WHERE start_date > at('first')
                      EXCEPT SELECT valid_from FROM totals_history) other;
SELECT id, total, everything FROM dim_customer WHERE id > 0 ORDER BY id, customer_key;
SELECT customer, total FROM sat_total_current JOIN hub_buyer USING (buyer_key) ORDER BY 1;
SELECT name, v.* FROM cdc.status, cdc_verify(name) v WHERE kind NOT IN ('task', 'consumer');

-- Nobody is given a range that the transform will add to.
CREATE FUNCTION test.next_changes() RETURNS text LANGUAGE sql AS $$
    SELECT answer(format('SELECT "__$operation", customer, total FROM cdc.fn_cdc_get_net_changes_public_totals(%1$s, %2$s)
                          UNION ALL SELECT 0, id, NULL FROM cdc.fn_cdc_get_all_changes_public_note(%1$s, %2$s)', from_lsn, to_lsn))
    FROM cdc_next_range('both')
$$;
SELECT cdc_pause('totals');
INSERT INTO note VALUES (1);
UPDATE sale SET amount = 40 WHERE id = 4;
INSERT INTO note VALUES (2);
SELECT count(*) > 0 FROM cdc_apply();
SELECT next_changes();
SELECT next_changes();
SELECT error($$SELECT * FROM cdc.fn_cdc_get_all_changes_public_totals(cdc_get_min_lsn('totals'), cdc_get_max_lsn())$$);
SELECT cdc_create_consumer('late', '{totals}');
SELECT cdc_resume('totals');
SELECT count(*) > 0 FROM cdc_apply();
SELECT next_changes();
SELECT customer, total FROM cdc_next_range('late'), cdc.fn_cdc_get_all_changes_public_totals(from_lsn, to_lsn);
SELECT cdc_drop('late');

-- A new query reaches a consumer as one difference, and in order with a change that was waiting.
SELECT cdc_create_transform('totals', 'SELECT customer, sum(amount * 2) AS total FROM sale GROUP BY customer', replace => true);
SELECT count(*) >= 0 FROM cdc_apply();
SELECT next_changes();
UPDATE sale SET amount = 50 WHERE id = 4;
SELECT cdc_scan() > 0;
SELECT next_changes();
SELECT cdc_create_transform('totals', 'SELECT count(*) AS sales, customer, sum(amount * 3) AS total FROM sale GROUP BY customer',
                            replace => true);
SELECT count(*) >= 0 FROM cdc_apply();
SELECT "__$operation", total FROM cdc.public_totals_ct
WHERE customer = 3 AND "__$start_lsn" = (SELECT max("__$start_lsn") FROM cdc.public_sale_ct) ORDER BY "__$seqval", 1;
SELECT next_changes(), answer('TABLE totals'), answer($$SELECT * FROM totals_as_of(at('first'))$$);
SELECT name, v.* FROM cdc.status, cdc_verify(name) v WHERE kind NOT IN ('task', 'consumer');
SELECT error($$SELECT cdc_create_transform('totals', 'SELECT id, customer, 1::bigint AS total FROM sale', replace => true)$$);

-- With every, the feed is complete up to the next instant.
SELECT cdc_create_transform('often', 'SELECT count(*) AS sales FROM sale', every => '100 ms');
SELECT pg_sleep(0.2);
INSERT INTO note VALUES (3);
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_consumer('sampled', '{often}');
INSERT INTO sale VALUES (5, 1, 1);
SELECT pg_sleep(0.2);
INSERT INTO note VALUES (4);
SELECT cdc_scan() > 0;
SELECT to_lsn < cdc_get_max_lsn() FROM cdc_next_range('sampled');
SELECT count(*) > 0 FROM cdc_apply();
SELECT "__$operation", sales, "__$start_lsn" % 100000 FROM cdc_next_range('sampled'), cdc.fn_cdc_get_net_changes_public_often(from_lsn, to_lsn);
