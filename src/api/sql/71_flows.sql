-- Files and flows

CREATE FUNCTION cdc_create_file_format(
    name            text,
    columns         text,
    delimiter       text DEFAULT ',',
    header          boolean DEFAULT true,
    skip_rows       int DEFAULT 0,
    encoding        text DEFAULT 'UTF8',
    quote           text DEFAULT '"',
    null_string     text DEFAULT '',
    date_format     text DEFAULT NULL,
    decimal_mark    text DEFAULT '.',
    escape_formulas boolean DEFAULT true,
    replace         boolean DEFAULT false,
    thousands_mark  text DEFAULT NULL,
    skip_footer     int DEFAULT NULL,
    escape          text DEFAULT NULL,
    date_formats    jsonb DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_file_format';
COMMENT ON FUNCTION cdc_create_file_format IS 'Describes a kind of delimited file, and makes cdc.read_<name>(path) to read it';

CREATE FUNCTION cdc_create_flow(
    name               text,
    query              text,
    target             text DEFAULT NULL,
    target_file        text DEFAULT NULL,
    file_format        text DEFAULT NULL,
    mode               text DEFAULT NULL,
    max_deleted        float DEFAULT 0.5,
    key_columns        text[] DEFAULT NULL,
    update_key_columns boolean DEFAULT false,
    match_columns      text DEFAULT 'name',
    ignore_value       text DEFAULT NULL,
    on_error           text DEFAULT 'fail',
    max_errors         int DEFAULT NULL,
    allow_publication  boolean DEFAULT NULL,
    replace            boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_flow';
COMMENT ON FUNCTION cdc_create_flow IS 'Declares a step that moves the result of a query into a table or a file';

CREATE FUNCTION cdc_import_table(target regclass) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_import_table';
COMMENT ON FUNCTION cdc_import_table IS 'Makes a table that a flow created an ordinary one, which no longer follows the query';

CREATE FUNCTION cdc.file_rows(sample anyelement, path text) RETURNS SETOF anyelement
LANGUAGE c STABLE ROWS 10000 AS 'MODULE_PATHNAME', 'cdc_file_rows';
COMMENT ON FUNCTION cdc.file_rows IS 'Internal: reads a file for cdc.read_<format>';

CREATE FUNCTION cdc.staged_rows() RETURNS SETOF record
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_staged_rows';
COMMENT ON FUNCTION cdc.staged_rows IS 'Internal: hands the rows of a flow to COPY';

