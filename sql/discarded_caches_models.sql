-- The engine of the models, while the server's caches are emptied all the time.
CREATE TABLE shop (id int PRIMARY KEY, city text);
INSERT INTO shop VALUES (1, 'Oslo');
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{upper(city) AS city}');
SELECT count(*) > 0 AS applied FROM cdc_apply();
UPDATE shop SET city = 'Lima';
SELECT name, changes FROM cdc_apply('shop');
\i sql/include/discard_caches.sql
SELECT name, changes FROM cdc_apply('dw.dim_shop');
RESET debug_discard_caches;
SELECT id, city, version FROM dw.dim_shop ORDER BY version;
SELECT * FROM cdc_verify('dw.dim_shop');
