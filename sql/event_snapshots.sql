-- Consumers that start with the existing rows.
\set SHOW_CONTEXT never
\pset null '-'
CREATE TABLE plain (id int PRIMARY KEY, seen int, secret text);
CREATE TABLE brief (id int PRIMARY KEY, n int);
CREATE TABLE late (id int PRIMARY KEY, n int);
INSERT INTO plain SELECT i, 0, 'secret ' || i FROM generate_series(1, 4) i;
INSERT INTO brief VALUES (1, 1), (2, 2);
INSERT INTO late VALUES (1, 1), (2, 2);
SELECT cdc_enable_table('plain', ignore_changes_to => ARRAY['seen'], retention => '0'),
       cdc_enable_table('brief', history => false), cdc_enable_table('late');
CREATE FUNCTION page(consumer text, size int = 1000) RETURNS TABLE (instance text, op text, key jsonb, after jsonb, last text)
LANGUAGE sql AS $$
    SELECT capture_instance, event ->> 'op', event -> 'key', event -> 'after', event ->> 'last' FROM cdc_read(consumer, size) $$;
CREATE FUNCTION ack(consumer text, size int = 1000) RETURNS void LANGUAGE sql AS $$
    SELECT cdc_ack(consumer, max(event_id)) FROM cdc_read(consumer, size) $$;

-- The snapshot has what is not yet applied, and nothing that comes later.
UPDATE plain SET seen = 1 WHERE id = 1;
DELETE FROM brief WHERE id = 2;
INSERT INTO brief VALUES (3, 3);
SELECT cdc_create_consumer('copy', ARRAY['plain', 'brief'], snapshot => true);
SELECT cdc_create_consumer('copy', ARRAY['plain', 'brief'], snapshot => true);
SELECT cdc_create_consumer('copy', ARRAY['plain', 'brief']);
SELECT cdc_definition('copy') ~ 'snapshot => true' AS is_defined;
SELECT ack('copy', 1);
CREATE TABLE ids AS SELECT event_id, event -> 'key' AS key FROM cdc_read('copy');
UPDATE plain SET seen = 2, secret = NULL WHERE id = 2;
DELETE FROM plain WHERE id = 3;
UPDATE brief SET n = 10 WHERE id = 1;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT count(*) >= 0 AS cleaned FROM cdc_cleanup();
SELECT * FROM page('copy');
SELECT cdc_next_range('copy');

-- Nothing else takes its rows for changes.
SELECT (SELECT count(*) FROM cdc.public_brief_ct) AS feed, (SELECT count(*) FROM cdc.lsn_time_mapping WHERE start_lsn < 0) AS mapped,
       (SELECT count(*) FROM cdc_verify('plain')) AS problems;
SELECT name, state FROM cdc.status WHERE kind = 'table' ORDER BY 1;

-- Erasing and schema changes reach it, and the other rows keep their ids.
SELECT cdc_forget('plain', ARRAY['3']) > 0 AS forgotten;
SELECT cdc_forget('plain', ARRAY['2'], columns => ARRAY['secret']) > 0 AS forgotten;
ALTER TABLE brief ALTER n TYPE text USING 'no. ' || n;
SELECT * FROM page('copy');
SELECT count(*) AS same_ids FROM cdc_read('copy') r JOIN ids USING (event_id) WHERE key = event -> 'key';
SELECT event ->> 'op' AS op, event #>> '{source,snapshot}' AS snapshot FROM cdc_read('copy', format => 'debezium');
SELECT ack('copy');
SELECT * FROM page('copy');

-- A table that is added is copied as it was at the consumer's position. A page from before can't pass over that copy.
SELECT max(event_id) AS earlier FROM cdc_read('copy') \gset
UPDATE late SET n = 20 WHERE id = 2;
DELETE FROM late WHERE id = 1;
INSERT INTO late VALUES (3, 3);
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT cdc_create_consumer('copy', ARRAY['plain', 'brief', 'late'], replace => true, snapshot => true);
\set VERBOSITY sqlstate
SELECT cdc_ack('copy', :'earlier');
\set VERBOSITY default
SELECT * FROM page('copy');
SELECT ack('copy');
SELECT * FROM page('copy');
SELECT ack('copy');

-- Cleanup removes a snapshot that has been read, or whose consumer is gone.
SELECT cdc_create_consumer('gone', ARRAY['plain'], snapshot => true), cdc_drop('gone');
SELECT count(*) >= 0 AS cleaned FROM cdc_cleanup();
SELECT relation AS changes FROM cdc.relations JOIN cdc.objects USING (object_id) WHERE name = 'public_plain' AND role = 'changes' \gset
SELECT (SELECT count(*) FROM cdc.commits WHERE lsn < 0) AS commits, (SELECT count(*) FROM :changes) AS changes,
       (SELECT count(*) FROM cdc.snapshots) AS snapshots;

-- A table that awaits its first load gets it.
CREATE TABLE big (id int PRIMARY KEY, n int);
INSERT INTO big SELECT i, i % 2 FROM generate_series(1, 700) i;
BEGIN;
SELECT cdc_enable_table('big', initial_load => 'background');
SELECT cdc_create_consumer('all', ARRAY['big'], snapshot => true);
ROLLBACK;
SELECT cdc_enable_table('big', initial_load => 'background');
UPDATE big SET n = NULL WHERE id = 1;
SELECT cdc_create_consumer('all', ARRAY['big'], snapshot => true);
DELETE FROM big WHERE id = 2;
CREATE TABLE copied (LIKE big INCLUDING ALL);
DO $$ BEGIN
    FOR i IN 1..7 LOOP
        INSERT INTO copied SELECT r.* FROM cdc_read('all', 100), jsonb_populate_record(NULL::big, event -> 'after') r;
        PERFORM ack('all', 100);
    END LOOP;
END $$;
SELECT count(*), count(n) FROM copied;
SELECT cdc_scan() > 0 AS scanned;
SELECT * FROM page('all');

-- Tables that the same transaction enables are copied as they are at its commit.
CREATE TABLE one (id int PRIMARY KEY, n int);
CREATE TABLE two (id int PRIMARY KEY, n int);
CREATE TABLE three (id int PRIMARY KEY, n int);
INSERT INTO one VALUES (1, 1), (2, 2);
INSERT INTO two VALUES (1, 1);
INSERT INTO three VALUES (1, 1);
SELECT cdc_enable_table('one'), cdc_create_consumer('mixed', ARRAY['one', 'plain'], snapshot => true);
SELECT cdc_enable_table('one', retention => '0'), cdc_create_consumer('statement', ARRAY['one'], snapshot => true);
BEGIN;
SELECT cdc_enable_table('two'), cdc_enable_table('three');
UPDATE two SET n = 2;
SELECT cdc_create_consumer('script', ARRAY['two', 'three'], snapshot => true);
SELECT cdc_create_consumer('redefined', ARRAY['two'], snapshot => true);
SELECT cdc_create_consumer('redefined', ARRAY['one'], replace => true, snapshot => true);
INSERT INTO three VALUES (2, 2);
DELETE FROM one WHERE id = 2;
COMMIT;
UPDATE two SET n = 3;
SELECT * FROM page('statement');
SELECT * FROM page('script');
SELECT ack('script');
SELECT * FROM page('script');
SELECT * FROM page('redefined');
SELECT ack('redefined');
SELECT * FROM page('redefined');
SELECT cdc_drop('redefined'), cdc_drop('statement');

-- Status names a consumer whose snapshot has outlasted the retention.
SELECT cdc_create_consumer('idle', ARRAY['one'], snapshot => true);
SELECT detail FROM cdc.status WHERE name = 'public_one';
SELECT ack('idle');
SELECT detail FROM cdc.status WHERE name = 'public_one';

-- Transforms: a NULL key, no key, and a feed that ends where they are applied.
SELECT cdc_create_transform('by_n', 'SELECT n, count(*) AS rows FROM big GROUP BY n');
SELECT cdc_create_transform('total', 'SELECT count(*) AS rows FROM big');
SELECT count(*) > 0 AS applied FROM cdc_apply();
DELETE FROM big WHERE id = 1;
SELECT cdc_create_consumer('totals', ARRAY['big', 'by_n', 'total'], snapshot => true);
SELECT count(*) FROM page('totals') WHERE instance = 'public_big';
SELECT * FROM page('totals') WHERE instance <> 'public_big' ORDER BY 1, 3;
SELECT ack('totals');
SELECT * FROM page('totals');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT instance, op, key, after FROM page('totals') ORDER BY 1;
