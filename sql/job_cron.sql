-- Jobs that are scheduled with cron expressions. The unit tests cover the syntax.
\i sql/include/jobs.sql
SET TimeZone = 'UTC';
SET DateStyle = ISO;
CREATE VIEW due AS SELECT name, next_run FROM cdc.schedules JOIN cdc.objects USING (object_id);
CREATE FUNCTION first_run(cron text, start timestamptz, zone text) RETURNS timestamptz LANGUAGE sql AS $$
    SELECT cdc_create_job('probe', '{sql: SELECT}', cron => cron, starting_at => start, time_zone => zone, replace => true);
    SELECT next_run FROM due WHERE name = 'probe' $$;

-- The first run is not before starting_at. Oslo's clocks change on 28 March and 31 October 2100, at 01:00 UTC.
SELECT about, first_run(cron, start::timestamptz, zone) FROM (VALUES
    ('at the start', '0 6 * * *', '2100-01-01 06:00', 'UTC'),
    ('just after it', '0 6 * * *', '2100-01-01 06:00:00.000001', 'UTC'),
    ('Monday in Kolkata', '0 6 * * mon', '2100-01-01', 'Asia/Kolkata'),
    ('a fixed offset', '@monthly', '2100-01-02', '-3'),
    ('skipped', '30 2 * * *', '2100-03-28', 'Europe/Oslo'),
    ('repeated, first', '30 2 * * *', '2100-10-31', 'Europe/Oslo'),
    ('repeated, second', '30 2 * * *', '2100-10-31 00:31', 'Europe/Oslo'),
    ('repeated, hourly', '30 * * * *', '2100-10-31 00:31', 'Europe/Oslo'),
    ('far away', '0 0 29 2 *', '100001-01-01', 'UTC')) cases (about, cron, start, zone);
SELECT first_run('@yearly', '294276-06-01', 'UTC');
SELECT cdc_drop('probe');

-- The session's time zone plays no part, and a start that has passed is no part of the definition.
SET TimeZone = 'Asia/Tokyo';
SELECT cdc_create_job('nightly', '{sql: SELECT}', cron => '30 4 * * *');
SELECT cdc_create_job('nightly', '{sql: SELECT}', cron => '30 4 * * *', starting_at => '2001-01-01');
SELECT cdc_create_job('nightly', '{sql: SELECT}', cron => '30 5 * * *');
SET TimeZone = 'UTC';
CREATE VIEW nightly AS SELECT next_run::time, next_run - now() BETWEEN '-1 minute' AND '1 day' AS soon FROM due;
TABLE nightly;
SELECT cdc_alter('nightly', 'time_zone', 'Asia/Tokyo');
TABLE nightly;
SELECT cdc_definition('nightly');
SELECT cdc_create_job('nightly', '{sql: SELECT}', cron => '15 1 * * *', replace => true);
TABLE nightly;
SELECT cdc_alter('nightly', 'starting_at', '2100-01-01');
SELECT state, detail FROM cdc.status;
SELECT cdc_definition('nightly');

-- What is refused, and how to switch between cron and every.
SELECT cdc_create_job('bad', '{sql: SELECT}', cron => '0 24 * * *');
SELECT cdc_create_job('bad', '{sql: SELECT}', cron => '0 0 30 2 *');
SELECT cdc_create_job('bad', '{sql: SELECT}', cron => '');
SELECT cdc_create_job('bad', '{sql: SELECT}', cron => '@daily', every => '1 day');
SELECT cdc_alter('nightly', 'cron', '@reboot');
SELECT cdc_alter('nightly', 'every', '1 hour');
SELECT cdc_alter('nightly', 'cron', NULL), cdc_alter('nightly', 'every', '1 hour');
TABLE due;
