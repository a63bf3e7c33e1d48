
-- Histories that were kept elsewhere

CREATE TABLE cdc.imports (
    object_id   int,
    fingerprint bigint,                -- of the imported rows; 0 for the first load of a remote table
    began       timestamptz NOT NULL,  -- the start of the earliest version
    first_load  timestamptz NOT NULL,  -- at which imports are cut
    PRIMARY KEY (object_id, fingerprint)
);
COMMENT ON TABLE cdc.imports IS 'Internal: the histories that each store has taken from elsewhere';

CREATE FUNCTION cdc_import_history(name text, source regclass, valid_from text DEFAULT NULL,
                                   valid_to text DEFAULT NULL, period text DEFAULT NULL)
RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_import_history';
COMMENT ON FUNCTION cdc_import_history IS 'Puts a history that was kept elsewhere in front of a table''s own, and counts the versions';

-- A table has a row for each column whose past is unknown, or else one row.
CREATE VIEW cdc.remote_histories WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS capture_instance, n.nspname::text AS history_schema, v.relname::text AS history_view,
       k.history_from, p.relfilenode IS DISTINCT FROM pg_catalog.pg_relation_filenode(p.oid) AS is_rewritten,
       c.name AS unknown_column, cdc.lsn_time(g.ended) AS unknown_until
FROM cdc.objects o
JOIN cdc.cursors k ON k.object_id = o.object_id
JOIN cdc.relations r ON r.object_id = o.object_id AND r.role = 'history view'
JOIN pg_catalog.pg_class v ON v.oid = r.relation
JOIN pg_catalog.pg_namespace n ON n.oid = v.relnamespace
JOIN cdc.relations u ON u.object_id = o.object_id AND u.role = 'prior'
JOIN pg_catalog.pg_class p ON p.oid = u.relation
LEFT JOIN (cdc.gaps g JOIN cdc.columns c ON (c.object_id, c.ordinal) = (g.object_id, g.ordinal) AND NOT c.dropped)
       ON g.object_id = o.object_id AND g.ended IS NOT NULL
WHERE pg_catalog.has_table_privilege(v.oid, 'SELECT');
COMMENT ON VIEW cdc.remote_histories IS 'Internal: another database reads here where to find a table''s history';
GRANT SELECT ON cdc.remote_histories TO PUBLIC;
