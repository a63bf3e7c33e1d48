-- Cubes.

CREATE TABLE cdc.formulas (
    object_id   int,
    ordinal     int,
    dimension   text NOT NULL,
    member      text NOT NULL,
    formula     text NOT NULL,
    parent      text,
    solve_order int, -- NULL in a row of version 0.1.0, whose ordinal stands for it
    PRIMARY KEY (object_id, ordinal)
);
COMMENT ON TABLE cdc.formulas IS 'Internal: see cdc.calculated_members';

CREATE FUNCTION cdc_create_cube(
    name              text,
    fact              text,
    dimensions        text[] DEFAULT NULL,
    hierarchies       text[] DEFAULT NULL,
    main_hierarchies  text[] DEFAULT NULL,
    measures          text[] DEFAULT NULL,
    optimize          text[] DEFAULT NULL,
    max_aggregates    int DEFAULT 16,
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    attributes        text[] DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_cube';
COMMENT ON FUNCTION cdc_create_cube IS 'Declares a cube on a fact, with aggregates that are kept current';

CREATE FUNCTION cdc_add_calculated_member(
    cube text, dimension text, member text, formula text, parent text DEFAULT NULL, solve_order int DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_add_calculated_member';
COMMENT ON FUNCTION cdc_add_calculated_member IS 'Defines a member or a measure of a cube by a formula';

CREATE FUNCTION cdc_load_calculated_members(cube text, source regclass)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_load_calculated_members';
COMMENT ON FUNCTION cdc_load_calculated_members IS
    'Defines the calculated members in a table of (dimension, member, formula, parent); returns their number';

CREATE FUNCTION cdc_drop_calculated_member(cube text, dimension text, member text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_drop_calculated_member';
COMMENT ON FUNCTION cdc_drop_calculated_member IS 'Removes a calculated member from a cube';

CREATE FUNCTION cdc_query_cube(
    cube text, axes text[], measures text[] DEFAULT NULL, slice jsonb DEFAULT NULL, as_is boolean DEFAULT false)
RETURNS TABLE (members text[], labels text[], measure text, value numeric)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_query_cube';
COMMENT ON FUNCTION cdc_query_cube IS 'The cells of a cube that are not empty, in display order';

CREATE FUNCTION cdc_cube_sql(
    cube text, axes text[], measures text[] DEFAULT NULL, slice jsonb DEFAULT NULL, as_is boolean DEFAULT false)
RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_cube_sql';
COMMENT ON FUNCTION cdc_cube_sql IS 'The query of cdc_query_cube as SQL, with a column for each axis and measure';

CREATE FUNCTION cdc_export_cube(cube text, format text DEFAULT 'mondrian')
RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_export_cube';
COMMENT ON FUNCTION cdc_export_cube IS 'A cube as a Mondrian 3 schema';

CREATE FUNCTION cdc.cube_structure_rows()
RETURNS TABLE (dimension text, hierarchy text, level int, column_name text, cube text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_cube_structure_rows';
COMMENT ON FUNCTION cdc.cube_structure_rows IS 'Internal: see cdc.cube_structure';

CREATE VIEW cdc.cube_structure AS SELECT * FROM cdc.cube_structure_rows();
COMMENT ON VIEW cdc.cube_structure IS 'The dimensions, hierarchies, levels and attributes that cubes can use';
COMMENT ON COLUMN cdc.cube_structure.dimension IS 'Its role in a fact';
COMMENT ON COLUMN cdc.cube_structure.hierarchy IS 'NULL for a column that is no level';
COMMENT ON COLUMN cdc.cube_structure.level IS 'From 1 at the top';
COMMENT ON COLUMN cdc.cube_structure.column_name IS 'The column of the dimension''s table';
COMMENT ON COLUMN cdc.cube_structure.cube IS 'The cube that has it; NULL for a dimension that is in none';

CREATE VIEW cdc.calculated_members WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS cube, f.dimension, f.member, f.formula, f.parent,
       coalesce(f.solve_order, f.ordinal) AS solve_order
FROM cdc.formulas f JOIN cdc.objects o USING (object_id)
WHERE cdc.may_read(object_id);
COMMENT ON VIEW cdc.calculated_members IS 'The calculated members of each cube';
COMMENT ON COLUMN cdc.calculated_members.cube IS 'The cube''s name';
COMMENT ON COLUMN cdc.calculated_members.dimension IS 'A role, a level or attribute, or measures';
COMMENT ON COLUMN cdc.calculated_members.member IS 'Its name, or the business key of the member that it overrides';
COMMENT ON COLUMN cdc.calculated_members.formula IS 'As it was declared';
COMMENT ON COLUMN cdc.calculated_members.parent IS 'The member that it is shown under';
COMMENT ON COLUMN cdc.calculated_members.solve_order IS 'Where two dimensions'' formulas meet, the higher is applied last';

CREATE VIEW cdc.cube_aggregates WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS cube, r.relation AS aggregate,
       ARRAY(SELECT a.attname::text FROM pg_catalog.pg_attribute a
             WHERE a.attrelid = r.relation AND a.attnum > 0 AND a.attnotnull
               AND a.atttypid <> 'smallint'::pg_catalog.regtype
             ORDER BY a.attnum) AS key_columns
FROM cdc.relations r JOIN cdc.objects o USING (object_id)
WHERE o.kind = 'cube' AND r.role IN ('table', 'aggregate') AND cdc.may_read(object_id);
COMMENT ON VIEW cdc.cube_aggregates IS 'The tables that hold the cells of each cube, its own among them';
COMMENT ON COLUMN cdc.cube_aggregates.cube IS 'The cube''s name';
COMMENT ON COLUMN cdc.cube_aggregates.aggregate IS 'The table';
COMMENT ON COLUMN cdc.cube_aggregates.key_columns IS 'The keys of the dimensions and attributes that it has';

GRANT SELECT ON cdc.cube_structure, cdc.calculated_members, cdc.cube_aggregates TO PUBLIC;

-- What the queries of cubes call.

CREATE FUNCTION cdc.sum_cells(cells numeric[]) RETURNS numeric
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_sum_cells';
COMMENT ON FUNCTION cdc.sum_cells IS 'The sum of the elements that are not NULL; NULL if all are';

CREATE FUNCTION cdc.sum_on_last_step(state internal, day bigint, value numeric) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_sum_on_last_step';
COMMENT ON FUNCTION cdc.sum_on_last_step IS 'Internal: see cdc.sum_on_last';

CREATE FUNCTION cdc.sum_on_last_result(state internal) RETURNS numeric
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_sum_on_last_result';
COMMENT ON FUNCTION cdc.sum_on_last_result IS 'Internal: see cdc.sum_on_last';

CREATE AGGREGATE cdc.sum_on_last(day bigint, value numeric) (
    SFUNC = cdc.sum_on_last_step, STYPE = internal, SSPACE = 64, FINALFUNC = cdc.sum_on_last_result, PARALLEL = SAFE);
COMMENT ON AGGREGATE cdc.sum_on_last(bigint, numeric) IS 'The sum of the values of the highest day';
