CREATE FUNCTION cdc_create_hub(
    name                 text,
    source               regclass,
    business_key         text[] DEFAULT NULL,
    key_style            text DEFAULT 'hash',
    hash_profile         text DEFAULT 'native',
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    column_names         jsonb DEFAULT NULL,
    replace              boolean DEFAULT false,
    allow_publication    boolean DEFAULT false,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_hub';
COMMENT ON FUNCTION cdc_create_hub IS 'Declares a hub: every business key that its sources have held';

CREATE FUNCTION cdc_create_link(
    name                 text,
    source               regclass,
    hubs                 text[],
    dependent_keys       text[] DEFAULT NULL,
    driving_key          text DEFAULT NULL,
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    column_names         jsonb DEFAULT NULL,
    replace              boolean DEFAULT false,
    allow_publication    boolean DEFAULT false,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_link';
COMMENT ON FUNCTION cdc_create_link IS 'Declares a link: every combination of hub keys that its sources have held';

CREATE FUNCTION cdc_add_source(
    name                 text,
    source               regclass,
    business_key         text[] DEFAULT NULL,
    hubs                 text[] DEFAULT NULL,
    dependent_keys       text[] DEFAULT NULL,
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_add_source';
COMMENT ON FUNCTION cdc_add_source IS 'Feeds a hub or a link from one more table';

CREATE FUNCTION cdc_create_satellite(
    name                 text,
    source               regclass,
    parent               text,
    attributes           text[] DEFAULT NULL,
    historized           boolean DEFAULT true,
    multi_active_key     text[] DEFAULT NULL,
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    column_names         jsonb DEFAULT NULL,
    replace              boolean DEFAULT false,
    allow_publication    boolean DEFAULT false,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC',
    unhashed_attributes  text[] DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_satellite';
COMMENT ON FUNCTION cdc_create_satellite IS 'Declares a satellite: a row for each change to the attributes of a hub or link';

CREATE FUNCTION cdc_create_pit(
    name              text,
    parent            text,
    satellites        text[] DEFAULT NULL,
    every             interval DEFAULT '1 day',
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_pit';
COMMENT ON FUNCTION cdc_create_pit IS 'Declares a point-in-time table: the rows of satellites that held at regular dates';

CREATE FUNCTION cdc_create_bridge(
    name              text,
    path              text[],
    every             interval DEFAULT '1 day',
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_bridge';
COMMENT ON FUNCTION cdc_create_bridge IS 'Declares a bridge table: the keys along hub, link, hub and so on at regular dates';

CREATE FUNCTION cdc_generate_vault(
    source_schema     text,
    target_schema     text,
    dry_run           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS SETOF text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_generate_vault';
COMMENT ON FUNCTION cdc_generate_vault IS 'Declares hubs, links and satellites for a schema, from its keys; returns the calls';

CREATE FUNCTION cdc_hash_key(parts text[], profile text DEFAULT 'native')
RETURNS bytea LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_hash_key';
COMMENT ON FUNCTION cdc_hash_key IS 'The key that a hub or link has for these parts';

CREATE FUNCTION cdc_hashdiff(parts text[], profile text DEFAULT 'native')
RETURNS bytea LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_hashdiff';
COMMENT ON FUNCTION cdc_hashdiff IS 'The hashdiff that a satellite has for these attributes';

CREATE FUNCTION cdc.hash_key(parts text[], profile text)
RETURNS bytea LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_hash_key';
COMMENT ON FUNCTION cdc.hash_key IS 'Internal: cdc_hash_key, whichever schema the extension is in';

