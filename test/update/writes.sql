-- What the application writes once the new library is there. It adds seven changes to customer and sale.
SET ROLE keeper;
SET pg_cdc.actor = 'new library';
BEGIN;
UPDATE customer SET name = 'again' WHERE id IN (1, 6);
INSERT INTO customer (id, name, city, biography) VALUES (500, 'newcomer', 'Bern', large_value(500));
SAVEPOINT undone;
DELETE FROM customer;
ROLLBACK TO undone;
DELETE FROM customer WHERE id = 7;
COMMIT;

INSERT INTO sale_south (id, region, customer_id, account_id, day, amount) VALUES (500, 'south', 500, 2, '2024-06-01', 9);
CREATE TABLE sale_west PARTITION OF sale FOR VALUES IN ('west');
BEGIN;
INSERT INTO sale VALUES (501, 'west', 1, 3, '2024-02-01', 1, 1), (502, 'west', 2, 2, '2024-02-02', 2, 2);
PREPARE TRANSACTION 'west';
COMMIT PREPARED 'west';

SET ROLE tenant;
TRUNCATE tenant.note;
