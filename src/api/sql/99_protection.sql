
-- The extension's objects get the same rights whatever default privileges their creator has.
DO $$
DECLARE
    statement text;
BEGIN
    -- pg_dump saves the rows of every catalog table. The database's owner can read them, and so can still dump it.
    FOR statement IN
        SELECT pg_catalog.format('SELECT pg_catalog.pg_extension_config_dump(%1$L, %2$L); '
                                 'GRANT SELECT ON %1$s TO pg_database_owner', oid::regclass, '')
        FROM pg_catalog.pg_class WHERE relnamespace = 'cdc'::regnamespace AND relkind IN ('r', 'S') ORDER BY relname
    LOOP
        EXECUTE statement;
    END LOOP;

    -- Privileges don't stop a member of pg_write_all_data, who could otherwise have a job run as anyone.
    FOR statement IN
        SELECT pg_catalog.format('CREATE OR REPLACE TRIGGER guard_catalog BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE '
                                 'ON %1$s EXECUTE FUNCTION cdc.guard_catalog(); '
                                 'ALTER TABLE %1$s ENABLE ALWAYS TRIGGER guard_catalog', oid::regclass)
        FROM pg_catalog.pg_class WHERE relnamespace = 'cdc'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE statement;
    END LOOP;

    FOR statement IN
        WITH member AS (
            SELECT classid, objid, e.extowner
            FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_extension e ON (e.tableoid, e.oid) = (refclassid, refobjid)
            WHERE e.extname = 'pg_cdc' AND deptype = 'e'),
        granted AS (
            SELECT 'TABLE ' || c.oid::regclass AS object, m.*, a.*
            FROM member m JOIN pg_catalog.pg_class c ON (c.tableoid, c.oid) = (classid, objid),
                 pg_catalog.aclexplode(c.relacl) a
            WHERE NOT (c.relkind = 'v' AND (privilege_type = 'SELECT'
                                            OR c.relname = 'remote_feeds' AND privilege_type = 'INSERT'))
            UNION ALL
            SELECT 'SCHEMA cdc', m.*, a.*
            FROM member m JOIN pg_catalog.pg_namespace n ON (n.tableoid, n.oid) = (classid, objid),
                 pg_catalog.aclexplode(n.nspacl) a
            WHERE privilege_type <> 'USAGE')
        SELECT pg_catalog.format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, object,
                                 CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM granted
        WHERE grantee <> extowner AND (privilege_type <> 'SELECT' OR grantee <> 'pg_database_owner'::regrole)
        UNION ALL
        -- Each function checks the rights that it needs.
        SELECT pg_catalog.format('GRANT EXECUTE ON ROUTINE %s TO PUBLIC', p.oid::regprocedure)
        FROM member m JOIN pg_catalog.pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
        WHERE NOT pg_catalog.has_function_privilege('public', p.oid, 'EXECUTE')
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
