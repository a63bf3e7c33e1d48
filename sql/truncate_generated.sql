-- A TRUNCATE of one of pg_cdc's tables is mended, or refused if it can't be.
\i sql/include/store.sql
CREATE VIEW states AS SELECT name, state FROM cdc.status WHERE state <> 'streaming' ORDER BY name;
CREATE VIEW faults AS SELECT s.name, v.* FROM cdc.status s, cdc_verify(s.name) v;
CREATE TABLE c (id int PRIMARY KEY, city text);
CREATE TABLE s (id int PRIMARY KEY, c_id int, amount int);
INSERT INTO c VALUES (1, 'Bern'), (2, 'Oslo');
INSERT INTO s VALUES (1, 1, 10), (2, 2, 20);
SELECT FROM cdc_create_dimension('dw.dim_c', 'c') d, cdc_create_fact('dw.fact_s', 's', '{dw.dim_c(c_id)}', '{amount}') f,
     cdc_create_cube('dw.k', 'dw.fact_s') k, cdc_create_hub('dw.hub_c', 'c', '{id}', key_style => 'sequence') h,
     cdc_create_satellite('dw.sat_c', 'c', 'dw.hub_c') t;
UPDATE c SET city = 'Rome' WHERE id = 2;
SELECT count(*) > 0 FROM cdc_apply();
CREATE VIEW sales AS SELECT city, amount FROM dw.fact_s LEFT JOIN dw.dim_c USING (c_key) ORDER BY amount;
TABLE sales;

TRUNCATE ods_internal.c__prior;
TRUNCATE ods_internal.c__changes;

-- The dimension gets other surrogate keys, and the fact follows.
TRUNCATE dw.dim_c;
TABLE states;
SELECT count(*) > 0 FROM cdc_apply();
TABLE sales;
SELECT count(*) AS with_unknown_member FROM dw.dim_c;
TRUNCATE dw.dim_c;
SELECT cdc_rebuild('dw.dim_c');
TABLE sales;

TRUNCATE dw.fact_s, dw.hub_c;
TABLE states;
SELECT count(*) > 0 FROM cdc_apply();
TABLE sales;
SELECT h.id, t.city FROM dw.sat_c t LEFT JOIN dw.hub_c h USING (c_key) WHERE city IS NOT NULL ORDER BY 1, 2;

TRUNCATE dw.k;
SELECT refusal($$SELECT cdc_query_cube('dw.k', '{}', '{amount}')$$);
SELECT count(*) > 0 FROM cdc_apply();
SELECT * FROM cdc_query_cube('dw.k', '{}', '{amount}');
TABLE states;
TABLE faults;

-- A table that is left to its owner is an ordinary one.
SELECT cdc_drop('dw.sat_c');
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'dw.sat_c'::regclass;
