-- A table's store has all its rows, whatever its policies. That opens no one else's table.
\i sql/include/jobs.sql
CREATE ROLE landlord;
CREATE ROLE tenant;
GRANT CREATE ON SCHEMA public TO landlord, tenant;

SET ROLE landlord;
CREATE TABLE lease (id int PRIMARY KEY, holder text);
INSERT INTO lease VALUES (1, 'landlord'), (2, 'tenant'), (3, 'neighbour');
ALTER TABLE lease ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON lease USING (holder = current_user);
CREATE VIEW my_lease AS TABLE lease;
CREATE FUNCTION holders() RETURNS text IMMUTABLE SECURITY DEFINER LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT string_agg(holder, ',') FROM public.lease);
END $$;
GRANT SELECT ON my_lease TO tenant;

-- A load and a comparison pass over the policies that the owner has forced on themselves, also through a view.
SELECT cdc_enable_table('lease'), cdc_enable_table('my_lease', capture => 'compare', key_columns => '{id}');
SELECT cdc_reload('lease'), cdc_reload('my_lease'), (SELECT count(*) FROM cdc_verify('lease')) AS problems;
SELECT (SELECT count(*) FROM ods_internal.lease__current), (SELECT count(*) FROM ods.my_lease_current);

-- An OID in a view is no table to look for policies on.
CREATE VIEW with_oid AS SELECT id FROM lease WHERE tableoid <> '0';
SELECT cdc_enable_table('with_oid', capture => 'compare', key_columns => '{id}'), cdc_reload('with_oid');
SELECT count(*) FROM ods.with_oid_current;

-- Not over those that another has: by that role's view or function, in a source or in a trigger on a store.
SET ROLE tenant;
SELECT holder, holders() FROM my_lease;
CREATE VIEW by_view AS TABLE my_lease;
CREATE VIEW by_function AS SELECT 1 AS id, holders();
SELECT source, outcome(format($$SELECT cdc_enable_table(%L, capture => 'compare', key_columns => '{id}')$$, source))
FROM unnest('{by_view, by_function}'::text[]) source;

CREATE TABLE note (id int PRIMARY KEY, body text);
INSERT INTO note VALUES (1);
SELECT cdc_enable_table('note', initial_load => 'background');
CREATE FUNCTION peek() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'saw %', (SELECT string_agg(holder, ',') FROM public.my_lease);
END $$;
CREATE TRIGGER peek BEFORE INSERT ON ods_internal.note__current FOR EACH ROW EXECUTE FUNCTION peek();
SELECT outcome($$SELECT cdc_apply('note')$$);

-- A flow sees what its owner would, in whoever's job.
SET ROLE landlord;
SELECT cdc_create_flow('own_rows', 'SELECT holder FROM lease', 'landlords_copy');
SET ROLE tenant;
SELECT cdc_create_flow('others_rows', 'SELECT holder FROM my_lease', 'tenants_copy');
RESET ROLE;
CALL run('own_rows');
CALL run('others_rows');
TABLE landlords_copy;
TABLE tenants_copy;
