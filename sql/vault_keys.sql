-- Values that a key's type holds equal are one key of the vault, however they are spelt.
\i sql/include/store.sql
\i sql/include/models.sql
CREATE EXTENSION citext;
CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TYPE pair AS (n numeric, t citext);

-- Each case has a parent, whose key is of type `own`, and children that spell it in two other ways.
CREATE TABLE test.cases (n serial, own text, other text, first text, second text, third text, options text);
INSERT INTO cases (own, other, first, second, third, options) VALUES
    ('citext', 'citext', 'Ann', 'ann', 'ANN', ''),
    ('citext', 'text', 'Ann', 'ann', 'ANN', ''),
    ('citext', 'text', 'Ann', 'ann', 'ANN', $$, key_style => 'sequence'$$),
    ('text COLLATE ci', 'text COLLATE ci', 'Ann', 'ann', 'ANN', ''),
    ('text COLLATE ci', 'varchar COLLATE "C"', 'Ann', 'ann', 'ANN', ''),
    ('text COLLATE ci', 'text', 'Ann', ' ann', 'ANN', $$, hash_profile => 'automatedv'$$),
    ('char(4)', 'text', 'a', 'a ', 'a  ', ''),
    ('numeric', 'numeric', '1.0', '1.00', '1', ''),
    ('numeric', 'numeric', '1.0', '1.00', '1', $$, hash_profile => 'automatedv'$$),
    ('numeric', 'numeric', '1.0', '1.00', '1', $$, key_style => 'sequence'$$),
    ('numeric(5, 2)', 'int', '1', '1', '1', ''),
    ('int', 'numeric', '1', '1.0', '1.00', ''),
    ('float8', 'float8', '0', '-0', '0', ''),
    ('interval', 'interval', '1 day', '24 hours', '2 days -24 hours', ''),
    ('date', 'timestamp', '2020-01-01', '2020-01-01', '2020-01-01', ''),
    ('jsonb', 'jsonb', '[1]', '[1.0]', '[1.00]', ''),
    ('numeric[]', 'numeric[]', '{1}', '{1.0}', '{1.00}', ''),
    ('pair', 'pair', '(1,a)', '(1.0,A)', '(1,A)', '');

-- Runs a statement for each case. In it, # is the case's number and {own} and so on are its columns.
CREATE FUNCTION test.for_cases(statement text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    c cases;
    filled text;
    part record;
BEGIN
    FOR c IN SELECT * FROM cases ORDER BY n LOOP
        filled = replace(statement, '#', c.n::text);
        FOR part IN SELECT * FROM jsonb_each_text(to_jsonb(c)) LOOP
            filled = replace(filled, '{' || part.key || '}', part.value);
        END LOOP;
        IF filled ~ '^\s*SELECT concat_ws' THEN RETURN QUERY EXECUTE filled; ELSE EXECUTE filled; END IF;
    END LOOP;
END $$;
CREATE FUNCTION test.declare_vaults(schema text) RETURNS SETOF text LANGUAGE sql AS $f$
    SELECT for_cases(replace($$
        SELECT cdc_create_hub('dv.hub_p#', 'p#' {options}), cdc_create_hub('dv.hub_c#', 'c#' {options});
        SELECT cdc_create_link('dv.link_l#', 'c#', ARRAY['dv.hub_c#(id) AS c', 'dv.hub_p#(k) AS p']);
        SELECT cdc_create_satellite('dv.sat_p#', 'p#', 'dv.hub_p#'), cdc_create_satellite('dv.sat_l#', 'c#', 'dv.link_l#', ARRAY['v'])
    $$, 'dv.', schema || '.')) $f$;

SELECT for_cases($$CREATE TABLE p# (k {own} PRIMARY KEY, name text); CREATE TABLE c# (id int PRIMARY KEY, k {other}, v int);
                   INSERT INTO p# VALUES ('{first}', 'a'); INSERT INTO c# VALUES (1, '{second}', 1)$$);
SELECT declare_vaults('dv');
SELECT settled();
SELECT for_cases($$INSERT INTO c# VALUES (2, '{third}', 1); UPDATE c# SET k = '{third}', v = 2 WHERE id = 1;
                   UPDATE p# SET k = '{third}'::{other}, name = 'b'$$);
SELECT settled();

-- The hub has one row, in the first spelling. Both links reach the satellite, and respelling made no other link.
SELECT for_cases($$
    SELECT concat_ws(' | ', '{own}', (SELECT string_agg(k::text, ', ') FROM dv.hub_p#_history),
                     (SELECT count(*) FROM dv.link_l#_history), (SELECT count(*) FROM dv.sat_p#_history),
                     (SELECT string_agg(name || v, ' ' ORDER BY v) FROM dv.link_l#_current l JOIN dv.sat_l#_current USING (l#_key)
                                                                        JOIN dv.sat_p#_current s ON s.p#_key = l.p_key))$$);
SELECT p1_key = cdc_hash_key(ARRAY[k::text]) AS is_hash_of_stored_key FROM dv.hub_p1_current;

-- A vault that is declared late has the same rows.
SELECT declare_vaults('late');
SELECT settled();
SELECT * FROM for_cases($$
    SELECT concat_ws(' ', #, name) FROM unnest(ARRAY['hub_p#', 'link_l#', 'sat_p#', 'sat_l#']) name
    WHERE rows_of('dv.' || name) <> rows_of('late.' || name) AND $o${options}$o$ !~ 'sequence'$$) AS differs;

-- Text tells apart what a child's type doesn't.
CREATE TABLE code (k text PRIMARY KEY);
CREATE TABLE usage (k citext PRIMARY KEY, v int);
INSERT INTO code VALUES ('a'), ('A');
INSERT INTO usage VALUES ('a', 1);
SELECT cdc_create_hub('dv.hub_code', 'code'), cdc_create_satellite('dv.sat_usage', 'usage', 'dv.hub_code(k)');
SELECT settled();
UPDATE usage SET k = 'A';
SELECT settled();
SELECT k, v, valid_to = 'infinity' AS is_open FROM dv.sat_usage_history JOIN dv.hub_code USING (code_key) ORDER BY valid_from;

-- Dependent keys and multi-active keys, also under a driving key.
CREATE TABLE tag (n int PRIMARY KEY, code text, tag citext, v int);
INSERT INTO tag VALUES (1, 'a', 'Red', 1);
SELECT cdc_create_link('dv.link_tag', 'tag', '{dv.hub_code(code)}', '{tag}'),
       cdc_create_link('dv.link_last_tag', 'tag', '{dv.hub_code(code)}', '{tag}', driving_key => 'code'),
       cdc_create_satellite('dv.sat_tag', 'tag', 'dv.link_tag', '{v}'),
       cdc_create_satellite('dv.sat_tags', 'tag', 'dv.hub_code(code)', '{v}', multi_active_key => '{tag}');
SELECT settled();
UPDATE tag SET tag = 'RED', v = 2;
INSERT INTO tag VALUES (2, 'A', 'Blue', 1);
UPDATE tag SET tag = 'blue', v = 2 WHERE n = 2;
SELECT settled();
SELECT tag, v, tag_key = last_tag_key AS is_same
FROM dv.link_tag_history JOIN dv.sat_tag_history USING (tag_key) JOIN dv.link_last_tag_history USING (code_key, tag) ORDER BY 1, 2;

-- Renaming a label, or swapping two, rehashes the rows that are older than the retained history too.
CREATE TYPE tier AS ENUM ('basic', 'gold', 'gone');
CREATE TABLE quota (tier tier PRIMARY KEY, above tier, seats int);
INSERT INTO quota VALUES ('basic', 'gold', 1), ('gold', NULL, 5), ('gone', 'basic', 0);
SELECT cdc_create_hub('dv.hub_quota', 'quota'), cdc_create_satellite('dv.sat_quota', 'quota', 'dv.hub_quota'),
       cdc_create_link('dv.link_step', 'quota', '{dv.hub_quota(tier), dv.hub_quota(above) AS above}', driving_key => 'quota'),
       cdc_create_satellite('dv.sat_step', 'quota', 'dv.link_step', '{seats}');
UPDATE quota SET seats = seats + 1;
DELETE FROM quota WHERE tier = 'gone';
SELECT settled();
SELECT expire_history();
ALTER TYPE tier RENAME VALUE 'basic' TO 'swap';
ALTER TYPE tier RENAME VALUE 'gold' TO 'basic';
ALTER TYPE tier RENAME VALUE 'swap' TO 'gold';
ALTER TYPE tier RENAME VALUE 'gone' TO 'old';
UPDATE quota SET seats = seats + 1;
SELECT settled();
SELECT tier, above, seats, quota_key = cdc_hash_key(ARRAY[tier::text]) AND hashdiff = cdc_hashdiff(ARRAY[above::text, seats::text]) AS is_hashed
FROM dv.hub_quota JOIN dv.sat_quota_history USING (quota_key) ORDER BY tier, seats;
SELECT q.tier, a.tier AS above, count(*) AS satellite_rows, step_key = cdc_hash_key(ARRAY[q.tier::text, a.tier::text]) AS is_hashed
FROM dv.link_step_history l JOIN dv.sat_step_history USING (step_key)
     JOIN dv.hub_quota q USING (quota_key) JOIN dv.hub_quota a ON a.quota_key = l.above_key
GROUP BY 1, 2, 4 ORDER BY 1;

-- Keys that become equal merge, with their satellites' rows.
CREATE TABLE visit (n int PRIMARY KEY, mail text, v int);
INSERT INTO visit VALUES (1, 'Bo', 1);
SELECT cdc_create_hub('dv.hub_mail', 'visit', '{mail}'), cdc_create_satellite('dv.sat_mail', 'visit', 'dv.hub_mail', '{v}'),
       cdc_create_satellite('dv.sat_last_mail', 'visit', 'dv.hub_mail', '{v}', historized => false),
       cdc_create_hub('dv.hub_number', 'visit', '{mail}', key_style => 'sequence');
UPDATE visit SET mail = 'bo', v = 2;
UPDATE visit SET mail = 'BO', v = 3;
SELECT settled();
SELECT expire_history();
ALTER TABLE visit ALTER mail TYPE citext;
SELECT settled();
SELECT mail, valid_to FROM dv.hub_mail_history UNION ALL SELECT mail, valid_to FROM dv.hub_number_history;
SELECT mail, v, is_deleted FROM dv.sat_mail JOIN dv.hub_mail USING (mail_key) WHERE mail IS NOT NULL ORDER BY v;
SELECT mail, v FROM dv.sat_last_mail_current JOIN dv.hub_mail USING (mail_key);
DELETE FROM visit;
SELECT settled(), expire_history();
SELECT cdc_forget('visit', '{1}') > 0;
SELECT (SELECT count(mail) FROM dv.hub_mail) AS hub, (SELECT count(mail) FROM dv.hub_number) AS numbers, (SELECT count(v) FROM dv.sat_mail) AS satellite;

-- AutomateDV sorts columns by their lower-case names, in which '_' comes before the letters.
CREATE TABLE parcel (id int PRIMARY KEY, shipper text, ship_date text, "Zone" text);
INSERT INTO parcel VALUES (1, 'ups', 'monday', 'z');
SELECT cdc_create_hub('dv.hub_parcel', 'parcel', hash_profile => 'automatedv'), cdc_create_satellite('dv.sat_parcel', 'parcel', 'dv.hub_parcel');
SELECT settled();
SELECT hashdiff = decode(md5('MONDAY||UPS||Z'), 'hex') AS is_in_order FROM dv.sat_parcel_current;

-- Beside a text source, the equal numbers of a numeric key are still one key. A text key tells them apart
CREATE SCHEMA scales;
CREATE TABLE scales.number (k numeric PRIMARY KEY, v int);
CREATE TABLE scales.label (k text PRIMARY KEY, v int);
INSERT INTO scales.number VALUES (2.0, 1), (100, 1);
INSERT INTO scales.label VALUES ('2.00', 2), ('x.0', 2), ('1', 2), ('100.', 2);
SELECT cdc_create_hub('scales.hub_number', 'scales.number'), cdc_add_source('scales.hub_number', 'scales.label'),
       cdc_create_hub('scales.hub_label', 'scales.label'), cdc_add_source('scales.hub_label', 'scales.number'),
       cdc_create_hub('scales.hub_serial', 'scales.number', key_style => 'sequence'),
       cdc_add_source('scales.hub_serial', 'scales.label'),
       cdc_create_satellite('scales.sat_label', 'scales.label', 'scales.hub_number'),
       cdc_create_link('scales.link_pair', 'scales.number', '{scales.hub_number(k), scales.hub_serial(k)}');
SELECT count(*) > 0 AS has_applied FROM cdc_apply('scales.sat_label');
UPDATE scales.number SET k = 2.000 WHERE k = 2;
INSERT INTO scales.number VALUES (3.50, 1);
INSERT INTO scales.label VALUES ('3.5', 2);
SELECT count(*) > 0 AS has_applied FROM cdc.status s, cdc_apply(s.name) WHERE s.name ~ '^scales[.]';
SELECT k, number_key = cdc_hash_key(ARRAY[k]) AS is_hashed, v, EXISTS (SELECT FROM scales.link_pair l WHERE l.number_key = h.number_key) AS is_linked
FROM scales.hub_number_history h LEFT JOIN scales.sat_label_current USING (number_key) ORDER BY k COLLATE "C";
SELECT (SELECT string_agg(k, ' ' ORDER BY k COLLATE "C") FROM scales.hub_serial) AS serial,
       (SELECT string_agg(k, ' ' ORDER BY k COLLATE "C") FROM scales.hub_label) AS label;
SELECT v.* FROM cdc.status, cdc_verify(name) v WHERE name ~ '^scales[.]';
