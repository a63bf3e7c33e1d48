-- Each way of capturing a change, the live view and apply, while the server's caches are emptied all the time.
CREATE TABLE item (id int PRIMARY KEY, stock int, manual text) PARTITION BY RANGE (id);
ALTER TABLE item ALTER manual SET STORAGE external;
CREATE TABLE item_low PARTITION OF item FOR VALUES FROM (0) TO (100);
INSERT INTO item VALUES (1, 0, repeat('x', 3000)), (2, 0, 'short');
SELECT cdc_enable_table('item');
\i sql/include/discard_caches.sql
INSERT INTO item SELECT i, 1 FROM generate_series(11, 30) i;
UPDATE item_low SET stock = 5 WHERE id = 1;
DELETE FROM item WHERE id = 2 RETURNING id;
SELECT count(*), sum(stock), sum(length(manual)) FROM ods.item_live;
SELECT name, changes FROM cdc_apply('item');
ALTER TABLE item ADD COLUMN price int DEFAULT 3;
RESET debug_discard_caches;
SELECT count(*), sum(stock), sum(length(manual)), sum(price) FROM ods.item_current;
SELECT * FROM cdc_verify('item');
