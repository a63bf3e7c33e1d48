-- Models gain an imported past, keep their keys, and equal those that are declared afterwards.
\i sql/include/store.sql
\i sql/include/models.sql
\i sql/include/import.sql

CREATE TABLE city (id int PRIMARY KEY, name text);
CREATE TABLE customer (id int PRIMARY KEY, tier int, city_id int, note text);
CREATE TABLE sale (id int PRIMARY KEY, customer_id int, amount int, sold_at timestamptz);
INSERT INTO city VALUES (1, 'Oslo'), (2, 'Bergen'), (3, 'Moss');
INSERT INTO customer SELECT i, draw(2), 1 + draw(3), 'note' FROM generate_series(1, 20) i;
INSERT INTO sale SELECT i, 1 + draw(24), 1 + draw(9), date '2019-01-01' + draw(300) FROM generate_series(1, 60) i;

-- Up to six versions a key, with gaps, equal neighbours and open ends. The customers' notes were not kept.
CREATE TABLE customer_past AS
SELECT id, draw(2) AS tier, 1 + draw(3) AS city_id, date '2019-01-01' + 40 * step AS valid_from,
       CASE WHEN step < 5 THEN date '2019-01-01' + 40 * (step + 1) END AS valid_to
FROM generate_series(3, 24) id, generate_series(0, 5) step WHERE draw(5) > 0;
UPDATE customer_past p SET (tier, city_id) = (c.tier, c.city_id) FROM customer c WHERE c.id = p.id AND valid_to IS NULL AND c.id % 2 = 0;
CREATE VIEW city_past (id, name, valid_from, valid_to) AS VALUES
    (1, 'Kristiania', date '2019-02-01', date '2019-05-01'), (1, 'Oslo', '2019-05-01', NULL), (2, 'Bjorgvin', '2019-04-01', NULL);
CREATE VIEW sale_past AS SELECT *, sold_at AS valid_from, NULL::date AS valid_to FROM sale;
CREATE TABLE unit (id int PRIMARY KEY, parent_id int, size int, sized_on date);
INSERT INTO unit VALUES (1, NULL, 1, '2018-01-01'), (2, 1, 2, '2019-05-01'), (3, 2, 1, '2018-01-01');
CREATE VIEW unit_past (id, parent_id, size, sized_on, during) AS VALUES
    (1, NULL::int, 1, date '2018-01-01', daterange '[2019-01-01,)'), (2, NULL, 1, '2018-01-01', '[2019-01-01,2019-06-01)'),
    (2, 1, 2, '2019-05-01', '[2019-06-01,)'), (3, 2, 1, '2018-01-01', '[2019-02-01,)'), (4, 3, 1, '2018-01-01', '[2019-03-01,)');

CREATE PROCEDURE declare_models(s text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM cdc_create_dimension(s || '.dim_customer', 'customer', attributes => '{tier, city.name AS city}',
                                 lookups => '{city ON city.id = customer.city_id}');
    PERFORM cdc_create_dimension(s || '.dim_note', 'customer', attributes => ARRAY[$e$coalesce(note, 'none') AS note$e$, 'tier'],
                                 type3 => '{tier}');
    PERFORM cdc_create_hierarchy(s || '.tree', 'unit', 'id', 'parent_id'),
            cdc_create_dimension(s || '.dim_size', 'unit', attributes => '{size}', effective_time => 'sized_on');
    PERFORM cdc_create_fact(s || '.fact_sale', 'sale', ARRAY[s || '.dim_customer(customer_id)'], measures => '{amount}');
    PERFORM cdc_create_cube(s || '.sales', s || '.fact_sale');
    PERFORM cdc_create_hub(s || '.hub_customer', 'customer', key_style => 'sequence'), cdc_create_hub(s || '.hub_city', 'city');
    PERFORM cdc_create_link(s || '.link_home', 'customer', ARRAY[s || '.hub_customer(id)', s || '.hub_city(city_id)'],
                            driving_key => 'customer');
    PERFORM cdc_create_satellite(s || '.sat_customer', 'customer', s || '.hub_customer'),
            cdc_create_satellite(s || '.sat_city', 'city', s || '.hub_city');
    PERFORM cdc_create_pit(s || '.pit_city', s || '.hub_city', every => '1 year');
    PERFORM cdc_create_dimension(s || '.dim_vault', 'customer', attributes => '{c.name}',
                                 lookups => ARRAY[s || '.sat_city AS c ON c.id = customer.city_id']);
END $$;

-- The models' rows without their surrogate keys.
CREATE FUNCTION contents(s text) RETURNS TABLE (model text, content text) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        SELECT 'dimension', (id, tier, city, start_date, end_date, version, record_status)::text FROM %1$I.dim_customer
        UNION ALL SELECT 'note', (id, note, tier, previous_tier, start_date, end_date)::text FROM %1$I.dim_note
        UNION ALL SELECT 'on the vault', (id, name, start_date, end_date)::text FROM %1$I.dim_vault
        UNION ALL SELECT 'hierarchy', (id, level_1, level_2, is_leaf, start_date, end_date)::text FROM %1$I.tree
        UNION ALL SELECT 'business time', (id, size, start_date, end_date)::text FROM %1$I.dim_size
        UNION ALL SELECT 'fact', (f.id, event_time, d.id, d.start_date)::text
                  FROM %1$I.fact_sale f JOIN %1$I.dim_customer d USING (customer_key)
        UNION ALL SELECT 'cube', (labels, value)::text FROM cdc_query_cube('%1$I.sales', '{customer.tier}')
        UNION ALL SELECT 'hub', (id, load_date)::text FROM %1$I.hub_customer
        UNION ALL SELECT 'link', (id, city_key, l.load_date)::text
                  FROM %1$I.link_home l JOIN %1$I.hub_customer USING (customer_key)
        UNION ALL SELECT 'satellite', (id, s.load_date, hashdiff, is_deleted)::text
                  FROM %1$I.sat_customer s JOIN %1$I.hub_customer USING (customer_key)
        UNION ALL SELECT 'pit', p::text FROM %1$I.pit_city p$q$, s);
END $$;

CALL declare_models('early');
SELECT settled();
UPDATE customer SET tier = 1 - tier WHERE id % 3 = 0;
DELETE FROM customer WHERE id = 7;
SELECT settled();
UPDATE customer SET city_id = 1 + city_id % 3 WHERE id % 4 = 0;
CREATE TABLE old_members AS SELECT * FROM early.dim_customer WHERE record_status <> 'INFERRED';
CREATE TABLE old_hub AS TABLE early.hub_customer;

-- One model is paused meanwhile.
SELECT cdc_pause('early.dim_note');
SELECT cdc_import_history(name, (name || '_past')::regclass) > 0 AS imported FROM unnest('{customer, city, sale, unit}'::text[]) name;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT cdc_resume('early.dim_note');
SELECT settled();

-- The store has, on each day, what the import had.
SELECT count(*) FILTER (WHERE stored <> kept) AS different, count(*) AS days FROM generate_series(0, 300, 10) n,
    LATERAL (SELECT date '2019-01-01' + n) d (day),
    LATERAL (SELECT ARRAY(SELECT (id, tier, city_id)::text FROM ods.customer_as_of(day) ORDER BY id) AS stored,
                    ARRAY(SELECT (id, tier, city_id)::text FROM customer_past WHERE daterange(valid_from, valid_to) @> day
                          ORDER BY id) AS kept) s;

-- Each surrogate key stands for the version that it did, and some of those now begin earlier.
SELECT count(*) = count(d.id) AS all_kept, bool_or(d.start_date < o.start_date) AS some_earlier
FROM old_members o LEFT JOIN early.dim_customer d USING (customer_key, customer_durable_key, id, tier, city);
SELECT count(*) AS lost FROM old_hub o WHERE id IS NOT NULL
   AND NOT EXISTS (SELECT FROM early.hub_customer h WHERE (h.customer_key, h.id) = (o.customer_key, o.id));

CALL declare_models('late');
SELECT settled();
SELECT model, count(*) > 1 AS has_rows, bool_or(content ~ '2019-') AS reaches_back,
       count(*) FILTER (WHERE e.model IS NULL OR l.model IS NULL) AS different
FROM contents('early') e FULL JOIN contents('late') l USING (model, content) GROUP BY 1 ORDER BY 1;

-- A lookup's earliest versions, and the rows of its first load that follow none, have always been there.
SELECT c.city_id, d.city, v.name AS from_the_vault, min(day), max(day)
FROM generate_series(0, 200, 20) n, LATERAL (SELECT date '2019-01-01' + n) t (day), ods.customer_as_of(day) c
JOIN early.dim_customer d ON d.id = c.id JOIN early.dim_vault v ON v.id = c.id
WHERE day >= d.start_date AND day < d.end_date AND day >= v.start_date AND day < v.end_date GROUP BY 1, 2, 3 ORDER BY 1, 4;

-- A missing column is unknown, not NULL.
SELECT DISTINCT note FROM early.dim_note WHERE start_date < '2020-01-01';

-- Cleanup keeps an expired import until the models have read it, and they keep it afterwards.
CREATE TABLE brief (id int PRIMARY KEY, v int);
INSERT INTO brief VALUES (1, 3);
SELECT cdc_enable_table('brief', history_retention => '0'), cdc_create_dimension('dim_brief', 'brief');
SELECT settled();
CREATE VIEW brief_past (id, v, valid_from, valid_to) AS VALUES (1, 1, date '2019-01-01', date '2020-01-01'), (1, 2, '2020-01-01', NULL);
SELECT cdc_import_history('brief', 'brief_past');
SELECT cdc_cleanup();
SELECT settled();
SELECT cdc_cleanup();
SELECT cdc_rebuild('dim_brief'), cdc_import_history('brief', 'brief_past');
SELECT brief_key, v, version FROM dim_brief ORDER BY start_date;
SELECT settled();
