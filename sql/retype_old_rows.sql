-- Rows that are older than the retained history follow a second change of type, and a hub's are split by none.
\i sql/include/store.sql
\i sql/include/models.sql

-- A column that has become text for a misfit goes on being converted
CREATE TABLE gauge (id int PRIMARY KEY, value text);
INSERT INTO gauge VALUES (1, 'n/a');
SELECT cdc_create_dimension('dw.dim_gauge', 'gauge');
UPDATE gauge SET value = '5';
UPDATE gauge SET value = '6';
SELECT settled();
SELECT expire_history();
ALTER TABLE gauge ALTER value TYPE int USING value::int;
SELECT settled();
ALTER TABLE gauge ALTER value TYPE int USING value * 100;
SELECT settled();
SELECT value FROM dw.dim_gauge WHERE id = 1 ORDER BY version;

-- A misfit that looks like a value of the new type is not taken for one
CREATE TABLE ratio (id int PRIMARY KEY, value int);
INSERT INTO ratio VALUES (1, 0);
SELECT cdc_create_dimension('dw.dim_ratio', 'ratio');
UPDATE ratio SET value = 5;
SELECT settled();
SELECT expire_history();
ALTER TABLE ratio ALTER value TYPE int USING 100 / value;
SELECT settled();
ALTER TABLE ratio ALTER value TYPE int USING value + 1;
SELECT settled();
SELECT value FROM dw.dim_ratio WHERE id = 1 ORDER BY version;

-- A label is renamed also where it is text, beside one that is gone
CREATE TYPE plan AS ENUM ('trial', 'paid');
CREATE TABLE member (id int PRIMARY KEY, plan plan);
INSERT INTO member VALUES (1, 'trial'), (2, 'paid');
SELECT cdc_create_hub('dv.hub_plan', 'member', '{plan}');
UPDATE member SET plan = NULL WHERE id = 1;
UPDATE member SET id = 3 WHERE id = 2;
SELECT settled();
BEGIN;
ALTER TYPE plan RENAME TO old_plan;
CREATE TYPE plan AS ENUM ('paid');
ALTER TABLE member ALTER plan TYPE plan USING plan::text::plan;
DROP TYPE old_plan;
COMMIT;
SELECT settled();
SELECT expire_history();
ALTER TYPE plan RENAME VALUE 'paid' TO 'pro';
SELECT settled();
SELECT plan, plan_key = cdc.hash_key(ARRAY[plan], 'native') AS has_its_hash FROM dv.hub_plan WHERE plan IS NOT NULL ORDER BY 1;

-- They keep an attribute that a composite type loses
CREATE TYPE address AS (street text, zip int);
CREATE TABLE home (id int PRIMARY KEY, address address);
INSERT INTO home VALUES (1, '(s,1)');
SELECT cdc_create_dimension('dw.dim_home', 'home');
UPDATE home SET address = '(s,2)';
SELECT settled();
SELECT expire_history();
ALTER TYPE address DROP ATTRIBUTE zip;
SELECT settled();
SELECT address FROM dw.dim_home WHERE id = 1 ORDER BY version;

-- A hub whose old rows two tables share waits until the key is converted in both
CREATE TABLE part (id int PRIMARY KEY);
CREATE TABLE stock (id int PRIMARY KEY, n int);
INSERT INTO part VALUES (1);
INSERT INTO stock VALUES (1, 5);
SELECT cdc_create_hub('dv.hub_part', 'part'), cdc_create_satellite('dv.sat_stock', 'stock', 'dv.hub_part(id)');
UPDATE stock SET n = 15;
SELECT settled();
SELECT expire_history();
ALTER TABLE part ALTER id TYPE int USING id + 100;
SELECT settled();
ALTER TABLE stock ALTER id TYPE int USING id + 100;
SELECT settled();
SELECT id, n FROM dv.hub_part LEFT JOIN dv.sat_stock_history USING (part_key) WHERE id IS NOT NULL ORDER BY valid_from;

-- Declaring it again accepts the keys as they are
ALTER TABLE part ALTER id TYPE int USING id + 100;
SELECT cdc_create_hub('dv.hub_part', 'part', replace => true);
SELECT settled();
