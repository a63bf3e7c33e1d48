-- cdc_forget leaves nothing of a key in any model, and leaves what is another row's.
\i sql/include/store.sql
\i sql/include/models.sql

-- The tables of the models and of the catalog that have a secret.
CREATE FUNCTION test.secrets(pattern text) RETURNS SETOF regclass LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    is_found bool;
BEGIN
    FOR relation IN SELECT oid FROM pg_class WHERE relkind = 'r'
        AND (relnamespace::regnamespace::text IN ('cdc', 'dv', 'dw') OR relname ~ '^d[vw]_') ORDER BY relname LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s t WHERE t::text ~ $1)', relation) INTO is_found USING pattern;
        IF is_found THEN RETURN NEXT relation; END IF;
    END LOOP;
END $$;

-- Looked-up values, of each type of attribute, also by way of a second lookup, of the vault, and in a tree's labels.
CREATE TABLE city (id int PRIMARY KEY, name text);
CREATE TABLE shop (id text PRIMARY KEY, name text, city int);
CREATE TABLE clerk (id int PRIMARY KEY, shop text, boss int, since date);
INSERT INTO city VALUES (1, 'Oslo'), (2, 'Bergen');
INSERT INTO shop VALUES ('secret id', 'secret shop', 1), ('b', 'plain', 2);
INSERT INTO clerk VALUES (1, 'secret id', NULL, '2020-01-01'), (2, 'b', 1, '2020-01-01'), (3, 'secret id', 2, '2020-01-01');
SELECT cdc_create_dimension('dw.dim_clerk', 'clerk',
    attributes => '{shop.name AS t2, shop.name AS t0, shop.name AS t1, shop.name AS t3, shop.name AS t6, city.name AS city}',
    type0 => '{t0}', type1 => '{t1}', type3 => '{t3}', type6 => '{t6}',
    lookups => '{shop ON shop.id = clerk.shop, city ON city.id = shop.city}');
SELECT cdc_create_dimension('dw.dim_since', 'clerk', attributes => '{name}', effective_time => 'since', lookups => '{shop ON shop.id = clerk.shop}');
SELECT cdc_create_hierarchy('dw.dim_team', 'clerk', 'id', 'boss', label => 'name', sort_order => 'name', lookups => '{shop ON shop.id = clerk.shop}');
SELECT cdc_create_hub('dv.hub_shop', 'shop'), cdc_create_satellite('dv.sat_shop', 'shop', 'dv.hub_shop');
SELECT cdc_create_dimension('dw.dim_on_vault', 'clerk', attributes => '{name}', lookups => '{dv.sat_shop ON sat_shop.id = clerk.shop}');
SELECT settled();
UPDATE clerk SET shop = 'b', since = '2021-01-01' WHERE id = 1;
DELETE FROM clerk WHERE id = 3;
DELETE FROM shop WHERE id = 'secret id';
SELECT settled();
SELECT expire_history();
SELECT secrets('secret');
SELECT cdc_forget('shop', '{secret id}') > 0;
SELECT secrets('secret');
SELECT settled();
SELECT id, version, t2, t0, t1, t3, previous_t3, t6, current_t6, city FROM dw.dim_clerk ORDER BY id, version;
SELECT id, version, name FROM dw.dim_since ORDER BY id, version;
SELECT id, version, name FROM dw.dim_on_vault ORDER BY id, version;
SELECT id, version, level_1, level_2, level_3, path FROM dw.dim_team ORDER BY id, version;

-- Models whose business key is not the source's. One mail address passes from the forgotten row to another.
CREATE TABLE person (id int PRIMARY KEY, mail text, name text, boss text, team int);
INSERT INTO person VALUES (1, 'secret@', 'secret one', NULL, 1), (2, 'plain@', 'two', 'secret@', 2);
SELECT cdc_enable_table('person', history_retention => '1 day');
SELECT cdc_create_dimension('dw.dim_person', 'person', '{mail}', '{name, name AS first}', type0 => '{first}'),
       cdc_create_hierarchy('dw.dim_boss', 'person', 'mail', 'boss', label => 'name'),
       cdc_create_hub('dv.hub_mail', 'person', '{mail}'), cdc_create_hub('dv.hub_team', 'person', '{team}', key_style => 'sequence'),
       cdc_create_link('dv.link_in', 'person', '{dv.hub_mail(mail), dv.hub_team(team)}', driving_key => 'team'),
       cdc_create_satellite('dv.sat_mail', 'person', 'dv.hub_mail', '{name}');
SELECT settled();
UPDATE person SET mail = 'shared@', name = 'secret two' WHERE id = 1;
UPDATE person SET boss = NULL WHERE id = 2;
DELETE FROM person WHERE id = 1;
INSERT INTO person VALUES (3, 'shared@', 'three', NULL, 3);
SELECT settled();
UPDATE person SET name = 'Three' WHERE id = 3;
SELECT settled();
SELECT expire_history();
SELECT cdc_forget('person', '{1}') > 0;
SELECT secrets('secret');
SELECT settled();
SELECT mail, name, first FROM dw.dim_person ORDER BY mail, start_date;
SELECT mail, path, level_1 FROM dw.dim_boss ORDER BY mail, start_date;
SELECT mail, name FROM dv.hub_mail LEFT JOIN dv.sat_mail_history USING (mail_key) WHERE mail IS NOT NULL ORDER BY mail, valid_from;
SELECT team, mail FROM dv.hub_team_history FULL JOIN dv.link_in_history USING (team_key) LEFT JOIN dv.hub_mail USING (mail_key) ORDER BY 1;

-- Adopted rows, inferred members, the journals and cubes of paused models, and the error log.
CREATE TABLE buyer (id text PRIMARY KEY, age text);
CREATE TABLE sale (id int PRIMARY KEY, buyer text, amount int, note text);
CREATE TABLE dw.dim_adopted (id text, age text, start_date timestamptz, end_date timestamptz);
INSERT INTO dw.dim_adopted VALUES ('secret', '1', '2000-01-01', '2001-01-01');
INSERT INTO buyer VALUES ('secret', 'secret age'), ('plain', 'unknown');
INSERT INTO sale VALUES (1, 'secret guest', 7, 'secret note'), (2, 'guest', 1, NULL);
SELECT cdc_create_dimension('dw.dim_adopted', 'buyer'), cdc_create_dimension('dw.dim_buyer', 'buyer', attributes => '{age::int AS age}'),
       cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_buyer(buyer)}', '{amount}', '{note}'), cdc_create_cube('dw.cube', 'dw.fact_sale');
SELECT settled() ~ 'error';
UPDATE buyer SET age = '3' WHERE id = 'plain';
SELECT cdc_pause('dw.cube'), cdc_pause('dw.dim_adopted');
DELETE FROM buyer WHERE id = 'secret';
DELETE FROM sale WHERE id = 1;
SELECT cdc_forget('buyer', '{secret}') > 0, cdc_forget('sale', '{1}') > 0;
SELECT secrets('secret');
SELECT members, value FROM cdc_query_cube('dw.cube', '{buyer}');
SELECT DISTINCT left(message, 17) AS kept FROM cdc.error_log;
SELECT cdc_resume('dw.cube'), cdc_resume('dw.dim_adopted');
SELECT settled();

-- A deleted key whose history has expired keeps its rows, through a rebuild and its return, until it is forgotten.
CREATE TABLE login (id text PRIMARY KEY, address text);
INSERT INTO login VALUES ('back', 'a'), ('secret', 'b');
SELECT cdc_create_dimension('dw.dim_login', 'login'), cdc_create_hub('dv.hub_login', 'login'),
       cdc_create_satellite('dv.sat_login', 'login', 'dv.hub_login');
DELETE FROM login;
SELECT settled();
SELECT expire_history();
SELECT cdc_rebuild('dw.dim_login'), cdc_rebuild('dv.hub_login'), cdc_rebuild('dv.sat_login'), settled();
INSERT INTO login VALUES ('back', 'c');
SELECT settled();
SELECT id, address, version, record_status FROM dw.dim_login ORDER BY 1, 3;
SELECT id, address, valid_to = 'infinity' AS is_open FROM dv.sat_login_history JOIN dv.hub_login USING (login_key) ORDER BY 1, 2;
SELECT cdc_forget('login', '{secret}') > 0;
SELECT secrets('secret');
