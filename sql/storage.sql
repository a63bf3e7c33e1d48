-- cdc.storage accounts for every byte of every object.
\i sql/include/store.sql
CREATE ROLE reader;
CREATE ROLE stranger;
CREATE ROLE watcher IN ROLE pg_monitor;
CREATE TABLE item (id int PRIMARY KEY, kind text, price int, manual text) PARTITION BY RANGE (id);
CREATE TABLE item_all PARTITION OF item DEFAULT;
CREATE TABLE bare (id int PRIMARY KEY);
SELECT cdc_enable_table('item', role_name => 'reader'), cdc_enable_table('bare', history => false);
INSERT INTO item SELECT i, 'kind ' || i % 3, i FROM generate_series(1, 500) i;
INSERT INTO item SELECT 0, 'large', 0, string_agg(md5(i::text), '') FROM generate_series(1, 2000) i;
SELECT cdc_create_dimension('dim', 'item', attributes => '{kind}'), cdc_create_hub('hub', 'item');
SELECT cdc_create_fact('fact', 'item', '{dim(id)}', '{price}'), cdc_create_cube('totals', 'fact');
SELECT count(*) FROM cdc_apply();
UPDATE item SET price = price + 1;
SELECT count(*) > 0 AS applied FROM cdc_apply();
CREATE INDEX ON ods_internal.item__prior (price);
VACUUM ods_internal.item__current;

SELECT name, kind, string_agg(part, ', ' ORDER BY part) AS parts FROM cdc.storage GROUP BY 1, 2 ORDER BY 1;

SELECT name, stored.bytes = tables.bytes AS adds_up
FROM (SELECT name, sum(bytes) AS bytes FROM cdc.storage GROUP BY 1) stored
FULL JOIN (SELECT name COLLATE "default", sum(pg_total_relation_size(relation)) AS bytes
           FROM cdc.objects JOIN cdc.relations USING (object_id) WHERE role NOT IN ('source', 'partition')
           GROUP BY 1) tables USING (name)
ORDER BY 1;

SELECT part, bytes > 0 AND bytes = pg_table_size('ods_internal.item__' || suffix) AS is_its_table
FROM cdc.storage JOIN (VALUES ('changes', 'changes'), ('current', 'current'), ('history', 'prior'),
                              ('large values', 'values_4')) tables (part, suffix) USING (part)
WHERE name = 'public_item' ORDER BY 1;

-- Neither it nor cdc_health locks anything of an object.
BEGIN;
SELECT count(*) > 0 AS has_rows FROM cdc.storage, cdc_health('0');
SELECT relation::regclass FROM pg_locks JOIN cdc.relations USING (relation) WHERE pid = pg_backend_pid();
COMMIT;

CREATE VIEW visible AS SELECT current_user, string_agg(DISTINCT name, ' ' ORDER BY name) FROM cdc.storage;
GRANT SELECT ON visible TO PUBLIC;
SET ROLE reader;
TABLE visible;
SET ROLE stranger;
TABLE visible;
SET ROLE watcher;
TABLE visible;
