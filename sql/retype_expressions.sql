-- After a column gets another type, a model's expressions mean what its declaring call would make them mean now.
\i sql/include/store.sql
\i sql/include/models.sql
CREATE EXTENSION citext;

-- Lookups, filters and attributes ignore case once their columns are citext, and mind it again as text
CREATE TABLE account (mail varchar(20) PRIMARY KEY, plan text);
CREATE TABLE login (id int PRIMARY KEY, mail varchar(20), state varchar(9));
INSERT INTO account VALUES ('ann', 'gold');
INSERT INTO login VALUES (1, 'ANN', 'on'), (2, 'ann', 'ON'), (3, 'ann', 'Idle'), (4, 'ann', 'off');
CREATE FUNCTION declare_login() RETURNS void LANGUAGE sql AS $f$
    SELECT cdc_create_dimension('dw.dim_login', 'login', lookups => '{account ON account.mail = login.mail}',
        attributes => ARRAY['account.plan AS plan', $$state = 'on' AS is_on$$, $$strpos(state, 'n') AS n$$,
                            $$state LIKE 'i%' AS is_idle$$],
        filter => $$state IN ('on', 'idle') AND state NOT IN ('off', 'gone')$$)
$f$;
SELECT declare_login();
SELECT settled();
SELECT id, plan, is_on, n, is_idle FROM dw.dim_login WHERE id IS NOT NULL ORDER BY id;
ALTER TABLE account ALTER mail TYPE citext;
ALTER TABLE login ALTER mail TYPE citext, ALTER state TYPE citext;
SELECT settled();
SELECT id, plan, is_on, n, is_idle FROM dw.dim_login WHERE id IS NOT NULL ORDER BY id;
SELECT declare_login();
ALTER TABLE login ALTER state TYPE text;
SELECT settled();
SELECT id, plan, is_on, n, is_idle FROM dw.dim_login WHERE id IS NOT NULL ORDER BY id;

-- The forms of equality that have no operator in their text use the type's own too
CREATE TABLE word (id int PRIMARY KEY, word text);
INSERT INTO word VALUES (1, 'ON');
SELECT cdc_create_dimension('dw.dim_word', 'word', attributes => ARRAY[$$word IS NOT DISTINCT FROM 'on' AS is_on$$,
           $$nullif(word, 'on') AS other$$, $$CASE word WHEN 'off' THEN 0 WHEN 'on' THEN 1 END AS number$$]);
ALTER TABLE word ALTER word TYPE citext;
SELECT settled();
SELECT is_on, other, number FROM dw.dim_word WHERE id = 1;

-- Constants become labels. A cast that made a difference stays, and so does one to a number
CREATE TABLE task (id int PRIMARY KEY, state text, tag citext, done int, total numeric);
INSERT INTO task VALUES (1, 'on', 'A', 1, 2), (2, 'off', 'a', 1, 2);
SELECT cdc_create_dimension('dw.dim_task', 'task', filter => $$state = 'on'$$,
           attributes => ARRAY[$$tag::text = 'a' AND state <> 'off' AS is_small$$, 'done::numeric / total AS share']);
SELECT settled();
CREATE TYPE task_state AS ENUM ('on', 'off');
ALTER TABLE task ALTER state TYPE task_state USING state::task_state, ALTER total TYPE int;
SELECT settled();
SELECT id, is_small, round(share, 1) AS share FROM dw.dim_task WHERE id IS NOT NULL;

-- Effective times, event times and days follow their column from type to type, in the model's time zone
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = ISO;
CREATE TABLE sale (id int PRIMARY KEY, amount int, at timestamp, day int);
INSERT INTO sale VALUES (1, 1, '2020-01-02 03:00', 20200103);
SELECT cdc_create_date_dimension('dw.dim_day', '2020-01-01', '2020-01-03'),
       cdc_create_dimension('dw.dim_sale', 'sale', attributes => '{amount}', effective_time => 'at', time_zone => 'Asia/Tokyo'),
       cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_day(at) AS sold, dw.dim_day(day) AS paid}', '{amount}',
                       event_time => 'at', time_zone => 'Asia/Tokyo', filter => $$at > '2020-01-02 02:00'$$);
SELECT settled();
CREATE VIEW times AS SELECT start_date, sold_key, paid_key FROM dw.dim_sale d, dw.fact_sale f WHERE d.id = f.id;
TABLE times;
ALTER TABLE sale ALTER at TYPE timestamptz, ALTER day TYPE date USING day::text::date;
SELECT settled();
TABLE times;
ALTER TABLE sale ALTER at TYPE timestamp;
SELECT settled();
TABLE times;

-- A cube's reader runs no cast that the source's owner has given to a type
CREATE TYPE size AS ENUM ('small', 'big');
CREATE TABLE box (size size PRIMARY KEY, lid size, inside size);
CREATE TABLE parcel (id int PRIMARY KEY, size size, n int);
INSERT INTO box VALUES ('big', 'small', NULL), ('small', 'big', 'big');
INSERT INTO parcel VALUES (1, 'big', 1), (2, 'small', 2);
SELECT cdc_create_dimension('dw.dim_box', 'box', attributes => '{lid}'),
       cdc_create_hierarchy('dw.dim_nest', 'box', 'size', 'inside'),
       cdc_create_fact('dw.fact_parcel', 'parcel', '{dw.dim_box(size), dw.dim_nest(size)}', '{n}'),
       cdc_create_cube('dw.parcels', 'dw.fact_parcel');
SELECT settled();
CREATE FUNCTION size_text(size) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE 'the cast ran'; END$$;
CREATE CAST (size AS text) WITH FUNCTION size_text;
SELECT axis, q.* FROM unnest('{box, box.lid, nest}'::text[]) axis, cdc_query_cube('dw.parcels', ARRAY[axis], measures => '{n}') q;
SELECT * FROM cdc_query_cube('dw.parcels', '{}', '{n}', '{"box.lid": "big", "nest": "big"}');

-- The update brings a yyyymmdd reference from the form of version 0.1.0, which rounded
CREATE TABLE fee (id int PRIMARY KEY, day numeric);
INSERT INTO fee VALUES (1, 20200101), (2, 20200101.6);
SELECT FROM cdc_create_fact('dw.fact_fee', 'fee', '{dw.dim_day(day)}');
UPDATE cdc.objects SET format = 1, options = jsonb_set(options, '{inputs, 0, values, 0, expression}',
    to_jsonb('make_date((NULLIF((day)::integer, 0) / 10000), (((day)::integer / 100) % 100), ((day)::integer % 100))'::text))
WHERE name = 'dw.fact_fee';
SET client_min_messages = error;
SELECT FROM cdc_apply();
SELECT id, day_key FROM dw.fact_fee ORDER BY id;
SELECT last_error FROM cdc.status WHERE name = 'dw.fact_fee';
SELECT cdc_create_fact('dw.fact_fee', 'fee', '{dw.dim_day(day)}');
