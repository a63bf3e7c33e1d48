-- A store leaves out the headers that its views can work out.
\i sql/include/store.sql
CREATE TABLE t (id bigint PRIMARY KEY, name text, visits int, seen timestamptz);
INSERT INTO t VALUES (1, 'a', 0, '2026-01-01');
SELECT cdc_enable_table('t');
UPDATE t SET visits = 1;
SET pg_cdc.actor = 'someone';
UPDATE t SET visits = 2;
RESET pg_cdc.actor;
CREATE TABLE unapplied AS TABLE ods.t_live_history;
SELECT now() AS before \gset
SELECT settle('t');
SELECT h.hdr__operation, h.hdr__changed_columns, h.hdr__actor,
       h.hdr__key_hash = '\x356a192b7913b04c54574d18c28d46e6395428ab' AS has_hash, -- SHA-1 of '1'
       (h.hdr__lsn, h.hdr__to_timestamp, h.hdr__key_hash) = (u.hdr__lsn, u.hdr__to_timestamp, u.hdr__key_hash) AS is_as_before,
       h.hdr__was_current_from_timestamp BETWEEN :'before' AND now() AS came_now,
       h.hdr__was_current_to_timestamp BETWEEN :'before' AND now() AS went_now
FROM ods.t_history h JOIN unapplied u USING (hdr__from_timestamp) ORDER BY hdr__from_timestamp;
SELECT hdr__inserted_timestamp = (SELECT min(hdr__from_timestamp) FROM unapplied) AS knows_its_start FROM ods.t_current;

-- The source's row takes 56 bytes. A version adds its period and at most 24 bytes, and the login's name.
SELECT max(pg_column_size(p.*)) <= 56 + 16 + 24 + length(session_user) AS is_narrow FROM ods_internal.t__prior p;

-- The hash is the same in every session, and leaves the session's formats alone.
CREATE TABLE k (day date, at timestamptz, span interval, ratio float8, bytes bytea, relation regclass, word text,
                PRIMARY KEY (day, at, span, ratio, bytes, relation, word));
INSERT INTO k VALUES ('2026-02-01', '2026-02-01 10:00 UTC', '1 day 2 hours', 0.1::float8 + 0.2, 'x', 't', 'Größe');
SELECT cdc_enable_table('k');
DELETE FROM k;
SET DateStyle = 'German';
SET TimeZone = 'Asia/Tokyo';
SET IntervalStyle = 'iso_8601';
SET extra_float_digits = 0;
SET bytea_output = 'escape';
SELECT hdr__key_hash = cdc.key_hash_in_sql(concat_ws(
           E'\b', '2026-02-01', '2026-02-01 10:00:00+00', '1 day 02:00:00',
           '0.30000000000000004', '\x78', 'public.t', 'Größe')) AS has_hash,
       day, at, span, ratio, bytes, relation
FROM (SELECT hdr__key_hash, day, at, span, ratio, bytes, relation FROM ods.k_current
      UNION ALL SELECT hdr__key_hash, day, at, span, ratio, bytes, relation FROM ods.k_changes) v;

-- The twins in SQL, which take over when the extension is dropped, give the same values.
SELECT bool_and(cdc.key_hash(key) = cdc.key_hash_in_sql(key)) AS same
FROM generate_series(0, 130) n, left(repeat('aö1', 50), n) key;
SELECT cdc.key_text(k) = cdc.key_text_in_sql(k) AS same
FROM (SELECT day, at, span, ratio, bytes, true FROM ods.k_current) k;
SELECT place, cdc.stored_lsn(base, offsets, place) - cdc.stored_lsn(base, '', place) AS microseconds,
       cdc.stored_time_in_sql(base, offsets, place) = cdc.stored_time(base, offsets, place)
           AND cdc.stored_lsn_in_sql(base, offsets, place) = cdc.stored_lsn(base, offsets, place) AS same
FROM now() base, unnest('{"\\x13077fff00000100000000000001", "\\x"}'::bytea[]) offsets, generate_series(0, 3) place;
