-- cdc_diff is the difference between a table's rows as of two instants.
\i sql/include/store.sql
\i sql/include/audit.sql
CREATE TABLE t (id int PRIMARY KEY, v int, seen int);
INSERT INTO t SELECT n, 0, 0 FROM generate_series(1, 6) n;
SELECT cdc_enable_table('t', ignore_changes_to => '{seen}', live_views => false);
SELECT clock_timestamp() AS first \gset
UPDATE t SET v = 1 WHERE id IN (1, 2);
UPDATE t SET v = 0 WHERE id = 2;
DELETE FROM t WHERE id IN (3, 4);
INSERT INTO t VALUES (4, NULL, 0), (7, 0, 0), (8, 0, 0);
DELETE FROM t WHERE id = 8;
UPDATE t SET seen = 1 WHERE id = 5;
SELECT * FROM cdc_diff('t', :'first');

-- A change belongs to the instant of its commit.
SELECT min(committed_at) AS changed FROM cdc_audit_log() \gset
SELECT (SELECT count(*) FROM cdc_diff('t', :'first', :'changed')) AS up_to,
       (SELECT count(*) FROM cdc_diff('t', :'first', :'changed'::timestamptz - interval '1 microsecond')) AS before,
       (SELECT count(*) FROM cdc_diff('t', :'changed', :'changed')) AS at;

-- Neither function depends on the instant as of which the session reads.
SELECT FROM cdc_set_as_of(:'first');
SELECT (SELECT count(*) FROM cdc_diff('t', :'first')) AS differences, (SELECT count(*) FROM cdc_audit_log('t', '{4}')) AS entries;
SELECT FROM cdc_set_as_of(NULL);

-- The reader's own changes count as they do in the as-of function.
BEGIN;
DELETE FROM t WHERE id = 6;
SELECT (SELECT count(*) FROM cdc_diff('t', now())) AS to_now, (SELECT count(*) FROM cdc_diff('t', now(), 'infinity')) AS ever;
ROLLBACK;

-- Random transactions, small and large, of which some have expired, some are applied and some are not.
CREATE TABLE instants AS SELECT :'first'::timestamptz AS at UNION ALL SELECT 'infinity';
CREATE PROCEDURE churn() LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..4 LOOP
        INSERT INTO t SELECT n, 0, 0 FROM generate_series(1, 40) n WHERE random() < 0.1 ON CONFLICT DO NOTHING;
        UPDATE t SET v = (random() * 2)::int WHERE random() < CASE WHEN i = 1 THEN 0.9 ELSE 0.1 END;
        DELETE FROM t WHERE random() < 0.05;
        COMMIT;
        INSERT INTO instants VALUES (clock_timestamp());
        COMMIT;
    END LOOP;
END $$;
SELECT FROM setseed(0.16);
CALL churn();
SELECT count(*) FROM cdc_apply();
CALL expire('t');
CALL churn();
SELECT count(*) FROM cdc_apply();
CALL churn();
SELECT count(*) AS pairs, count(*) FILTER (WHERE given <> '{}') > 80 AS most_differ, count(*) FILTER (WHERE given <> expected) AS wrong
FROM instants a JOIN instants b ON a.at <= b.at, LATERAL (SELECT
    ARRAY(SELECT ROW(key->>'id', old_row, new_row)::text FROM cdc_diff('t', a.at, b.at)) AS given,
    ARRAY(SELECT ROW(id, o.r, n.r)::text
          FROM (SELECT id, to_jsonb(x) AS r FROM ods.t_as_of(a.at) x) o
               FULL JOIN (SELECT id, to_jsonb(x) AS r FROM ods.t_as_of(b.at) x) n USING (id)
          WHERE o.r IS DISTINCT FROM n.r ORDER BY id) AS expected OFFSET 0) d;

-- Each entry of the log begins where the key's last one ended, also where the versions give way to the changes.
SELECT count(*) > 50 AS are_many, count(*) FILTER (WHERE place > 1 AND old_row - 'seen' IS DISTINCT FROM last_row - 'seen') AS breaks
FROM (SELECT old_row, lag(new_row) OVER key AS last_row, row_number() OVER key AS place
      FROM cdc_audit_log() WITH ORDINALITY WINDOW key AS (PARTITION BY key ORDER BY ordinality)) e;

-- What is refused.
CREATE TABLE brief (id int PRIMARY KEY);
CREATE TABLE late (id int PRIMARY KEY);
SELECT count(*) FROM cdc_apply();
SELECT cdc_enable_table('brief', history => false), cdc_enable_table('late', initial_load => 'background');
SELECT refusal('SELECT cdc_diff(' || arguments || ')') FROM unnest(ARRAY[
    $$NULL, now()$$, $$'t', NULL$$, $$'t', now(), NULL$$, $$'t', 'infinity'$$, $$'t', '2020-01-01'$$, $$'instants', now()$$,
    $$'brief', now()$$, $$'late', now()$$]) arguments;
CALL expire('t', 'history_retention');
SELECT left(refusal(format('SELECT cdc_diff(''t'', %L)', :'first')), 48);

-- A stale table answers only for the time before it became so.
SELECT clock_timestamp() AS sound \gset
INSERT INTO t VALUES (100, 0, 0);
SELECT clock_timestamp() AS still_sound \gset
ALTER TABLE t DISABLE TRIGGER ALL;
SELECT operation, key FROM cdc_diff('t', :'sound', :'still_sound');
SELECT left(refusal(format('SELECT cdc_diff(''t'', %L)', :'sound')), 44);

-- Nothing is known of the time in which a table was disabled, but the difference across that time is.
CREATE TABLE resting (id int PRIMARY KEY);
SELECT cdc_enable_table('resting');
SELECT clock_timestamp() AS before \gset
SELECT cdc_disable_table('resting');
INSERT INTO resting VALUES (1);
SELECT clock_timestamp() AS during \gset
SELECT left(refusal(format('SELECT cdc_diff(''resting'', %L)', :'before')), 72);
SELECT cdc_enable_table('resting');
SELECT count(*) FROM cdc_apply('resting');
SELECT left(refusal(format('SELECT cdc_diff(''resting'', %L, %L)', a, b)), 72)
FROM (VALUES (:'before', :'during'), (:'during', 'infinity')) v (a, b);
SELECT operation, key FROM cdc_diff('resting', :'before');
