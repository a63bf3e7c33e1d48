-- A partition that comes or goes costs as much as that partition: only the keys within its bounds are compared.
\i sql/include/store.sql
\i sql/include/pieces.sql

-- Applies, and says whether that read fewer than so many rows of the source and the current table.
CREATE FUNCTION reads_under(most int, source text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    rows_read text := $q$SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname LIKE $1 || '\_%'$q$;
    before bigint;
    after bigint;
BEGIN
    EXECUTE rows_read INTO before USING source;
    PERFORM cdc_apply(source);
    EXECUTE rows_read INTO after USING source;
    RETURN after - before < most;
END $$;

-- The partition key is not the first part of the key, and the ids are scattered
CREATE TABLE t (id uuid, day date, n int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
SELECT format('CREATE TABLE t_%s PARTITION OF t FOR VALUES FROM (%L) TO (%L)', i, date '2020-01-01' + i, date '2020-01-02' + i)
FROM generate_series(0, 4) i \gexec
INSERT INTO t SELECT md5(i::text)::uuid, date '2020-01-01' + least(i / 100, 4), 0 FROM generate_series(0, 9999) i;
SELECT cdc_enable_table('t');
DROP TABLE t_0;
SELECT reads_under(1000, 't');
ALTER TABLE t DETACH PARTITION t_1;
SELECT reads_under(1000, 't');
ALTER TABLE t DETACH PARTITION t_2 CONCURRENTLY;
SELECT reads_under(1000, 't');
ALTER TABLE t ATTACH PARTITION t_1 FOR VALUES FROM ('2020-01-02') TO ('2020-01-03');
SELECT reads_under(1000, 't');
TRUNCATE t_3;
SELECT reads_under(1000, 't');
SELECT settle('t');
SELECT day, hdr__operation, count(*) FROM ods.t_changes GROUP BY 1, 2 ORDER BY 1, 2;

-- DDL on one partition locks no other
BEGIN;
CREATE TABLE t_5 PARTITION OF t FOR VALUES FROM ('2020-01-06') TO ('2020-01-07');
ALTER TABLE t ATTACH PARTITION t_2 FOR VALUES FROM ('2020-01-03') TO ('2020-01-04');
ALTER TABLE t DETACH PARTITION t_1;
SELECT relation::regclass FROM pg_locks WHERE relation::regclass::text ~ '^t_\d$' GROUP BY 1 ORDER BY 1;
COMMIT;

-- A large partition goes in pieces, while the column is renamed
DROP TABLE t_4;
SELECT piece('t'), piece('t'), piece('t');
SELECT count(*) FROM ods.t_changes WHERE day = '2020-01-05';
ALTER TABLE t RENAME day TO date;
CALL all_pieces('t', 2000);
SELECT state FROM cdc.status;
SELECT settle('t');

-- Lists, hashes, several columns and levels, defaults, collations, domains and enums
CREATE TYPE tier AS ENUM ('free', 'paid', 'gold');
CREATE DOMAIN region AS varchar(5);
CREATE TABLE u (id int, region region, tier tier, PRIMARY KEY (id, region, tier)) PARTITION BY LIST (region);
CREATE TABLE u_n PARTITION OF u FOR VALUES IN ('n', 'it''s') PARTITION BY RANGE (tier, id);
CREATE TABLE u_n1 PARTITION OF u_n FOR VALUES FROM (MINVALUE, MINVALUE) TO ('paid', 20);
CREATE TABLE u_n2 PARTITION OF u_n FOR VALUES FROM ('paid', 20) TO ('gold', 5);
CREATE TABLE u_n3 PARTITION OF u_n DEFAULT;
CREATE TABLE u_s PARTITION OF u FOR VALUES IN ('s') PARTITION BY HASH (id);
CREATE TABLE u_s1 PARTITION OF u_s FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE u_s2 PARTITION OF u_s FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE u_w PARTITION OF u FOR VALUES IN ('w') PARTITION BY LIST (tier);
CREATE TABLE u_w1 PARTITION OF u_w FOR VALUES IN ('free');
CREATE TABLE u_w2 PARTITION OF u_w FOR VALUES IN ('paid', 'gold');
CREATE TABLE u_rest PARTITION OF u DEFAULT;
INSERT INTO u SELECT * FROM generate_series(1, 30), unnest('{n,it''s,s,w,e}'::text[]) r, unnest(enum_range(NULL::tier)) t;
SELECT cdc_enable_table('u');

-- Whether the scopes of the marks hold just the rows that have left the source.
CREATE FUNCTION scopes_are_exact() RETURNS boolean LANGUAGE sql AS $$
    SELECT differences('SELECT id, region, tier FROM ods.u_current WHERE (id, region, tier) NOT IN (TABLE u)', format(
        'SELECT * FROM (SELECT id, region::varchar, tier FROM ods.u_current) k (hdr__key_1, hdr__key_2, hdr__key_3) WHERE %s',
        string_agg(scope, ' OR '))) = 0 AND bool_and(is_exact)
    FROM cdc.stale_marks
$$;
DROP TABLE u_n2;
SELECT scopes_are_exact(), settle('u');
ALTER TABLE u_n DETACH PARTITION u_n3;
SELECT scopes_are_exact(), settle('u');
DROP TABLE u_s1;
SELECT scopes_are_exact(), settle('u');
DROP TABLE u_n;
SELECT scopes_are_exact(), settle('u');
CREATE SCHEMA doomed;
ALTER TABLE u_rest SET SCHEMA doomed;
DROP SCHEMA doomed CASCADE;
SELECT scopes_are_exact(), settle('u');

-- A scope gives way to the whole table if what it names is renamed
DROP TABLE u_s2;
ALTER TABLE u_s RENAME TO u_south;
SELECT settle('u');
DROP TABLE u_w1;
ALTER TYPE tier RENAME VALUE 'free' TO 'trial';
ALTER TYPE tier RENAME VALUE 'gold' TO 'free';
SELECT settle('u');
