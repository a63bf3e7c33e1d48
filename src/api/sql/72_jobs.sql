-- Workflows and jobs

CREATE FUNCTION cdc_create_workflow(name text, steps text[], replace boolean DEFAULT false) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_workflow';
COMMENT ON FUNCTION cdc_create_workflow IS 'Declares a list of steps that jobs and other workflows can use as one';

CREATE FUNCTION cdc_create_job(
    name          text,
    steps         text[],
    every         interval DEFAULT NULL,
    starting_at   timestamptz DEFAULT now(),
    variables     jsonb DEFAULT NULL,
    configuration text DEFAULT NULL,
    retries       int DEFAULT 0,
    timeout       interval DEFAULT NULL,
    trace         boolean DEFAULT false,
    time_zone     text DEFAULT 'UTC',
    cron          text DEFAULT NULL,
    on_failure    text DEFAULT NULL,
    replace       boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_job';
COMMENT ON FUNCTION cdc_create_job IS 'Declares a list of steps that can be run or scheduled';

CREATE FUNCTION cdc_create_configuration(
    name text, search_path text DEFAULT NULL, variables jsonb DEFAULT NULL, replace boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_configuration';
COMMENT ON FUNCTION cdc_create_configuration IS 'Names a search_path and variables for jobs to run under';

CREATE PROCEDURE cdc_run_job(
    name          text,
    variables     jsonb DEFAULT NULL,
    configuration text DEFAULT NULL,
    trace         boolean DEFAULT NULL,
    resume        boolean DEFAULT false)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_run_job';
COMMENT ON PROCEDURE cdc_run_job IS 'Runs a job now, committing each step, and raises the error that ends it';

CREATE FUNCTION cdc_start_job(
    name          text,
    variables     jsonb DEFAULT NULL,
    configuration text DEFAULT NULL,
    trace         boolean DEFAULT NULL,
    resume        boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_start_job';
COMMENT ON FUNCTION cdc_start_job IS 'Runs a job in the background once this transaction commits; returns the run''s id';

CREATE FUNCTION cdc_variable(name text) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'cdc_variable';
COMMENT ON FUNCTION cdc_variable IS 'The value of a variable of the running job, or else of the session';

CREATE FUNCTION cdc_set_variable(name text, value text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_set_variable';
COMMENT ON FUNCTION cdc_set_variable IS 'Sets a variable for the later steps of the running job, or else for the session';

