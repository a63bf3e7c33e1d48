-- A cast that the owner of a source gives to the type of its key never runs as the reader of a cube.
CREATE TYPE node AS ENUM ('top', 'left', 'right');
CREATE TABLE branch (id node PRIMARY KEY, parent node, name text);
INSERT INTO branch VALUES ('top', NULL, 'Top'), ('left', 'top', 'Left'), ('right', 'top', 'Right');
CREATE TABLE fruit (id int PRIMARY KEY, branch node, amount int);
INSERT INTO fruit VALUES (1, 'left', 5), (2, 'right', 2);
SELECT cdc_create_hierarchy('dw.dim_branch', 'branch', 'id', 'parent', label => 'name');
SELECT cdc_create_fact('dw.fact_fruit', 'fruit', '{dw.dim_branch(branch)}', '{amount}');
SELECT cdc_create_cube('dw.harvest', 'dw.fact_fruit');
SELECT count(*) > 0 FROM cdc_apply();

CREATE FUNCTION refuse(node) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RAISE 'the cast has run'; END $$;
CREATE CAST (node AS text) WITH FUNCTION refuse(node);
SELECT cdc_add_calculated_member('dw.harvest', 'branch', 'gap', '["branch"="left"] - ["branch"="right"]');
SELECT members, labels, value FROM cdc_query_cube('dw.harvest', '{branch}');
SELECT value FROM cdc_query_cube('dw.harvest', '{}', slice => '{"branch": "gap"}');

-- Nor does the cast run in the export, or in the query with which Mondrian reads the tree.
SELECT cdc_export_cube('dw.harvest') AS schema \gset
SELECT substring(:'schema' FROM '<Formula>(\(\[branch[^<]*)') AS formula;
SELECT replace(replace(substring(:'schema' FROM '(WITH members[^<]*)'), '&lt;', '<'), '&gt;', '>') AS tree \gset
SELECT DISTINCT id, parent_id, name FROM (:tree) t WHERE name <> '#unknown' ORDER BY name;
