CREATE FUNCTION cdc_create_dimension(
    name              text,
    source            regclass,
    business_key      text[] DEFAULT NULL,
    attributes        text[] DEFAULT NULL,
    type0             text[] DEFAULT NULL,
    type1             text[] DEFAULT NULL,
    type3             text[] DEFAULT NULL,
    type6             text[] DEFAULT NULL,
    lookups           text[] DEFAULT NULL,
    effective_time    text DEFAULT NULL,
    delete_when       text DEFAULT NULL,
    on_delete         text DEFAULT 'close',
    open_end          timestamptz DEFAULT 'infinity',
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    label             text DEFAULT NULL,
    open_start        timestamptz DEFAULT '-infinity',
    unknown           jsonb DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_dimension';
COMMENT ON FUNCTION cdc_create_dimension IS 'Declares a dimension that is kept from the history of a table';

CREATE FUNCTION cdc_create_date_dimension(
    name              text,
    first_day         date,
    last_day          date,
    fiscal_year_start int DEFAULT 1,
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    contiguous        boolean DEFAULT false,
    unknown           jsonb DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_date_dimension';
COMMENT ON FUNCTION cdc_create_date_dimension IS 'Declares a dimension with a row for each day';

CREATE FUNCTION cdc_create_hierarchy(
    name              text,
    source            regclass,
    member            text,
    parent            text,
    hierarchy         text DEFAULT NULL,
    sort_order        text DEFAULT NULL,
    label             text DEFAULT NULL,
    operator          text DEFAULT NULL,
    attributes        text[] DEFAULT NULL,
    lookups           text[] DEFAULT NULL,
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    open_start        timestamptz DEFAULT '-infinity',
    unknown           jsonb DEFAULT NULL,
    open_end          timestamptz DEFAULT 'infinity')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_hierarchy';
COMMENT ON FUNCTION cdc_create_hierarchy IS 'Declares a type 2 dimension that flattens a parent-child table';

CREATE FUNCTION cdc_add_levels(
    dimension text,
    hierarchy text,
    levels    text[])
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_add_levels';
COMMENT ON FUNCTION cdc_add_levels IS 'Declares a hierarchy over the attributes of a dimension, from the top level down';

CREATE FUNCTION cdc_create_fact(
    name              text,
    source            regclass,
    dimensions        text[],
    measures          text[] DEFAULT NULL,
    attributes        text[] DEFAULT NULL,
    event_time        text DEFAULT NULL,
    aggregate         boolean DEFAULT false,
    lookups           text[] DEFAULT NULL,
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    on_delete         text DEFAULT 'close',
    delete_when       text DEFAULT NULL,
    keep_after        interval DEFAULT NULL,
    every             interval DEFAULT NULL,
    milestones        text[] DEFAULT NULL,
    foreign_keys      boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_fact';
COMMENT ON FUNCTION cdc_create_fact IS 'Declares a fact table whose rows have the keys of the dimension versions valid at their time';

