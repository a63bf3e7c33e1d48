-- How events encode each type, whatever the session's settings.
\set SHOW_CONTEXT never
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE DOMAIN price AS numeric(6, 2);
CREATE TYPE pair AS (name text, at timestamptz);
CREATE FUNCTION mood_json(mood) RETURNS json LANGUAGE sql AS $$ SELECT '"from a cast"'::json $$;
CREATE CAST (mood AS json) WITH FUNCTION mood_json;
CREATE TABLE kinds (
    id int PRIMARY KEY, "a ""name""" text, flag bool, one_bit bit(1), bits bit(10), varbits varbit, small smallint, big bigint,
    object oid, single real, double float8, padded char(3), number numeric, cost price, cash money, bytes bytea, doc json, docb jsonb,
    id4 uuid, place point, host inet, span int4range, mood mood, day date, ms time(3), us time, zoned timetz, at_ms timestamp(3),
    at_us timestamp, at timestamptz, took interval, grid numeric[], days date[], pair pair);
SELECT cdc_enable_table('kinds');
SELECT cdc_create_consumer('app', ARRAY['kinds']);
INSERT INTO kinds VALUES (
    1, '{"is": "text"}', true, '1', '1000000011', '101', -2, 9007199254740993, 7, 0.1, 0.30000000000000004, 'a', 1.50, 12.3, '-0.05',
    '\x01ff10aa', '{"b": [1, 2.0],  "a": null}', '"scalar"', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '(1.5,-2)', '10.0.0.1',
    '[1,5]', 'ok', '2018-06-20', '15:13:16.945', '15:13:16.945104', '01:13:16.5+02', '2018-06-20 15:13:16.945',
    '2018-06-20 15:13:16.945104', '2018-06-20 15:13:16.945104+02', '1 month 1 day 1 second', '{{1.0,NULL},{3,4}}', '{1970-01-02}',
    ('x', '2018-06-20 12:00+00'));
INSERT INTO kinds (id, single, double, number, doc, docb, day, at_ms, at_us, at, grid, bytes)
VALUES (2, 'NaN', '-Infinity', 'NaN', '"\u0000"', '{"a": {"b": []}}', 'infinity', '-infinity', 'infinity', 'infinity', '{}', ''),
       (3, NULL, 1e100, 'Infinity', NULL, NULL, '1969-12-31', '1969-12-31 23:59:59.999', NULL, '0044-03-15 12:00+00 BC', NULL, NULL);
SELECT cdc_scan() > 0 AS scanned;
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'German';
SET IntervalStyle = 'sql_standard';
SET extra_float_digits = -3;
SET bytea_output = 'escape';
SELECT j.event #>> '{key,id}' AS id, key, left(value::text, 60) AS json, left((d.event -> 'after' -> key)::text, 60) AS debezium
FROM cdc_read('app') j JOIN cdc_read('app', format => 'debezium') d USING (event_id), jsonb_each(j.event -> 'after')
WHERE value <> 'null' ORDER BY 1, key COLLATE "C";
SHOW TimeZone;

-- Events are well-formed jsonb: each equals its own text, and has no misplaced member.
UPDATE kinds SET small = 3 WHERE id = 1;
DELETE FROM kinds WHERE id = 2;
SELECT cdc_scan() > 0 AS scanned;
SELECT format, bool_and(event::text = event::text::jsonb::text) AS is_canonical, string_agg(event ->> 'op', '') AS ops
FROM unnest(ARRAY['json', 'debezium']) format, cdc_read('app', format => format) GROUP BY 1 ORDER BY 1;
SELECT DISTINCT (event -> 'source') - '{lsn,txId,ts_ms,ts_us,db}'::text[] AS source,
       (event #> '{source,ts_ms}')::bigint = floor(extract(epoch FROM cdc_map_lsn_to_time(lsn)) * 1000) AS has_commit_time,
       (event -> 'ts_ms') >= (event #> '{source,ts_ms}') AS is_read_later
FROM cdc_read('app', format => 'debezium');
