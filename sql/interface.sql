-- The public interface and the layout of the catalog. A change here needs an update script: see CONTRIBUTING.md.
\pset format unaligned
\pset tuples_only on
CREATE VIEW member AS
SELECT classid, objid, obj_description(objid, classid::regclass::text) AS comment
FROM pg_depend WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_cdc');
CREATE VIEW routine AS
SELECT p.*, p.oid::regproc::text AS name, comment FROM pg_proc p JOIN member ON classid = p.tableoid AND objid = p.oid;
CREATE VIEW relation AS
SELECT c.*, c.oid::regclass::text AS name, comment, coalesce(comment, '') LIKE 'Internal:%' AS is_internal
FROM pg_class c JOIN member ON classid = c.tableoid AND objid = c.oid WHERE relkind IN ('r', 'v');
CREATE VIEW signature AS
SELECT name, is_internal,
       name || '(' || string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) || ')' AS text
FROM relation r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped GROUP BY name, is_internal;

-- Functions
SELECT name || '(' || pg_get_function_arguments(oid) || ')' || coalesce(' -> ' || pg_get_function_result(oid), '')
FROM routine WHERE coalesce(comment, '') NOT LIKE 'Internal:%' ORDER BY name COLLATE "C";

-- Views
SELECT text FROM signature WHERE NOT is_internal ORDER BY name COLLATE "C";

-- Settings
SELECT cdc_get_max_lsn() IS NULL AS loads_the_library \gset
SELECT name, vartype, boot_val, context FROM pg_settings WHERE name LIKE 'pg\_cdc.%' ORDER BY name;

-- What is stored, and what generated objects and other databases call.
SELECT text FROM signature WHERE is_internal ORDER BY name COLLATE "C";
SELECT oid::regprocedure FROM routine WHERE comment LIKE 'Internal:%' ORDER BY name COLLATE "C";

-- Nothing lacks a comment.
SELECT name FROM routine WHERE comment IS NULL
UNION ALL
SELECT name FROM relation WHERE comment IS NULL
UNION ALL
SELECT name || '.' || attname FROM relation r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0
WHERE NOT is_internal AND col_description(r.oid, attnum) IS NULL;
