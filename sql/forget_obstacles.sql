-- cdc_forget erases a key from models that are in error, or names the model from which it can't.
\i sql/include/store.sql
\i sql/include/models.sql
SET client_min_messages = error;

-- Bad data in another key, and in a row that refers to the forgotten one.
CREATE TABLE buyer (id text PRIMARY KEY, name text);
CREATE TABLE sale (id int PRIMARY KEY, buyer text, amount text, note text);
INSERT INTO buyer VALUES ('a', 'secret a'), ('b', 'secret b'), ('c', 'plain');
INSERT INTO sale VALUES (1, 'a', '1'), (2, 'b', '2'), (3, 'c', '3');
SELECT cdc_create_dimension('dw.dim_buyer', 'buyer'),
       cdc_create_dimension('dw.dim_sale', 'sale', attributes => '{buyer.name, amount::int AS amount, note}', lookups => '{buyer ON buyer.id = sale.buyer}'),
       cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_buyer(buyer)}', '{amount::int AS amount}');
CREATE VIEW sales AS
SELECT f.id, f.amount, b.record_status, b.name, s.name AS looked_up
FROM dw.fact_sale f LEFT JOIN dw.dim_buyer b USING (buyer_key) JOIN dw.dim_sale s ON s.id = f.id AND s.is_current ORDER BY 1;
SELECT settled();
UPDATE sale SET amount = 'bad' WHERE id = 1;
DELETE FROM buyer WHERE id = 'a';
SELECT cdc_forget('buyer', '{a}') > 0;
TABLE sales;
SELECT * FROM cdc_verify('dw.fact_sale');

-- A fact that is stuck before the delete, at a row that its own constraint refuses.
ALTER TABLE dw.fact_sale ADD CONSTRAINT is_small CHECK (amount < 100);
UPDATE sale SET amount = '300' WHERE id = 3;
DELETE FROM sale WHERE id = 2;
DELETE FROM buyer WHERE id = 'b';
SELECT cdc_forget('sale', '{2}') > 0, cdc_forget('buyer', '{b}') > 0;
TABLE sales;
SELECT id FROM dw.dim_buyer ORDER BY 1;
ALTER TABLE dw.fact_sale DROP CONSTRAINT is_small;

-- A model that can't be computed at all.
DELETE FROM sale WHERE id = 1;
ALTER TABLE sale DROP COLUMN note;
SELECT cdc_forget('sale', '{1}');
SELECT cdc_create_dimension('dw.dim_sale', 'sale', attributes => '{buyer.name, amount::int AS amount}', lookups => '{buyer ON buyer.id = sale.buyer}', replace => true);
SELECT cdc_forget('sale', '{1}') > 0;
TABLE sales;
SELECT settled();

-- Makes a model what the update leaves of one whose history expired under version 0.1.0.
CREATE FUNCTION lose_provenance(model text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DELETE FROM ods_internal.%s__provenance', replace(model, '.', '_'));
    UPDATE cdc.objects SET options = jsonb_set(options, '{state,has_untraced_rows}', 'true') WHERE name = model;
    RETURN cdc_rebuild(model);
END $$;
CREATE TABLE person (id int PRIMARY KEY, mail text, name text);
INSERT INTO person VALUES (1, 'one@', 'a'), (2, 'two@', 'b'), (3, 'three@', 'c');
SELECT cdc_create_dimension('dw.dim_person', 'person', '{mail}', '{name}'), cdc_create_hub('dv.hub_mail', 'person', '{mail}'),
       cdc_create_satellite('dv.sat_mail', 'person', 'dv.hub_mail', '{name}');
UPDATE person SET name = 'A' WHERE id = 1;
SELECT settled(), expire_history();
SELECT lose_provenance('dw.dim_person'), lose_provenance('dv.hub_mail'), lose_provenance('dv.sat_mail');

-- The business key leads to the version whose history has expired, and every other row is accounted for.
DELETE FROM person WHERE id = 1;
SELECT cdc_forget('person', '{1}') > 0;
SELECT mail, name FROM dw.dim_person ORDER BY 1;
SELECT mail, name FROM dv.sat_mail_history FULL JOIN dv.hub_mail_history USING (mail_key) ORDER BY 1;

-- Nothing says whose address two@ was.
UPDATE person SET mail = 'second@' WHERE id = 2;
SELECT settled(), expire_history();
SELECT lose_provenance('dw.dim_person');
DELETE FROM person WHERE id = 2;
SELECT cdc_forget('person', '{2}');
SELECT cdc_drop('dw.dim_person', drop_data => true);
SELECT cdc_create_dimension('dw.dim_person', 'person', '{mail}', '{name}');
SELECT cdc_forget('person', '{2}') > 0;
SELECT mail, name FROM dw.dim_person ORDER BY 1;

-- Nor where a value came from that was looked up in the vault.
CREATE TABLE letter (id int PRIMARY KEY, mail text);
INSERT INTO person VALUES (4, 'four@', 'd');
INSERT INTO letter VALUES (1, 'four@');
SELECT cdc_create_dimension('dw.dim_letter', 'letter', attributes => '{name}', lookups => '{dv.sat_mail ON sat_mail.mail = letter.mail}');
UPDATE letter SET mail = NULL;
DELETE FROM person WHERE id = 4;
SELECT settled(), expire_history();
SELECT lose_provenance('dw.dim_letter');
SELECT cdc_forget('person', '{4}');
SELECT cdc_drop('dw.dim_letter', drop_data => true);

-- Rows that were made before a model got its lookup have nothing of the table that it looks up.
CREATE TABLE shop (id int PRIMARY KEY, name text, owner int);
INSERT INTO shop VALUES (1, 'a', 3);
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{name}');
UPDATE shop SET name = 'b';
SELECT settled(), expire_history();
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{shop.name, person.mail}', lookups => '{person ON person.id = shop.owner}', replace => true);
SELECT settled();
DELETE FROM person WHERE id = 3;
SELECT cdc_forget('person', '{3}') > 0;
SELECT name, mail FROM dw.dim_shop ORDER BY version;
SELECT settled();

-- A misfit keeps the old rows from being recomputed, and their business key doesn't say whose they are.
CREATE TYPE rank AS ENUM ('trial', 'paid', 'gold');
CREATE TABLE member (id int PRIMARY KEY, code text, name text, rank rank);
INSERT INTO member VALUES (1, 'a', 'secret', 'trial'), (2, 'b', 'secret too', 'trial');
SELECT cdc_create_dimension('dw.dim_member', 'member', '{code}', $${name, "rank > 'paid' AS is_top"}$$);
UPDATE member SET name = 'anonymous', rank = 'paid';
SELECT settled();
BEGIN;
ALTER TYPE rank RENAME TO old_rank;
CREATE TYPE rank AS ENUM ('paid', 'gold');
ALTER TABLE member ALTER rank TYPE rank USING rank::text::rank;
COMMIT;
DELETE FROM member WHERE id = 2;
SELECT settled();
SELECT cdc_forget('member', '{1}', columns => '{name}') > 0;
SELECT cdc_forget('member', '{2}') > 0;
-- A provenance that begins now knows no more of them.
SELECT FROM cdc_alter('member', 'history_retention', '1 year');
SELECT settled();
SELECT cdc_forget('member', '{1}', columns => '{name}') > 0;
SELECT code, name FROM dw.dim_member WHERE name LIKE 'secret%' ORDER BY 1;
SELECT cdc_drop('dw.dim_member', drop_data => true);
SELECT cdc_forget('member', '{1}', columns => '{name}') > 0, cdc_forget('member', '{2}') > 0;
