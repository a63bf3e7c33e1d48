-- Types 0, 1, 3 and 6, lookups, soft deletes, business time and adoption.
\i sql/include/store.sql
\i sql/include/models.sql

CREATE TABLE person (id int PRIMARY KEY, born text, email text, tier text, region text, name text);
INSERT INTO person VALUES (1, 'b1', 'e1', 't1', 'r1', 'Ann');
SELECT cdc_create_dimension('dw.dim_person', 'person', type0 => '{born}', type1 => '{email}', type3 => '{tier}', type6 => '{region}');
SELECT settled();
UPDATE person SET born = 'b2', email = 'e2', tier = 't2';
SELECT settled();
UPDATE person SET region = 'r2';
UPDATE person SET name = 'Anne', tier = 't3', email = 'e3';
SELECT settled();
SELECT born, email, tier, previous_tier, region, current_region, name, version, record_status FROM dw.dim_person ORDER BY version;
SELECT refusal($$SELECT cdc_create_dimension('dw.dim_bad', 'person', type1 => '{id}')$$);
SELECT refusal($$SELECT cdc_create_dimension('dw.dim_bad', 'person', type1 => '{email}', type3 => '{email}')$$);
SELECT refusal($$SELECT cdc_create_dimension('dw.dim_bad', 'person', on_delete => 'keep')$$);

-- Renaming a city versions its customers, at that commit's time. The lookups were enabled after the source.
CREATE TABLE city (city_id int PRIMARY KEY, city text, code text UNIQUE);
CREATE TABLE address (address_id int PRIMARY KEY, city_id int, street text);
CREATE TABLE customer (id int PRIMARY KEY, address_id int);
INSERT INTO city VALUES (1, 'Bombay', 'BOM'), (2, 'Oslo', 'OSL');
INSERT INTO address VALUES (10, 1, 'a'), (20, 2, 'b');
INSERT INTO customer VALUES (1, 10), (2, 10), (3, 20), (4, NULL), (5, 30);
SELECT cdc_enable_table('customer');
SELECT cdc_create_dimension('dw.dim_customer', 'customer', attributes => ARRAY['c.city AS city', 'street'],
    lookups => ARRAY['address ON address.address_id = customer.address_id', 'city AS c ON c.city_id = address.city_id']);
SELECT settled();
UPDATE city SET city = 'Mumbai' WHERE city_id = 1;
SELECT changes FROM cdc_apply() WHERE kind = 'dimension';
ALTER TABLE city RENAME city TO town;
ALTER TABLE address RENAME city_id TO town_id;
INSERT INTO address VALUES (30, 2, 'c');
DELETE FROM city WHERE city_id = 2;
SELECT settled();
SELECT id, city, street, version FROM dw.dim_customer ORDER BY id, version;
SELECT count(*) FROM dw.dim_customer d JOIN ods.city_history c ON c.town = 'Mumbai' AND d.start_date = c.hdr__from_timestamp;
SELECT refusal(format($$SELECT cdc_create_dimension('dw.dim_bad', 'customer', lookups => ARRAY[%L])$$, lookup))
FROM unnest(ARRAY['address', 'nowhere ON true', 'address ON address.town_id = id', 'address ON address.address_id > id',
                  'address ON address.nope = id', 'customer ON customer.id = 1', 'city ON city_id = id AND random() < 1']) lookup;

-- A lookup by another unique key, through an expression.
CREATE TABLE flight (id int PRIMARY KEY, code text);
INSERT INTO flight VALUES (1, 'bom');
SELECT cdc_create_dimension('dw.dim_flight', 'flight', attributes => '{town}', lookups => '{city ON city.code = upper(flight.code)}');
SELECT settled();
UPDATE city SET town = 'Mumbai City';
SELECT settled();
SELECT id, town, version FROM dw.dim_flight ORDER BY version;

-- Soft deletes, ignored deletes, and another open end.
CREATE TABLE item (id int PRIMARY KEY, name text, gone boolean);
INSERT INTO item VALUES (1, 'a', false), (2, 'b', false);
SELECT cdc_create_dimension('dw.dim_soft', 'item', attributes => '{name}', delete_when => 'gone', open_end => NULL);
SELECT cdc_create_dimension('dw.dim_kept', 'item', attributes => '{name}', on_delete => 'ignore', open_end => '9999-12-31');
UPDATE item SET gone = true WHERE id = 1;
DELETE FROM item WHERE id = 2;
UPDATE item SET gone = false WHERE id = 1;
SELECT settled();
SELECT id, version, record_status, end_date IS NULL AS open FROM dw.dim_soft ORDER BY id, version;
SELECT id, version, record_status, end_date FROM dw.dim_kept ORDER BY id, version;

-- Business days arrive as 1, 3, 2. For one instant the last committed wins, and a row can be a delete.
CREATE TABLE landed (n int PRIMARY KEY, sku text, day date, price int, op text DEFAULT 'U');
SELECT cdc_create_dimension('dw.dim_price', 'landed', '{sku}', '{price}', effective_time => 'day', delete_when => $$op = 'D'$$,
                            time_zone => 'Europe/Oslo');
CREATE VIEW prices AS SELECT price_key, price_durable_key, price, start_date, end_date, version, record_status FROM dw.dim_price ORDER BY start_date;
INSERT INTO landed VALUES (1, 'tea', '2020-01-01', 10), (2, 'tea', '2020-01-03', 30);
SELECT settled();
INSERT INTO landed VALUES (9, 'tea', '2020-01-02', 19);
INSERT INTO landed VALUES (3, 'tea', '2020-01-02', 20, 'U'), (4, 'tea', '2020-01-05', NULL, 'D');
SELECT settled();
TABLE prices;
DELETE FROM landed WHERE n IN (3, 4);
SELECT settled();
TABLE prices;
INSERT INTO landed VALUES (5, 'tea', NULL, 1);
SELECT refusal($$SELECT cdc_apply('dw.dim_price')$$);
DELETE FROM landed WHERE n = 5;

-- A row that is updated in place gives an event with each version.
CREATE TABLE rate (id int PRIMARY KEY, rate int, since timestamptz);
SELECT cdc_create_dimension('dw.dim_rate', 'rate', attributes => '{rate}', effective_time => 'since');
INSERT INTO rate VALUES (1, 3, '2020-01-03');
UPDATE rate SET rate = 1, since = '2020-01-01';
DELETE FROM rate;
SELECT settled();
SELECT rate, start_date, record_status FROM dw.dim_rate ORDER BY version;

-- Adoption: 1 is unchanged, 2 differs, 3 is gone from the source, 4 is new, and 5 was closed and is back.
CREATE TABLE Customers (CustomerID int PRIMARY KEY, CustomerName text, CustomerStatus text, Phone text);
INSERT INTO Customers VALUES (1, 'Ann', 'Gold'), (2, 'Bo', 'Gold'), (4, 'Di', 'New'), (5, 'Ed', 'Back');
CREATE TABLE Dim_Customers (CustomerID int NOT NULL, CustomerName varchar(9), CustomerStatus varchar(9), StartDate timestamp,
                            EndDate timestamp, RecordStatus char(8), Note text NOT NULL DEFAULT 'new');
INSERT INTO Dim_Customers VALUES (1, 'Ann', 'New', '2019-01-01', '2020-01-01', 'UPDATED', 'old'), (1, 'Ann', 'Gold', '2020-01-01', '9999-12-31', 'OK', 'old'),
    (2, 'Bo', 'New', '2020-01-01', NULL, 'OK', 'old'), (3, 'Cy', 'New', '2020-01-01', NULL, 'OK', 'old'),
    (5, 'Ed', 'New', '2019-01-01', '2020-01-01', 'DELETED', 'old'), (3, 'Cy', 'Twice', '2021-01-01', NULL, 'OK', 'old');
SELECT refusal($$SELECT cdc_create_dimension('Dim_Customers', 'Customers')$$);
DELETE FROM Dim_Customers WHERE CustomerStatus = 'Twice';
SELECT cdc_create_dimension('Dim_Customers', 'Customers', column_names => '{"start_date": "StartDate"}', open_end => NULL);
SELECT cdc_create_dimension('Dim_Customers', 'Customers', column_names => '{"start_date": "StartDate"}', open_end => NULL);
SELECT settled();
UPDATE Customers SET CustomerStatus = 'Lost', Phone = '1' WHERE CustomerID = 1;
UPDATE Customers SET Phone = '2' WHERE CustomerID = 2;
SELECT settled(), cdc_rebuild('Dim_Customers');
SELECT CustomerID, CustomerStatus, CASE WHEN StartDate < '2022-01-01' THEN StartDate::date::text ELSE 'now' END AS start,
       EndDate IS NULL AS open, RecordStatus, Note
FROM Dim_Customers ORDER BY CustomerID, StartDate;
SELECT count(*), count(DISTINCT customers_key) FROM Dim_Customers_current;
UPDATE Customers SET CustomerName = 'far too long' WHERE CustomerID = 4;
SELECT refusal($$SELECT cdc_apply('Dim_Customers')$$);
DELETE FROM Customers WHERE CustomerID = 4;

-- A lookup compares as its condition does, there and back.
CREATE EXTENSION citext;
CREATE TABLE airport (code citext PRIMARY KEY, name text);
INSERT INTO airport VALUES ('BOM', 'Sahar');
SELECT cdc_create_dimension('dw.dim_leg', 'flight', attributes => '{name}', lookups => '{airport ON airport.code = flight.code::citext}');
SELECT settled();
UPDATE airport SET name = 'Shivaji';
SELECT settled();
SELECT name FROM dw.dim_leg ORDER BY version;

-- Only open_end itself marks an adopted row as open, and a later end doesn't.
CREATE TABLE lease (id int PRIMARY KEY, rent int);
INSERT INTO lease VALUES (1, 10);
CREATE TABLE dim_lease (id int, rent int, start_date timestamptz, end_date timestamptz);
INSERT INTO dim_lease VALUES (1, 10, '2020-01-01', '2100-01-01'), (2, 20, '2020-01-01', '2200-01-01');
SELECT cdc_create_dimension('dim_lease', 'lease', open_end => '2100-01-01');
SELECT settled();
SELECT id, rent FROM dim_lease_current;
