-- From here on, a server with assertions empties its caches wherever an invalidation could arrive, which exposes any
-- pointer that is kept into one. Each query then takes hundreds of times as long. Other servers go on as usual.
SELECT set_config(name, least(max_val::int, 1)::text, false) AS level FROM pg_settings WHERE name = 'debug_discard_caches' \gset
