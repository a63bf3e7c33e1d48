-- The record of the calls that manage objects. src/catalog writes it by column position.

CREATE TABLE cdc.admin_calls (
    logged_at timestamptz NOT NULL,
    login     text,
    call      text NOT NULL,
    name      text NOT NULL,
    object_id int,   -- of an object that may be gone,
    owner     text   -- and its owner at the time
);
ALTER TABLE cdc.admin_calls REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.admin_calls IS 'Internal: see cdc.admin_log';

CREATE VIEW cdc.admin_log WITH (security_barrier) AS
SELECT logged_at, login, call, name
FROM cdc.admin_calls
WHERE pg_catalog.pg_has_role('pg_monitor', 'USAGE') OR pg_catalog.pg_has_role('pg_database_owner', 'USAGE')
   OR owner IN (SELECT rolname::text COLLATE "default" FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(oid, 'USAGE'))
   OR cdc.may_read(object_id);
COMMENT ON VIEW cdc.admin_log IS 'Who enabled, altered, erased or dropped what; only a superuser can delete from it';
COMMENT ON COLUMN cdc.admin_log.logged_at IS 'When the call did its work';
COMMENT ON COLUMN cdc.admin_log.login IS 'The login role of the session';
COMMENT ON COLUMN cdc.admin_log.call IS 'The function that was called';
COMMENT ON COLUMN cdc.admin_log.name IS 'The object that it changed, which may be gone';
GRANT SELECT ON cdc.admin_log TO PUBLIC;

