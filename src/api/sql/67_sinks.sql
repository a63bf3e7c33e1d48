-- Sinks.

CREATE FUNCTION cdc_create_sink(
    name text,
    server text,
    sources text[],
    target_schema text DEFAULT 'public',
    origin text DEFAULT pg_catalog.current_database(),
    distribute_by jsonb DEFAULT NULL,
    replace boolean DEFAULT false
) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_sink';
COMMENT ON FUNCTION cdc_create_sink IS 'Keeps copies of stores and models in another database, which needs no pg_cdc';
