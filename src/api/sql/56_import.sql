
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

-- A table has a row for each of its gaps and each column of misfits, or else one row.
CREATE VIEW cdc.remote_histories WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS capture_instance, n.nspname::text AS history_schema, v.relname::text AS history_view,
       k.history_from, p.relfilenode IS DISTINCT FROM pg_catalog.pg_relation_filenode(p.oid) AS is_rewritten,
       g.unknown_column, g.unknown_from, g.unknown_until, g.misfit_column
FROM cdc.objects o
JOIN cdc.cursors k ON k.object_id = o.object_id
JOIN cdc.relations r ON r.object_id = o.object_id AND r.role = 'history view'
JOIN pg_catalog.pg_class v ON v.oid = r.relation
JOIN pg_catalog.pg_namespace n ON n.oid = v.relnamespace
JOIN cdc.relations u ON u.object_id = o.object_id AND u.role = 'prior'
JOIN pg_catalog.pg_class p ON p.oid = u.relation
LEFT JOIN (
    SELECT a.object_id, c.name, cdc.lsn_time(a.began), coalesce(cdc.lsn_time(a.ended), 'infinity'), NULL
    FROM cdc.gaps a LEFT JOIN cdc.columns c ON (c.object_id, c.ordinal) = (a.object_id, a.ordinal)
    WHERE NOT c.dropped OR a.ordinal = 0 AND a.ended IS NOT NULL
    UNION ALL
    SELECT c.object_id, c.name, NULL, NULL, m.name
    FROM cdc.columns c JOIN cdc.columns m ON (m.object_id, m.misfit_of) = (c.object_id, c.ordinal) WHERE NOT c.dropped
) g (object_id, unknown_column, unknown_from, unknown_until, misfit_column) ON g.object_id = o.object_id
WHERE pg_catalog.has_table_privilege(v.oid, 'SELECT');
COMMENT ON VIEW cdc.remote_histories IS 'Internal: another database reads here where to find a table''s history';
GRANT SELECT ON cdc.remote_histories TO PUBLIC;
