-- ALTER COLUMN ... TYPE converts all that a store holds of the column, as it converted the source's rows.
\i sql/include/store.sql

-- Closed versions, retained changes and pending ones, with their old values
CREATE TABLE item (id int PRIMARY KEY, price numeric(8, 2));
INSERT INTO item VALUES (1, 1.50);
SELECT cdc_enable_table('item');
SELECT clock_timestamp() AS t0 \gset
UPDATE item SET price = 1.75;
SELECT settle('item');
UPDATE item SET price = 1.99;
BEGIN;
UPDATE item SET price = 2.01;
ALTER TABLE item ALTER price TYPE int USING (item.price * 100)::int;
UPDATE item SET price = 300;
COMMIT;
SELECT settle('item'), versions('ods.item_history');
SELECT "__$operation", price FROM cdc.public_item_ct ORDER BY "__$start_lsn", "__$seqval", 1;
SELECT cdc_restore('item', :'t0');
TABLE item;

-- The same type; several columns, each from the row as it was; a column that the command drops
CREATE TYPE unit AS ENUM ('g', 'kg');
CREATE TABLE pack (id int PRIMARY KEY, a int, b int, weight int, unit unit);
INSERT INTO pack VALUES (1, 1, 2, 5, 'g');
SELECT cdc_enable_table('pack');
UPDATE pack SET a = 3;
SELECT settle('pack');
UPDATE pack SET unit = 'kg';
ALTER TABLE pack ALTER a TYPE int USING b, ALTER b TYPE int USING a,
    ALTER weight TYPE bigint USING weight * CASE unit WHEN 'kg' THEN 1000 ELSE 1 END, DROP unit;
SELECT settle('pack');
SELECT hdr__operation, a, b, weight FROM ods.pack_history ORDER BY hdr__from_timestamp;
SELECT "__$operation", a, b, weight FROM cdc.public_pack_ct ORDER BY "__$start_lsn", "__$seqval", 1;

-- Large values that pending changes have omitted
CREATE TABLE doc (id int PRIMARY KEY, body text, n int);
ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
INSERT INTO doc VALUES (1, repeat('a', 9000), 1), (2, repeat('b', 9000), 1);
SELECT cdc_enable_table('doc');
UPDATE doc SET n = 2;
DELETE FROM doc WHERE id = 2;
BEGIN;
UPDATE doc SET body = repeat('c', 8000);
ALTER TABLE doc ALTER n TYPE int USING n + length(body), ALTER body TYPE text USING coalesce(left(body, 2), 'none');
COMMIT;
SELECT "__$operation", id, body, n FROM cdc.public_doc_ct ORDER BY id, "__$start_lsn", "__$seqval", 1;
SELECT settle('doc');
SELECT array_agg(n ORDER BY id, hdr__from_timestamp) FROM ods.doc_history;

-- The session's settings and search_path hold, as they did for the source
CREATE SCHEMA tools;
CREATE FUNCTION tools.half(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 / 2; END';
CREATE FUNCTION tools.quarter(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN half(half($1)); END';
CREATE TABLE event (id int PRIMARY KEY, day text, at timestamp, n int);
INSERT INTO event VALUES (1, '02/03/2020', '2020-01-01 12:00', 8);
SELECT cdc_enable_table('event');
UPDATE event SET day = '04/03/2020', n = 12;
BEGIN;
SET LOCAL DateStyle = 'ISO, DMY';
SET LOCAL TimeZone = 'Asia/Tokyo';
SET LOCAL search_path = public, tools;
ALTER TABLE event ALTER day TYPE date USING day::date, ALTER at TYPE timestamptz, ALTER n TYPE int USING quarter(n);
COMMIT;
SELECT settle('event');
SELECT day, at, n FROM ods.event_history ORDER BY hdr__from_timestamp;

-- Keys and their hashes, through a partitioned table and in a partition that is captured by itself
CREATE TABLE part (id int, zone int, v int, PRIMARY KEY (id, zone)) PARTITION BY LIST (zone);
CREATE TABLE part_1 PARTITION OF part FOR VALUES IN (1);
CREATE TABLE tree (LIKE part INCLUDING ALL) PARTITION BY LIST (zone);
CREATE TABLE leaf PARTITION OF tree FOR VALUES IN (1);
INSERT INTO part VALUES (1, 1, 1), (2, 1, 1);
INSERT INTO tree VALUES (1, 1, 1);
SELECT cdc_enable_table('part'), cdc_enable_table('leaf');
UPDATE part SET v = 2;
UPDATE tree SET v = 2;
ALTER TABLE part ALTER id TYPE int USING id + 1, ALTER v TYPE int USING -v;
ALTER TABLE tree ALTER id TYPE text USING 'k' || id;
SELECT settle('part'), settle('leaf');
SELECT hdr__operation, id, v FROM ods.part_history ORDER BY id, hdr__from_timestamp;
SELECT hdr__operation, id, v FROM ods.leaf_history ORDER BY id, hdr__from_timestamp;
CREATE TABLE fresh (id int, zone int, PRIMARY KEY (id, zone));
INSERT INTO fresh SELECT id, zone FROM part;
SELECT cdc_enable_table('fresh');
SELECT count(*) FROM ods.part_history JOIN ods.fresh_current USING (id, zone, hdr__key_hash);

-- Keys that would merge, split or be made up are refused; the hint leads to a second history beside the first
DELETE FROM part WHERE id = 2;
SELECT refusal('ALTER TABLE part ALTER id TYPE int USING ' || clause) FROM unnest('{id / 2, id + v * 10, id + (random() * 0)::int}'::text[]) clause;
SELECT cdc_disable_table('part');
ALTER TABLE part ALTER id TYPE int USING id / 2;
SELECT cdc_enable_table('part', capture_instance => 'part2', view_name => 'part2');
SELECT (SELECT count(*) FROM ods.part_live_history) AS earlier, (SELECT id FROM ods.part2_current) AS later;

-- A cast that rounds converts the past too. The originals stay, and so does each version
CREATE TABLE rate (id int PRIMARY KEY, r numeric);
INSERT INTO rate VALUES (1, 1.5);
SELECT cdc_enable_table('rate');
UPDATE rate SET r = 1.75;
ALTER TABLE rate ALTER r TYPE int;
SELECT settle('rate'), versions('ods.rate_history');

-- A value with no form in the new type is an error only for those who ask for it in that type
CREATE TYPE plan AS ENUM ('trial', 'paid');
CREATE DOMAIN seats AS int;
CREATE TABLE member (id int PRIMARY KEY, plan plan, name varchar(9), seats seats);
INSERT INTO member VALUES (1, 'trial', 'Al', 1), (2, 'paid', 'Beatrice', 1), (3, 'paid', 'Cy', 0), (4, NULL, 'Di', 1);
SELECT cdc_enable_table('member');
SELECT clock_timestamp() AS t0 \gset
UPDATE member SET plan = CASE WHEN id < 4 THEN plan 'paid' END, name = left(name, 3), seats = 1;
BEGIN;
ALTER TYPE plan RENAME TO old_plan;
CREATE TYPE plan AS ENUM ('paid');
ALTER TABLE member ALTER plan TYPE plan USING plan::text::plan, ALTER name TYPE varchar(3);
DROP TYPE old_plan;
ALTER DOMAIN seats ADD CHECK (VALUE > 0);
COMMIT;
SELECT settle('member'), shape_of('ods.member_history'), versions('ods.member_history');
SELECT id, refusal(format('SELECT * FROM ods.member_as_of(%L) WHERE id = %s', :'t0', id)) FROM member ORDER BY id;
SELECT id, name FROM ods.member_as_of(:'t0') WHERE id <> 2 ORDER BY id;
SELECT * FROM ods.member_as_of(now()) ORDER BY id;
SELECT split_part(refusal(format($$SELECT cdc_restore('member', %L)$$, :'t0')), ' "', 1);

-- A later conversion leaves such a value as it is, and doesn't take it for a NULL
ALTER TABLE member ALTER name TYPE text USING coalesce(name, 'nobody'), ALTER seats TYPE int USING seats + length(plan::text);
SELECT settle('member');
SELECT id, name, name__6, seats, seats__7, seats__9 FROM ods.member_history WHERE hdr__operation = 'L' ORDER BY id;

-- A clause that is volatile, or reads a column without history, says nothing about the past
CREATE TABLE fee (id int PRIMARY KEY, amount int, token int, factor int);
INSERT INTO fee VALUES (1, 5, 1, 100), (2, 5, 1, NULL);
SELECT cdc_enable_table('fee', excluded_columns => '{factor}');
SELECT clock_timestamp() AS t0 \gset
CREATE SEQUENCE tokens START 70;
ALTER TABLE fee ALTER token TYPE bigint USING nextval('tokens');
SELECT FROM cdc_apply();
ALTER TABLE fee ALTER amount TYPE int USING amount * factor;
SELECT FROM cdc_apply();
SELECT versions('ods.fee_history'), currval('tokens');
SELECT refusal(format('SELECT amount FROM ods.fee_as_of(%L)', :'t0'));
SELECT * FROM ods.fee_as_of(now()) ORDER BY id;

-- Nor is anything known of a command that ran while the table was disabled
SELECT cdc_disable_table('rate');
ALTER TABLE rate ALTER r TYPE boolean USING r > 5;
SELECT cdc_enable_table('rate');
SELECT settle('rate'), versions('ods.rate_history');

SELECT refusal('SELECT cdc.call_back(0, 1, ROW(1))');

-- A renamed label changes the text of a key, and so its hash
CREATE TYPE tier AS ENUM ('basic');
CREATE TABLE quota (id tier PRIMARY KEY, n int);
INSERT INTO quota VALUES ('basic', 1);
SELECT cdc_enable_table('quota');
ALTER TYPE tier RENAME VALUE 'basic' TO 'starter';
UPDATE quota SET n = 2;
SELECT settle('quota');
SELECT count(*) FROM ods.quota_history JOIN ods.quota_changes USING (id, hdr__key_hash);
