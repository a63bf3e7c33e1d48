
-- Followed schemas

CREATE TABLE cdc.follows (
    schema_name   text COLLATE "C" PRIMARY KEY,
    follower      regrole,         -- NULL once it is dropped
    except_tables text[] NOT NULL,
    arguments     jsonb NOT NULL
);
COMMENT ON TABLE cdc.follows IS 'Internal: see cdc.followed_schemas';

CREATE TABLE cdc.skipped_tables (
    relation      regclass NOT NULL,
    reason        text NOT NULL,
    retry_at      timestamptz,  -- NULL if the table is left alone until a user enables it
    failures      int NOT NULL,
    failing_since timestamptz   -- NULL unless the table could be captured, but enabling it fails
);
CREATE INDEX skipped_tables_relation_idx ON cdc.skipped_tables (relation);
CREATE INDEX skipped_tables_retry_idx ON cdc.skipped_tables (retry_at);
ALTER TABLE cdc.skipped_tables REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.skipped_tables IS 'Internal: why tables of followed schemas are not captured';

CREATE FUNCTION cdc.uncaptured_rows() RETURNS TABLE (source regclass, reason text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_uncaptured_rows';
COMMENT ON FUNCTION cdc.uncaptured_rows IS 'Internal: see cdc.uncaptured_tables';

CREATE VIEW cdc.uncaptured_tables AS SELECT * FROM cdc.uncaptured_rows();
COMMENT ON VIEW cdc.uncaptured_tables IS 'What is not captured in the schemas that are followed or have captured tables';
COMMENT ON COLUMN cdc.uncaptured_tables.source IS 'The table';
COMMENT ON COLUMN cdc.uncaptured_tables.reason IS 'Why it is not captured';

CREATE VIEW cdc.followed_schemas WITH (security_barrier) AS
SELECT schema_name COLLATE "default" AS schema_name, follower AS followed_by, except_tables, arguments
FROM cdc.follows JOIN pg_catalog.pg_namespace n ON n.nspname::text = schema_name
WHERE pg_catalog.has_schema_privilege(n.oid, 'USAGE, CREATE') OR pg_catalog.pg_has_role('pg_monitor', 'USAGE');
COMMENT ON VIEW cdc.followed_schemas IS 'The schemas whose new tables are captured by themselves';
COMMENT ON COLUMN cdc.followed_schemas.schema_name IS 'The schema';
COMMENT ON COLUMN cdc.followed_schemas.followed_by IS 'Only the tables that this role could enable are captured';
COMMENT ON COLUMN cdc.followed_schemas.except_tables IS 'The names of the tables that are left alone';
COMMENT ON COLUMN cdc.followed_schemas.arguments IS 'The arguments of cdc_enable_schema that new tables get';

GRANT SELECT ON cdc.uncaptured_tables, cdc.followed_schemas TO PUBLIC;
