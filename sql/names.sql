-- Awkward names work, and generated names never collide.
\i sql/include/store.sql
CREATE TABLE "My-table" ("My id" int PRIMARY KEY, "user" text, "it's ""q""" text, "100%s" text, "{x}{}" text, "a\b" text, v text, c text);
CREATE TABLE "user" (id int PRIMARY KEY, as_of int, from_lsn int, name text, ordinal int);
CREATE SCHEMA "{s}%'";
CREATE TABLE "{s}%'"."{0} %I '"" \" (id int PRIMARY KEY);
SET search_path = '';
SELECT public.cdc_enable_table('public."My-table"', key_columns => ARRAY['"My id"']), public.cdc_enable_table('public.user'),
       public.cdc_enable_table($$"{s}%'"."{0} %I '"" \"$$);
INSERT INTO public."My-table" VALUES (1);
UPDATE public."My-table" SET "user" = 'u', "it's ""q""" = 'q', "100%s" = 'p', "{x}{}" = 'b', "a\b" = 's';
INSERT INTO public.user VALUES (1, 2, 3, 'n', 4);
UPDATE public.user SET ordinal = 5;
INSERT INTO "{s}%'"."{0} %I '"" \" VALUES (1);
ALTER TABLE public."My-table" RENAME "{x}{}" TO "}{";
ALTER TABLE public."My-table" ADD "{new}'" text DEFAULT '{it''s} \', DROP "100%s", ALTER "a\b" TYPE varchar(5);
SELECT name, changes FROM public.cdc_apply() ORDER BY name COLLATE "C";
SELECT * FROM ods."My-table_as_of"(pg_catalog.now());
SELECT pg_catalog.unnest(hdr__changed_columns) FROM ods."My-table_history";
SELECT * FROM ods.user_as_of(pg_catalog.now());
SELECT id FROM ods."{0} %I '"" \_live";
SELECT v.* FROM cdc.status, public.cdc_verify(name) v;
SET search_path = public, test;

-- a_b.c and a.b_c would share a capture instance
CREATE SCHEMA a_b CREATE TABLE c (id int PRIMARY KEY);
CREATE SCHEMA a CREATE TABLE b_c (id int PRIMARY KEY);
SELECT cdc_enable_table('a_b.c'), refusal($$SELECT cdc_enable_table('a.b_c')$$);
SELECT cdc_enable_table('a.b_c', 'second');

-- One table's live history would be another's history
CREATE TABLE user_live (id int PRIMARY KEY);
SELECT refusal($$SELECT cdc_enable_table('user_live', view_name => 'user_live')$$);

-- Names of 63 bytes that differ in the last, for tables and for columns
SELECT repeat('é', 31) || '1' AS one, repeat('é', 31) || '2' AS two \gset
CREATE TABLE :one (:one int PRIMARY KEY, :two int);
CREATE TABLE :two (LIKE :one INCLUDING ALL);
SELECT cdc_enable_table(:'one') <> cdc_enable_table(:'two') AS differ;
INSERT INTO :one VALUES (1, 1);
UPDATE :one SET :two = 2;
ALTER TABLE :one DROP :two;
ALTER TABLE :one ADD :two text;
SELECT count(*) FROM cdc_apply();
SELECT relname, rows_of(oid::regclass::text) FROM pg_class WHERE relname LIKE 'é%\_live\_history' ORDER BY 2;
SELECT * FROM cdc_verify(:'one') UNION ALL SELECT * FROM cdc_verify(:'two');

-- A table that lost a column before enabling, dumped and restored with changes pending
CREATE TABLE gappy (gone int, id int PRIMARY KEY, lost text, a text, b text);
ALTER TABLE gappy DROP gone, DROP lost;
INSERT INTO gappy VALUES (1, 'a', 'b');
SELECT cdc_enable_table('gappy');
UPDATE gappy SET a = 'a2';
\setenv PGDATABASE :DBNAME
CREATE DATABASE copy;
\! pg_dump | psql -Xq -o /dev/null copy
\c copy
SET search_path = public, test;
UPDATE gappy SET b = 'b2';
SELECT settle('gappy');
SELECT hdr__changed_columns, id, a, b FROM ods.gappy_history ORDER BY hdr__lsn;

-- A consumer that is called after a table doesn't hide it where only a table will do.
CREATE TABLE public.mail (id int PRIMARY KEY);
SELECT public.cdc_enable_table('public.mail'), public.cdc_create_consumer('public.mail', '{public.mail}');
SELECT public.cdc_create_consumer('public.mail', '{public.mail}'), public.cdc_reload('public.mail');
SELECT * FROM public.cdc_verify('public.mail');
SELECT public.cdc_apply('123');
SELECT public.cdc_create_consumer(repeat('x', 1001), '{public.mail}');
