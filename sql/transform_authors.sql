-- A transform's versions have the author of the transaction that caused them, whenever they were computed.
\i sql/include/store.sql
\i sql/include/models.sql
CREATE TABLE customer (id int PRIMARY KEY, city text);
INSERT INTO customer VALUES (1, 'Bergen');
SELECT cdc_create_transform('dw.early', 'SELECT city, count(*) FROM customer GROUP BY city');
SELECT settled();
SET pg_cdc.actor = 'ticket 1';
UPDATE customer SET city = 'Oslo';
SET pg_cdc.actor = 'ticket 2';
INSERT INTO customer VALUES (2, 'Oslo');
RESET pg_cdc.actor;
SELECT cdc_create_transform('dw.late', 'SELECT city, count(*) FROM customer GROUP BY city');
SELECT settled();
SELECT name, key, operation, login = session_user AS is_mine, actor
FROM unnest('{dw.early, dw.late}'::text[]) t (name), LATERAL (
    SELECT key, operation, login, actor FROM cdc_audit_log(t.name) WHERE actor IS NOT NULL) l
ORDER BY name, actor, key::text;
SELECT cdc_rebuild('dw.late');
