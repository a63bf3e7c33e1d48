-- A vault from staged rows, which come in any order and are purged at will, is the same at any pace.
\i sql/include/paces.sql
CREATE TABLE stage (n int PRIMARY KEY, customer int, shop int, clerk int, name text, note int, loaded date, file text);
CREATE TABLE customer (id int PRIMARY KEY, vip boolean);
INSERT INTO stage VALUES (1, 1, 1, 1, 'a', 1, day(-9), 'f1'), (2, 1, 2, 1, 'a', 2, day(-3), NULL);
INSERT INTO customer VALUES (1, false), (5, true);

CREATE FUNCTION declare(pace text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE replace($q$
        SELECT cdc_create_hub('@.hub_customer', 'customer');
        SELECT cdc_add_source('@.hub_customer', 'stage', '{customer}', load_date => 'loaded');
        SELECT cdc_create_hub('@.hub_shop', 'stage', '{shop}', key_style => 'sequence', load_date => 'loaded');
        SELECT cdc_create_hub('@.hub_clerk', 'stage', '{clerk}', load_date => 'loaded', record_source_column => 'file');
        SELECT cdc_create_link('@.link_served', 'stage', '{@.hub_customer(customer), @.hub_shop(shop), @.hub_clerk(clerk)}',
                               driving_key => 'shop, customer', load_date => 'loaded');
        SELECT cdc_create_satellite('@.sat_name', 'stage', '@.hub_customer', '{name}', unhashed_attributes => '{note}',
                                    record_source_column => 'file', record_source => 'none');
        SELECT cdc_create_satellite('@.sat_last', 'stage', '@.hub_customer', '{name}', historized => false);
        SELECT cdc_create_satellite('@.sat_visit', 'stage', '@.hub_customer', '{name}', multi_active_key => '{shop}');
        SELECT cdc_create_dimension('@.dim_customer', '@.sat_name', attributes => '{name}')$q$, '@', pace);
END $$;

CREATE FUNCTION mend() RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION change_a_row() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    k int = 1 + draw(12);
BEGIN
    CASE draw(12)
    WHEN 0 THEN DELETE FROM stage WHERE n = k;
    WHEN 1 THEN IF k < 4 THEN TRUNCATE stage; END IF;
    WHEN 2 THEN UPDATE stage SET name = one_of('{a, b}') WHERE n = k;
    WHEN 3 THEN UPDATE stage SET loaded = day(-1 - draw(19)) WHERE n = k;
    WHEN 4 THEN INSERT INTO customer VALUES (k, false) ON CONFLICT DO NOTHING;
    WHEN 5 THEN DELETE FROM customer WHERE id = k;
    ELSE INSERT INTO stage VALUES (k, 1 + draw(4), 1 + draw(2), 1 + draw(3), one_of('{a, a, b}'), draw(9),
                                   day(-1 - draw(19)), one_of('{f1, f2, NULL}')) ON CONFLICT DO NOTHING;
    END CASE;
END $$;

-- Each version that a staged row has had, with the step that committed it.
SET check_function_bodies = off;
CREATE FUNCTION versions(OUT came int, OUT n int, OUT customer int, OUT shop int, OUT clerk int, OUT name text, OUT note int,
                         OUT loaded int, OUT file text) RETURNS SETOF record LANGUAGE sql AS $$
    SELECT step, n, customer, shop, clerk, name, note, loaded - day(0), file
    FROM (TABLE was.stage EXCEPT SELECT step + 1, n, customer, shop, clerk, name, note, loaded, file FROM was.stage) s $$;
CREATE VIEW loads AS SELECT DISTINCT ON (customer, loaded) * FROM versions() ORDER BY customer, loaded, came DESC, n DESC;
CREATE FUNCTION day_of(timestamptz) RETURNS int LANGUAGE sql RETURN timezone('UTC', nullif($1, 'infinity'))::date - day(0);

INSERT INTO cases VALUES
('hub_customer',
 $$SELECT id, day_of(load_date), day_of(valid_from), day_of(valid_to) FROM %1$I.hub_customer_history WHERE load_date < day(0)$$,
 'SELECT customer, min(loaded), min(loaded), NULL FROM versions() GROUP BY 1'),
('hub_clerk',
 $$SELECT clerk, day_of(load_date), record_source FROM %1$I.hub_clerk_current$$,
 $$SELECT DISTINCT ON (1) clerk, loaded, coalesce(file, 'public.stage') FROM versions() ORDER BY 1, 2, came, 3$$),
('link_served',
 $$SELECT (id, shop), clerk, day_of(valid_from), day_of(valid_to)
   FROM %1$I.link_served_history JOIN %1$I.hub_customer USING (customer_key) JOIN %1$I.hub_shop USING (shop_key)
        JOIN %1$I.hub_clerk USING (clerk_key)$$,
 $$SELECT key, state, step, until FROM versions_of_events($q$
       SELECT DISTINCT ON (1, 2) (customer, shop), loaded, clerk FROM versions()
       ORDER BY 1, 2, came DESC, cdc_hash_key(ARRAY[customer, shop, clerk]::text[]) DESC$q$)$$),
('sat_name',
 $$SELECT id, name, note, s.record_source, day_of(valid_from), day_of(valid_to)
   FROM %1$I.sat_name_history s JOIN %1$I.hub_customer USING (customer_key) WHERE hashdiff = cdc_hashdiff(ARRAY[name])$$,
 $$SELECT key, state, note, coalesce(file, 'none'), step, until
   FROM versions_of_events('SELECT customer, loaded, name FROM loads') JOIN loads ON (customer, loaded) = (key::int, step)$$),
('sat_last',
 $$SELECT id, name, day_of(s.load_date) FROM %1$I.sat_last_current s JOIN %1$I.hub_customer USING (customer_key)$$,
 'SELECT DISTINCT ON (1) customer, name, loaded FROM loads ORDER BY 1, 3 DESC'),
('sat_visit',
 $$SELECT (id, shop), name, day_of(valid_from), day_of(valid_to) FROM %1$I.sat_visit_history JOIN %1$I.hub_customer USING (customer_key)$$,
 $$SELECT key, state, step, until FROM versions_of_events(
       'SELECT DISTINCT ON (1, 2) (customer, shop), loaded, name FROM versions() ORDER BY 1, 2, came DESC, n DESC')$$),
('dim_customer',
 $$SELECT id, name, day_of(start_date), day_of(end_date), version, record_status FROM %1$I.dim_customer WHERE start_date > '-infinity'$$,
 $$SELECT * FROM versions_of_events('SELECT customer, loaded, name FROM loads')$$);
\i sql/include/paces_run.sql
