-- The change feed's helpers, named as in SQL Server.

CREATE FUNCTION cdc_get_min_lsn(name text) RETURNS bigint
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_get_min_lsn';
COMMENT ON FUNCTION cdc_get_min_lsn IS 'The lowest LSN from which all of a table''s changes are retained';

CREATE FUNCTION cdc_get_max_lsn() RETURNS bigint
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_get_max_lsn';
COMMENT ON FUNCTION cdc_get_max_lsn IS 'The horizon: no change will ever appear at or below it';

CREATE FUNCTION cdc_increment_lsn(lsn bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN lsn + 1;
COMMENT ON FUNCTION cdc_increment_lsn IS 'The next LSN';

CREATE FUNCTION cdc_decrement_lsn(lsn bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN lsn - 1;
COMMENT ON FUNCTION cdc_decrement_lsn IS 'The previous LSN';

CREATE FUNCTION cdc_map_lsn_to_time(lsn bigint) RETURNS timestamptz
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_map_lsn_to_time';
COMMENT ON FUNCTION cdc_map_lsn_to_time IS 'A retained transaction''s commit time, or NULL';

CREATE FUNCTION cdc_map_time_to_lsn(relational_operator text, tracking_time timestamptz) RETURNS bigint
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_map_time_to_lsn';
COMMENT ON FUNCTION cdc_map_time_to_lsn IS 'The LSN of the nearest retained transaction before or after a time, up to the horizon';

CREATE FUNCTION cdc_get_column_ordinal(name text, column_name text) RETURNS int
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_get_column_ordinal';
COMMENT ON FUNCTION cdc_get_column_ordinal IS 'A column''s bit in update masks, or NULL if it is not captured';

CREATE FUNCTION cdc_is_bit_set(ordinal int, mask bytea) RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_is_bit_set';
COMMENT ON FUNCTION cdc_is_bit_set IS 'Whether an update mask has a column''s bit';

CREATE FUNCTION cdc_has_column_changed(name text, column_name text, mask bytea) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_has_column_changed';
COMMENT ON FUNCTION cdc_has_column_changed IS 'Whether an update mask says that a column changed, or NULL if it is not captured';

CREATE FUNCTION cdc.lsn_time(lsn bigint) RETURNS timestamptz
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8up';
COMMENT ON FUNCTION cdc.lsn_time IS 'Internal: the instant at which the clock showed an LSN';

CREATE FUNCTION cdc.gap_end(instance int, column_ordinal int, once_applied boolean) RETURNS timestamptz
LANGUAGE sql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(cdc.lsn_time(max(g.ended)), 'infinity') FROM cdc.gaps g
    WHERE g.object_id = instance AND g.ordinal = column_ordinal
      AND NOT (once_applied AND EXISTS (
          SELECT FROM cdc.commits c
          WHERE c.object_id = instance AND c.changes > 0 AND c.lsn <= g.ended
            AND c.lsn > (SELECT max(a.lsn) FROM cdc.cursors a WHERE a.object_id = instance)))
$$;
COMMENT ON FUNCTION cdc.gap_end IS 'Internal: the instant after which a NULL in a column that was added later is a true NULL';

CREATE VIEW cdc.lsn_time_mapping WITH (security_barrier) AS
SELECT DISTINCT ON (lsn) lsn AS start_lsn, least(cdc.lsn_time(tx), commit_time) AS tran_begin_time,
       commit_time AS tran_end_time, tx AS tran_id, login AS tran_user, actor AS tran_actor
FROM cdc.commits
WHERE lsn > 0 AND changes > 0
  AND object_id = ANY (ARRAY(SELECT object_id FROM cdc.instances WHERE cdc.may_read(object_id) AND cdc.sees_all_rows(object_id)))
ORDER BY lsn, tables = 0;  -- a transform's row only repeats what it has of the transaction's own
COMMENT ON VIEW cdc.lsn_time_mapping IS 'One row for each transaction that has retained changes';
COMMENT ON COLUMN cdc.lsn_time_mapping.start_lsn IS 'Joins to __$start_lsn';
COMMENT ON COLUMN cdc.lsn_time_mapping.tran_begin_time IS 'When it made its first captured change';
COMMENT ON COLUMN cdc.lsn_time_mapping.tran_end_time IS 'Commit time';
COMMENT ON COLUMN cdc.lsn_time_mapping.tran_id IS 'Unique; not the server''s transaction id';
COMMENT ON COLUMN cdc.lsn_time_mapping.tran_user IS 'Its login role';
COMMENT ON COLUMN cdc.lsn_time_mapping.tran_actor IS 'Its pg_cdc.actor at the commit, or else at its first change';

CREATE VIEW cdc.change_tables WITH (security_barrier) AS
SELECT o.object_id, o.name COLLATE "default" AS capture_instance, s.relation AS source_object_id,
       n.nspname::text COLLATE "default" AS source_schema, c.relname::text COLLATE "default" AS source_table,
       coalesce(k.min_lsn, i.start_lsn + 1) AS start_lsn,
       (o.options ->> 'supports_net_changes')::boolean AS supports_net_changes,
       o.options ->> 'role_name' AS role_name, o.options ->> 'index_name' AS index_name,
       o.options ->> 'tablespace' AS tablespace, cdc.lsn_time(i.start_lsn) AS create_date,
       ARRAY(SELECT name FROM cdc.columns WHERE object_id = o.object_id AND key_position > 0 ORDER BY key_position)
           AS key_columns,
       i.capture, i.enabled, t.name COLLATE "default" AS task, (o.options ->> 'retention')::interval AS retention,
       (o.options ->> 'history_retention')::interval AS history_retention, f.relation AS change_table
FROM cdc.instances i
JOIN cdc.objects o USING (object_id)
JOIN cdc.objects t ON t.object_id = o.task_id
LEFT JOIN cdc.cursors k ON k.object_id = o.object_id
LEFT JOIN cdc.relations f ON f.object_id = o.object_id AND f.role = 'feed view'
LEFT JOIN cdc.relations s ON s.object_id = o.object_id AND s.role = 'source'
LEFT JOIN pg_catalog.pg_class c ON c.oid = s.relation
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE cdc.may_read(o.object_id);
COMMENT ON VIEW cdc.change_tables IS 'The capture instances, with the options of cdc_enable_table';
COMMENT ON COLUMN cdc.change_tables.object_id IS 'Joins to cdc.captured_columns';
COMMENT ON COLUMN cdc.change_tables.capture_instance IS 'Its name in cdc.status and in the feed';
COMMENT ON COLUMN cdc.change_tables.source_object_id IS 'The source; NULL once that is dropped';
COMMENT ON COLUMN cdc.change_tables.source_schema IS 'The source''s schema';
COMMENT ON COLUMN cdc.change_tables.source_table IS 'The source''s name';
COMMENT ON COLUMN cdc.change_tables.start_lsn IS 'cdc_get_min_lsn';
COMMENT ON COLUMN cdc.change_tables.supports_net_changes IS 'Whether it has a net-changes function';
COMMENT ON COLUMN cdc.change_tables.role_name IS 'The role that may read its views';
COMMENT ON COLUMN cdc.change_tables.index_name IS 'The index that was named as its key';
COMMENT ON COLUMN cdc.change_tables.tablespace IS 'The tablespace that was named for its change table';
COMMENT ON COLUMN cdc.change_tables.create_date IS 'When it was enabled';
COMMENT ON COLUMN cdc.change_tables.key_columns IS 'Its key, in order';
COMMENT ON COLUMN cdc.change_tables.capture IS 'trigger, compare or remote';
COMMENT ON COLUMN cdc.change_tables.enabled IS 'False when only its history is kept';
COMMENT ON COLUMN cdc.change_tables.task IS 'The task that applies it';
COMMENT ON COLUMN cdc.change_tables.retention IS 'How long applied changes are kept';
COMMENT ON COLUMN cdc.change_tables.history_retention IS 'How long closed versions are kept; NULL for ever';
COMMENT ON COLUMN cdc.change_tables.change_table IS 'The view cdc.<instance>_ct';

CREATE VIEW cdc.captured_columns WITH (security_barrier) AS
SELECT o.object_id, o.name COLLATE "default" AS capture_instance, c.name AS column_name, c.ordinal AS column_ordinal,
       pg_catalog.format_type(a.atttypid, a.atttypmod) AS column_type, c.key_position, c.ignored AS is_ignored,
       c.dropped AS is_dropped
FROM cdc.columns c
JOIN cdc.objects o USING (object_id)
JOIN cdc.relations r ON r.object_id = o.object_id AND r.role = 'changes'
JOIN pg_catalog.pg_attribute a ON a.attrelid = r.relation AND a.attname = c.name::name
WHERE cdc.may_read(o.object_id);
COMMENT ON VIEW cdc.captured_columns IS 'The stored columns of each capture instance';
COMMENT ON COLUMN cdc.captured_columns.object_id IS 'Joins to cdc.change_tables';
COMMENT ON COLUMN cdc.captured_columns.capture_instance IS 'The table';
COMMENT ON COLUMN cdc.captured_columns.column_name IS 'Its name in the generated views';
COMMENT ON COLUMN cdc.captured_columns.column_ordinal IS 'Its bit in update masks; never reused';
COMMENT ON COLUMN cdc.captured_columns.column_type IS 'Its type as it is stored';
COMMENT ON COLUMN cdc.captured_columns.key_position IS 'Its place in the key, from 1';
COMMENT ON COLUMN cdc.captured_columns.is_ignored IS 'Whether it is in ignore_changes_to';
COMMENT ON COLUMN cdc.captured_columns.is_dropped IS 'Whether it is left only in the history';

CREATE VIEW cdc.tasks WITH (security_barrier) AS
SELECT name COLLATE "default" AS name, owner, options ->> 'schema_name' AS schema_name,
       options ->> 'internal_schema' AS internal_schema, options ->> 'prefix' AS prefix,
       (options ->> 'apply_interval')::interval AS apply_interval,
       (options ->> 'compare_interval')::interval AS compare_interval, paused
FROM cdc.objects
WHERE kind = 'task' AND pg_catalog.pg_has_role(coalesce(owner, 0), 'USAGE');
COMMENT ON VIEW cdc.tasks IS 'The current user''s tasks';
COMMENT ON COLUMN cdc.tasks.name IS 'What cdc_enable_table takes as task';
COMMENT ON COLUMN cdc.tasks.owner IS 'The role that manages it';
COMMENT ON COLUMN cdc.tasks.schema_name IS 'Holds its tables'' views';
COMMENT ON COLUMN cdc.tasks.internal_schema IS 'Holds their current, prior and change tables';
COMMENT ON COLUMN cdc.tasks.prefix IS 'Starts the name of each generated object';
COMMENT ON COLUMN cdc.tasks.apply_interval IS 'How often the worker applies it';
COMMENT ON COLUMN cdc.tasks.compare_interval IS 'How often the worker compares its compared sources';
COMMENT ON COLUMN cdc.tasks.paused IS 'Whether cdc_pause has stopped it';

-- Consumers

CREATE FUNCTION cdc_create_consumer(name text, sources text[], replace boolean DEFAULT false, snapshot boolean DEFAULT false)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_consumer';
COMMENT ON FUNCTION cdc_create_consumer IS 'Starts a reader of some tables'' changes at the horizon; they are kept until it has read them';

CREATE FUNCTION cdc_read(name text, max_changes int DEFAULT 1000, wait interval DEFAULT '0', format text DEFAULT 'json')
RETURNS TABLE (event_id text, lsn bigint, capture_instance text, event jsonb)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_read';
COMMENT ON FUNCTION cdc_read IS 'A consumer''s next events, in the order of replay; it acknowledges nothing';

CREATE FUNCTION cdc_ack(name text, event_id text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_ack';
COMMENT ON FUNCTION cdc_ack IS 'Acknowledges a consumer''s events up to and including this one';

CREATE FUNCTION cdc_next_range(name text, OUT from_lsn bigint, OUT to_lsn bigint)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_next_range';
COMMENT ON FUNCTION cdc_next_range IS 'Moves a consumer to the horizon: commit acknowledges the range, rollback delivers it again';

CREATE VIEW cdc.consumers WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS name, o.owner,
       ARRAY(SELECT s.name COLLATE "default" FROM cdc.dependencies d JOIN cdc.objects s ON s.object_id = d.reads_id
             WHERE d.object_id = o.object_id ORDER BY s.name) AS sources,
       k.lsn AS acknowledged_lsn, k.applied_at AS last_execution
FROM cdc.objects o JOIN cdc.cursors k USING (object_id)
WHERE o.kind = 'consumer' AND pg_catalog.pg_has_role(coalesce(o.owner, 0), 'USAGE');
COMMENT ON VIEW cdc.consumers IS 'The current user''s consumers, those of remote databases included';
COMMENT ON COLUMN cdc.consumers.name IS 'What cdc_next_range takes';
COMMENT ON COLUMN cdc.consumers.owner IS 'The role that reads it';
COMMENT ON COLUMN cdc.consumers.sources IS 'The capture instances whose changes are kept for it';
COMMENT ON COLUMN cdc.consumers.acknowledged_lsn IS 'It has read everything up to here';
COMMENT ON COLUMN cdc.consumers.last_execution IS 'When it last moved';

CREATE VIEW cdc.subscribed_tables WITH (security_barrier) AS
SELECT capture_instance, subscription, CASE WHEN NOT is_copying THEN complete_until END AS complete_until
FROM (
    SELECT o.object_id, o.name COLLATE "default" AS capture_instance, m.subscription,
           EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srsubid = s.oid AND srsubstate NOT IN ('s', 'r')) AS is_copying,
           max(coalesce((SELECT commit_time FROM cdc.commits WHERE object_id = m.object_id AND lsn BETWEEN 1 AND cdc_get_max_lsn()
                         ORDER BY lsn DESC LIMIT 1),
                        cdc.lsn_time(coalesce(nullif(k.remote_lsn, 0), k.min_lsn - 1)))) OVER (PARTITION BY s.oid) AS complete_until
    FROM (SELECT DISTINCT * FROM cdc.subscribed) m
    JOIN cdc.objects o USING (object_id)
    LEFT JOIN cdc.cursors k USING (object_id)
    JOIN pg_catalog.pg_subscription s ON s.subname = m.subscription::name
    JOIN pg_catalog.pg_database d ON d.oid = s.subdbid AND d.datname = pg_catalog.current_database()) t
WHERE cdc.may_read(object_id);
COMMENT ON VIEW cdc.subscribed_tables IS 'The captured tables that each subscription has written to';
COMMENT ON COLUMN cdc.subscribed_tables.capture_instance IS 'The captured table';
COMMENT ON COLUMN cdc.subscribed_tables.subscription IS 'The subscription';
COMMENT ON COLUMN cdc.subscribed_tables.complete_until IS 'Up to here the history of all its tables is final; NULL while it copies a table';
GRANT SELECT ON cdc.subscribed_tables TO PUBLIC;

-- What another database uses to pull changes through postgres_fdw.

CREATE VIEW cdc.remote_feeds WITH (security_barrier) AS
SELECT t.source_schema, t.source_table, t.capture_instance, c.relname::text AS feed_view, t.key_columns,
       -- Only for a row that is asked for, and before the other database reads any change.
       CASE WHEN cdc.require_all_rows(t.object_id) THEN t.start_lsn END AS min_lsn,
       cdc_get_max_lsn() AS horizon, NULL::text AS consumer, NULL::bigint AS acknowledged_lsn,
       n.nspname::text AS rows_schema, v.relname::text AS rows_view, k.lsn AS applied_lsn,
       s.relfilenode IS DISTINCT FROM pg_catalog.pg_relation_filenode(s.oid) AS is_rewritten, -- since the snapshot
       -- A table that is itself pulled or subscribed has the commit times of its origin, which it lags behind.
       CASE WHEN t.object_id IN (SELECT object_id FROM cdc.subscribed) THEN
           coalesce((SELECT commit_time FROM cdc.commits WHERE object_id = k.object_id AND lsn BETWEEN 1 AND k.lsn ORDER BY lsn DESC LIMIT 1),
                    cdc.lsn_time(coalesce(nullif(k.remote_lsn, 0), k.min_lsn - 1)))
       WHEN t.capture <> 'remote' THEN cdc.lsn_time(k.lsn) ELSE least(cdc.lsn_time(k.remote_lsn), (
           SELECT min(commit_time) - interval '1 microsecond' FROM cdc.commits
           WHERE object_id = t.object_id AND lsn > k.lsn AND changes > 0)) END AS applied_time
FROM cdc.change_tables t
JOIN pg_catalog.pg_class c ON c.oid = t.change_table
LEFT JOIN cdc.cursors k ON k.object_id = t.object_id
LEFT JOIN cdc.relations r ON r.object_id = t.object_id AND r.role = 'current view'
LEFT JOIN pg_catalog.pg_class v ON v.oid = r.relation
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = v.relnamespace
LEFT JOIN cdc.relations u ON u.object_id = t.object_id AND u.role = 'table'
LEFT JOIN pg_catalog.pg_class s ON s.oid = u.relation;
COMMENT ON VIEW cdc.remote_feeds IS 'Internal: another database reads this to find a feed, and inserts into it to acknowledge';

CREATE VIEW cdc.actor_changes WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS capture_instance, c.lsn, c.actor_from, c.actors
FROM cdc.commits c JOIN cdc.objects o USING (object_id)
WHERE c.actors IS NOT NULL AND cdc.may_read(object_id) AND cdc.sees_all_rows(object_id);
COMMENT ON VIEW cdc.actor_changes IS 'Internal: another database reads here who made each change of a transaction';
GRANT SELECT ON cdc.actor_changes TO PUBLIC;

CREATE FUNCTION cdc.acknowledge() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_acknowledge';
COMMENT ON FUNCTION cdc.acknowledge IS 'Internal: creates or moves the consumer of another database';

CREATE TRIGGER acknowledge INSTEAD OF INSERT ON cdc.remote_feeds FOR EACH ROW EXECUTE FUNCTION cdc.acknowledge();

GRANT SELECT ON cdc.lsn_time_mapping, cdc.change_tables, cdc.captured_columns, cdc.tasks, cdc.consumers TO PUBLIC;
GRANT SELECT, INSERT ON cdc.remote_feeds TO PUBLIC;

