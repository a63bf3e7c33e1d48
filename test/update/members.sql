-- A line for each fact about the extension and its members, without OIDs.
SET search_path = pg_catalog;
WITH extension AS (SELECT * FROM pg_extension WHERE extname = 'pg_cdc'),
member AS (
    SELECT classid, objid, pg_describe_object(classid, objid, 0) AS name FROM pg_depend
    WHERE refclassid = 'pg_extension'::regclass AND refobjid = (SELECT oid FROM extension) AND deptype = 'e'),
relation AS (SELECT name, c.* FROM member JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)),
fact (name, aspect, value) AS (
    SELECT 'extension', 'version', ROW(extversion, extrelocatable, obj_description(oid, 'pg_extension'))::text FROM extension
    UNION ALL
    SELECT relation::regclass::text, 'is dumped', condition FROM extension, unnest(extconfig, extcondition) d(relation, condition)
    UNION ALL
    SELECT name, 'is a member', '' FROM member
    UNION ALL
    SELECT pg_describe_object(classoid, objoid, objsubid), 'comment', description
    FROM member JOIN pg_description ON (classoid, objoid) = (classid, objid)
    UNION ALL
    SELECT pg_describe_object(classoid, objoid, objsubid), 'initial grant', unnest(initprivs)::text
    FROM member JOIN pg_init_privs ON (classoid, objoid) = (classid, objid)
    UNION ALL
    SELECT name, 'grant', unnest(acl)::text
    FROM member JOIN (SELECT tableoid, oid, coalesce(relacl, acldefault('r', relowner)) FROM pg_class
                      UNION ALL SELECT tableoid, oid, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
                      UNION ALL SELECT tableoid, oid, typacl FROM pg_type
                      UNION ALL SELECT tableoid, oid, nspacl FROM pg_namespace
                      UNION ALL SELECT tableoid, oid, fdwacl FROM pg_foreign_data_wrapper
                      UNION ALL SELECT tableoid, oid, srvacl FROM pg_foreign_server) o(classid, objid, acl)
                USING (classid, objid)
    UNION ALL
    SELECT name, 'definition', pg_get_functiondef(p.oid)
    FROM member JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid) WHERE prokind <> 'a'
    UNION ALL
    SELECT name, 'definition', ROW(aggtransfn, aggfinalfn, aggcombinefn, aggtranstype::regtype, aggtransspace, agginitval,
                                   proparallel)::text
    FROM member JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid) JOIN pg_aggregate ON aggfnoid = p.oid
    UNION ALL
    SELECT name, 'definition', ROW(evtevent, evtfoid::regproc, evtenabled, ARRAY(SELECT unnest(evttags) ORDER BY 1))::text
    FROM member JOIN pg_event_trigger e ON (classid, objid) = (e.tableoid, e.oid)
    UNION ALL
    SELECT name, 'definition', ROW(fdwhandler::regproc, fdwvalidator::regproc, fdwoptions)::text
    FROM member JOIN pg_foreign_data_wrapper w ON (classid, objid) = (w.tableoid, w.oid)
    UNION ALL
    SELECT name, 'definition', ROW(relowner::regrole, relpersistence, relreplident, relrowsecurity, relforcerowsecurity,
                                   reloptions, pg_get_viewdef(oid))::text
    FROM relation
    UNION ALL
    SELECT name, 'sequence', ROW(seqtypid::regtype, seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle)::text
    FROM relation JOIN pg_sequence ON seqrelid = oid
    UNION ALL
    SELECT name, 'column ' || attnum, ROW(attname, format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull,
                                          attidentity, attgenerated, attstorage, attacl, pg_get_expr(adbin, adrelid))::text
    FROM relation r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    UNION ALL
    SELECT name, 'index', ROW(pg_get_indexdef(indexrelid), indisreplident, indisclustered)::text
    FROM relation JOIN pg_index ON indrelid = oid
    UNION ALL
    SELECT name, 'constraint ' || conname, pg_get_constraintdef(c.oid) FROM relation r JOIN pg_constraint c ON conrelid = r.oid
    UNION ALL
    SELECT name, 'trigger', ROW(pg_get_triggerdef(t.oid), tgenabled)::text
    FROM relation r JOIN pg_trigger t ON tgrelid = r.oid AND NOT tgisinternal
    UNION ALL
    SELECT name, 'policy ' || polname, ROW(polcmd, polpermissive, polroles::regrole[], pg_get_expr(polqual, polrelid),
                                           pg_get_expr(polwithcheck, polrelid))::text
    FROM relation r JOIN pg_policy ON polrelid = r.oid)
SELECT regexp_replace(format('%s: %s %s', name, aspect, value), '\s+', ' ', 'g') FROM fact;
