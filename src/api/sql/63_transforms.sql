CREATE FUNCTION cdc_create_transform(
    name              text,
    query             text,
    key_columns       text[] DEFAULT NULL,
    every             interval DEFAULT NULL,
    time_zone         text DEFAULT 'UTC',
    history           boolean DEFAULT true,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_transform';
COMMENT ON FUNCTION cdc_create_transform IS 'Declares a table that is kept equal to a query, with the history of its result';

CREATE FUNCTION cdc_create_check(
    name              text,
    query             text,
    key_columns       text[] DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_check';
COMMENT ON FUNCTION cdc_create_check IS 'Declares a transform whose rows are violations, which cdc.status and cdc_health report';

CREATE FUNCTION cdc_explain(name text)
RETURNS SETOF text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_explain';
COMMENT ON FUNCTION cdc_explain IS 'Says how each part of a transform is kept, and what makes a change expensive';

