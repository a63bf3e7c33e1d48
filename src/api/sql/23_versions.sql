-- What the views call to work out the headers that a store leaves out. Users have no need to.

CREATE FUNCTION cdc.key_text(part anyelement) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_key_text';
COMMENT ON FUNCTION cdc.key_text IS 'Internal: a value as text, the same in every session';

CREATE FUNCTION cdc.key_hash(key text) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_key_hash';
COMMENT ON FUNCTION cdc.key_hash IS 'Internal: SHA-1 of a text in UTF-8';

CREATE FUNCTION cdc.stored_time(base timestamptz, offsets bytea, place int) RETURNS timestamptz
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_add_offset';
COMMENT ON FUNCTION cdc.stored_time IS 'Internal: a time that a version stores as an offset from another';

CREATE FUNCTION cdc.stored_lsn(base timestamptz, offsets bytea, place int) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_add_offset';
COMMENT ON FUNCTION cdc.stored_lsn IS 'Internal: an LSN that a version stores as an offset from a time';

-- The current and history views outlast the extension, so those four have twins that need no library.

CREATE FUNCTION cdc.key_text_in_sql(part anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex'
AS 'SELECT concat(part)';
COMMENT ON FUNCTION cdc.key_text_in_sql IS 'Internal: becomes cdc.key_text when the extension is dropped';

CREATE FUNCTION cdc.key_hash_in_sql(key text) RETURNS bytea
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    -- A block takes 81 steps: one that adds the last block's result and reads the 16 words, and the 80 rounds.
    WITH RECURSIVE padded AS (
        SELECT bytes || '\x80'::bytea || decode(repeat('00', (119 - length(bytes) % 64) % 64), 'hex')
               || int8send(8 * length(bytes)::bigint) AS message
        FROM convert_to(key, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END) bytes),
    step (n, state, sums, words) AS (
        SELECT 0, '{1732584193, 4023233417, 2562383102, 271733878, 3285377520}'::bigint[], '{0, 0, 0, 0, 0}'::bigint[],
               NULL::bigint[]
        UNION ALL
        SELECT n + 1,
               CASE WHEN n % 81 = 0 THEN ARRAY(SELECT (state[i] + sums[i]) & 4294967295 FROM generate_series(1, 5) i)
               ELSE ARRAY[((a << 5 | (a >> 27)) + e + words[1] + CASE (n % 81 - 1) / 20
                               WHEN 0 THEN ((b & c) | ((~b) & d)) + 1518500249
                               WHEN 1 THEN (b # c # d) + 1859775393
                               WHEN 2 THEN ((b & c) | (b & d) | (c & d)) + 2400959708
                               ELSE (b # c # d) + 3395469782 END) & 4294967295,
                          a, (b << 30 | (b >> 2)) & 4294967295, c, d] END,
               CASE WHEN n % 81 = 0 THEN ARRAY(SELECT (state[i] + sums[i]) & 4294967295 FROM generate_series(1, 5) i)
               ELSE sums END,
               CASE WHEN n % 81 = 0 THEN ARRAY(
                   SELECT ('x' || encode(substr(message, n / 81 * 64 + i, 4), 'hex'))::bit(32)::bigint
                   FROM generate_series(1, 64, 4) i)
               ELSE words[2:] || ((word << 1 | (word >> 31)) & 4294967295) END
        FROM step, padded, LATERAL (SELECT state[1], state[2], state[3], state[4], state[5],
                                           words[14] # words[9] # words[3] # words[1]) named (a, b, c, d, e, word)
        WHERE n <= length(message) / 64 * 81)
    SELECT (SELECT string_agg(substr(int8send(part), 5), '' ORDER BY i) FROM unnest(state) WITH ORDINALITY p (part, i))
    FROM step, padded WHERE n > length(message) / 64 * 81
$$;
COMMENT ON FUNCTION cdc.key_hash_in_sql IS 'Internal: becomes cdc.key_hash when the extension is dropped';

CREATE FUNCTION cdc.stored_time_in_sql(base timestamptz, offsets bytea, place int) RETURNS timestamptz
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT base + (coalesce(('x' || encode(substr(offsets, 3 + start, size), 'hex'))::bit(64)::bigint >> (64 - 8 * size), 0)
                   || ' microseconds')::interval
    FROM (SELECT coalesce(sum(size) FILTER (WHERE i < place), 0)::int, max(size) FILTER (WHERE i = place)
          FROM (SELECT i, get_byte(offsets, i / 2) >> (4 - i % 2 * 4) & 15 FROM generate_series(0, 3) i
                WHERE length(offsets) >= 2) sizes (i, size)) number (start, size)
$$;
COMMENT ON FUNCTION cdc.stored_time_in_sql IS 'Internal: becomes cdc.stored_time when the extension is dropped';

CREATE FUNCTION cdc.stored_lsn_in_sql(base timestamptz, offsets bytea, place int) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ((extract(epoch FROM cdc.stored_time(base, offsets, place)) - 946684800.0) * 1000000.0)::bigint;
COMMENT ON FUNCTION cdc.stored_lsn_in_sql IS 'Internal: becomes cdc.stored_lsn when the extension is dropped';

CREATE FUNCTION cdc.parting_statements() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH pair AS (
        SELECT f.oid::regprocedure AS used, twin.oid AS twin
        FROM pg_proc f JOIN pg_proc twin ON (twin.pronamespace, twin.proname) = (f.pronamespace, f.proname || '_in_sql')
        WHERE f.pronamespace = 'cdc'::regnamespace),
    home AS (
        SELECT name FROM generate_series(0, (SELECT count(*) FROM pg_namespace)) n, concat('cdc_remains', nullif(n, 0)) name
        WHERE to_regnamespace(name) IS NULL
          AND EXISTS (SELECT FROM pg_depend JOIN pair ON (refclassid, refobjid) = ('pg_proc'::regclass, used)
                      WHERE classid = 'pg_rewrite'::regclass)
        ORDER BY n LIMIT 1)
    SELECT statement FROM (
        SELECT 0, format('CREATE SCHEMA %I', name) FROM home
        UNION ALL
        SELECT s.* FROM home, pair, LATERAL (VALUES
            (1, format('ALTER EXTENSION pg_cdc DROP FUNCTION %s', used)),
            (2, replace(pg_get_functiondef(twin), '_in_sql', '')),
            (3, format('ALTER FUNCTION %s SET SCHEMA %I', used, name))) s) statements (step, statement)
    ORDER BY step
$$;
COMMENT ON FUNCTION cdc.parting_statements IS 'What DROP EXTENSION runs first, so that the current and history views outlast it';
