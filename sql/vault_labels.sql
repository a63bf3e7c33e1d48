-- The filters of the models on the vault follow a renamed label.
\i sql/include/store.sql
CREATE TYPE size AS ENUM ('s', 'l');
CREATE TABLE box (n int PRIMARY KEY, size size, price int);
INSERT INTO box VALUES (1, 's', 5), (2, 'l', 6);
SELECT cdc_create_hub('dv.hub_size', 'box', '{size}'), cdc_create_hub('dv.hub_box', 'box'),
       cdc_create_satellite('dv.sat_size', 'box', 'dv.hub_size', '{price}'),
       cdc_create_link('dv.link_sizing', 'box', '{dv.hub_size(size), dv.hub_box(n)}'),
       cdc_create_satellite('dv.sat_sizing', 'box', 'dv.link_sizing', '{price}');
SELECT cdc_create_pit('dv.pit_size', 'dv.hub_size', filter => $$size = 's'$$),
       cdc_create_pit('dv.pit_sizing', 'dv.link_sizing', filter => $$size_size = 's'$$),
       cdc_create_bridge('dv.bridge_sizing', '{dv.hub_size, dv.link_sizing, dv.hub_box}', filter => $$size = 's'$$),
       cdc_create_dimension('dv.dim_sized', 'dv.sat_sizing', attributes => '{price}', filter => $$size_size = 's'$$);
SELECT count(*) > 0 AS applied FROM cdc_apply();
ALTER TYPE size RENAME VALUE 's' TO 'small';
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT name, state, substring(cdc_definition(name) FROM 'filter => (.*?),') AS filter
FROM cdc.status WHERE name ~ '(pit|bridge|dim)_siz' ORDER BY name;
