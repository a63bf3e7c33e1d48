-- Bad input gets a clear error and leaves nothing behind.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, v int, w int NOT NULL, u int UNIQUE);
CREATE INDEX t_w ON t (w);
CREATE UNIQUE INDEX t_partial ON t (w) WHERE w > 0;
CREATE TABLE keyless (id int);
CREATE VIEW a_view AS SELECT * FROM t;
CREATE MATERIALIZED VIEW a_matview AS SELECT * FROM t;
CREATE SEQUENCE a_sequence;
CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
CREATE TEMP TABLE temporary (id int PRIMARY KEY);
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child () INHERITS (parent);
CREATE TABLE headed (id int PRIMARY KEY, hdr__lsn int);
CREATE TABLE documents (body json NOT NULL);
CREATE TABLE twice AS VALUES (1), (1);
CREATE TABLE holes AS VALUES (1), (NULL);
SELECT f::text AS before FROM footprint f \gset

-- The source
SELECT regexp_replace(refusal(format('SELECT cdc_enable_table(%L)', source)), 'pg_temp(_\d+)?\.', '') AS refusal
FROM unnest(ARRAY['keyless', 'a_view', 'a_matview', 'a_sequence', 'unlogged', 'temporary', 'parent', 'headed', 'pg_class',
                  'cdc.objects', NULL]) source;
SELECT refusal($$SELECT cdc_enable_table('documents', capture => 'compare', key_columns => '{body}')$$);
SELECT refusal($$SELECT cdc_enable_table('twice', capture => 'compare', key_columns => '{column1}')$$);
SELECT refusal($$SELECT cdc_enable_table('holes', capture => 'compare', key_columns => '{column1}')$$);
SELECT refusal('SELECT cdc_enable_table(1::oid)');

-- The arguments
SELECT refusal(format('SELECT cdc_enable_table(''t'', %s)', argument)) FROM unnest(ARRAY[
    $$key_columns => '{nope}'$$, $$key_columns => '{}'$$, $$key_columns => '{id,ID}'$$, $$key_columns => '{NULL}'$$,
    $$key_columns => '{u}'$$, $$key_columns => '{w}'$$, $$key_columns => '{id}', index_name => 't_pkey'$$,
    $$index_name => 'nope'$$, $$index_name => 't_w'$$, $$index_name => 't_partial'$$,
    $$captured_columns => '{v}'$$, $$captured_columns => '{id,nope}'$$, $$excluded_columns => '{id}'$$,
    $$excluded_columns => ARRAY['"V"']$$, $$excluded_columns => ARRAY['a b']$$, $$ignore_changes_to => '{id}'$$,
    $$role_name => 'nobody'$$, $$tablespace => 'nowhere'$$, $$task => 'nope'$$, $$view_name => ''$$, $$''$$,
    $$retention => '-1 day'$$, $$history_retention => '-1 day'$$, $$history => NULL$$,
    $$capture => 'magic'$$, $$capture => 'remote'$$, $$initial_load => 'later'$$]) argument;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT refusal($$SELECT cdc_enable_table('t')$$);
COMMIT;
SELECT f::text = :'before' AS nothing_left FROM footprint f;

-- Names that are taken
SELECT cdc_enable_table('t');
CREATE SCHEMA other;
CREATE TABLE other.t (id int PRIMARY KEY);
CREATE TABLE ods.mine_history ();
CREATE FUNCTION ods.yours_as_of(timestamptz) RETURNS int RETURN 1;
SELECT f::text AS before FROM footprint f \gset
SELECT refusal(format('SELECT cdc_enable_table(''other.t'', %s)', argument)) FROM unnest(ARRAY[
    $$view_name => 't'$$, $$'public_t'$$, $$'ods'$$, $$view_name => 'mine'$$, $$view_name => 'yours'$$]) argument;
SELECT refusal($$SELECT cdc_enable_table('ods_internal.t__current', key_columns => '{id}')$$);
SELECT refusal($$SELECT cdc_disable_table('nope')$$), refusal($$SELECT cdc_disable_table('keyless')$$);
SELECT f::text = :'before' AS nothing_left FROM footprint f;

-- The hints lead somewhere
SELECT cdc_enable_table('other.t', view_name => 'other_t'), cdc_enable_table('headed', excluded_columns => '{hdr__lsn}');
