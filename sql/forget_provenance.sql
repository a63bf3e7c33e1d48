-- cdc_forget by a model's provenance.
\i sql/include/erase.sql

-- A kept fact with a milestone loses what it has from a looked-up row, and from the row that this one led to.
CREATE TABLE city (id int PRIMARY KEY, name text);
CREATE TABLE buyer (id int PRIMARY KEY, name text, city_id int);
CREATE TABLE sale (id int PRIMARY KEY, buyer_id int, status text, day date);
INSERT INTO city VALUES (1, 'Ghent');
INSERT INTO buyer VALUES (1, 'SECRET', 1), (2, 'Bjorn', 1);
INSERT INTO sale VALUES (1, 1, 'paid', '2025-01-01'), (2, 2, 'paid', '2025-01-01');
SELECT cdc_create_date_dimension('dw.dim_date', '2025-01-01', '2025-01-01'),
       cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_date(day)}', on_delete => 'ignore',
           attributes => ARRAY['status', 'upper(b.name) AS buyer', 'city.name AS city'],
           lookups => ARRAY['buyer AS b ON b.id = sale.buyer_id', 'city ON city.id = b.city_id'],
           milestones => ARRAY[$$status = 'paid' AS paid_at$$]);
SELECT cdc_alter('sale', 'history_retention', '1 day');
SELECT settled();
DELETE FROM sale;
DELETE FROM buyer WHERE id = 1;
SELECT settled();
SELECT expire_history();
SELECT cdc_forget('buyer', '{1}') AS rows;
SELECT id, status, buyer, city, paid_at IS NOT NULL AS was_paid FROM dw.fact_sale ORDER BY id;
SELECT found('SECRET'), settled();

-- A hub keeps a key that another source holds, but no longer says that the row with the erased value once had it.
CREATE TABLE login (id int PRIMARY KEY, email text);
CREATE TABLE letter (id int PRIMARY KEY, email text);
INSERT INTO login VALUES (1, 'shared');
SELECT cdc_create_hub('dv.hub_email', 'login', '{email}');
SELECT cdc_add_source('dv.hub_email', 'letter', business_key => '{email}');
SELECT cdc_alter('login', 'history_retention', '1 day');
SELECT settled();
INSERT INTO letter VALUES (7, 'shared');
UPDATE login SET email = 'own';
SELECT settled();
SELECT expire_history();
SELECT cdc_forget('login', '{1}', '{email}') AS rows;
SELECT email, login_id, letter_id
FROM ods_internal.dv_hub_email__provenance p (email_key, valid_from, valid_to, number, login_id, letter_id)
JOIN dv.hub_email USING (email_key) ORDER BY 1, 2;
SELECT settled();
