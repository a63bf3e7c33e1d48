-- Erasing from an input leaves no value in a transform, or in what is built on it.
\i sql/include/keeping.sql
CREATE TABLE person (id int PRIMARY KEY, name text, email text, city text, ssn text);
CREATE TABLE visit (id int PRIMARY KEY, person_id int, minutes int);
INSERT INTO person VALUES (1, 'ONE name', 'one@', 'Oslo', 'SSN 1'), (2, 'two', 'TWO mail', 'Oslo', 'SSN 2'),
                          (3, 'three', 'three@', 'Rome', 'SSN 3'), (4, 'FOUR name', 'four@', 'Rome', 'SSN 4');
INSERT INTO visit VALUES (1, 1, 5), (2, 2, 6), (3, 4, 7);
\o /dev/null
SELECT cdc_create_transform('dw.people', $$
    SELECT p.id, p.name, p.email, sum(v.minutes) AS minutes FROM person p LEFT JOIN visit v ON v.person_id = p.id
    GROUP BY p.id, p.name, p.email$$, '{id}');
SELECT cdc_create_transform('dw.cities', 'SELECT city, min(name) AS first, count(*) AS people FROM person GROUP BY city');
SELECT cdc_create_transform('dw.names', 'SELECT name, count(*) FROM person GROUP BY name');
SELECT cdc_create_transform('dw.visits', 'SELECT v.id, p.id AS person, p.name FROM visit v JOIN person p ON p.id = v.person_id', '{id}');
SELECT cdc_create_transform('dw.numbers', $$SELECT id, email::int AS n FROM person WHERE email ^@ 'T'$$, '{id}');
SELECT cdc_create_transform('dw.loud', 'SELECT id, name || ''!'' AS name, email FROM dw.people');
SELECT cdc_create_transform('dw.once', 'SELECT id, name FROM person');
SELECT cdc_create_dimension('dw.dim_people', 'dw.loud');
SELECT cdc_create_hub('dv.hub_person', 'person'), cdc_create_satellite('dv.sat_person', 'person', 'dv.hub_person', '{name, email}');
SELECT cdc_create_transform('dw.vault', 'SELECT person_key, name, email FROM dv.sat_person_current', '{person_key}');
SELECT settled();
SELECT cdc_create_consumer('reader', '{dw.cities}');
\o
UPDATE person SET name = 'ONE name 2' WHERE id = 1;
UPDATE person SET email = 'TWO mail 2' WHERE id = 2;
SELECT settled();
SELECT cdc_create_transform('dw.once', 'SELECT id, minutes FROM visit', replace => true);
SELECT refusal($$SELECT cdc_forget('dw.people', '{1}')$$);

-- Values, and then a whole key, which a paused transform still has.
UPDATE person SET email = NULL WHERE id = 2;
SELECT cdc_forget('person', '{2}', '{email}') > 0 AS erased;
SELECT found('TWO'), settled(), rebuilt();
SELECT cdc_pause('dw.visits');
DELETE FROM person WHERE id = 1;
SELECT cdc_forget('person', '{1}') > 0 AS erased;
SELECT found('ONE');
SELECT cdc_resume('dw.visits'), settled(), rebuilt();
SELECT story('dw.people');
SELECT story('dw.cities', 'city');
SELECT consume('reader', 'dw_cities', 'city, first, people');

-- Versions that are older than the input's history are found by the copies that they have of its key.
UPDATE person SET name = 'FOUR name 2' WHERE id = 4;
UPDATE person SET name = 'four' WHERE id = 4;
UPDATE person SET name = 'three 2' WHERE id = 3;
SELECT settled();
SELECT cdc_alter('person', 'retention', '0'), cdc_alter('person', 'history_retention', '0');
SELECT FROM cdc_cleanup();
SELECT refusal($$SELECT cdc_forget('person', '{4}', '{name}')$$);
SELECT cdc_drop('reader'), cdc_drop('dw.cities', drop_data => true), cdc_drop('dw.names', drop_data => true);
SELECT cdc_forget('person', '{4}', '{name}') > 0 AS erased;
SELECT found('FOUR'), settled(), rebuilt();
SELECT story('dw.people');
DELETE FROM person WHERE id = 4;
SELECT cdc_forget('person', '{4}') > 0 AS erased;
SELECT found('four'), settled(), rebuilt();
SELECT story('dw.visits');

-- Without history, a key with bad data doesn't keep a row that is erased.
CREATE TABLE badge (id int PRIMARY KEY, code text, holder text);
INSERT INTO badge VALUES (1, 'a', 'LOST holder');
SELECT cdc_create_transform('dw.badges', 'SELECT code, holder FROM badge', '{code}', history => false);
SELECT settled();
INSERT INTO badge VALUES (2, 'a', 'two'), (3, 'a', 'three');
DELETE FROM badge WHERE id = 1;
SELECT settled(), found('LOST') ~ 'dw.badges' AS is_kept;
SELECT cdc_forget('badge', '{1}') > 0 AS erased;
SELECT found('LOST'), cdc_drop('dw.badges', drop_data => true);

-- A dropped column, in a transform that still reads it, in one that is built on that, and in one that was replaced.
\o /dev/null
SELECT cdc_create_transform('dw.secret', 'SELECT id, city, lower(ssn) || ssn AS ssn FROM person'),
       cdc_create_transform('dw.former', 'SELECT id, ssn FROM person'),
       cdc_create_transform('dw.by_ssn', 'SELECT ssn, count(*) FROM person GROUP BY ssn'), settled();
SELECT cdc_create_transform('dw.last_secret', 'SELECT max(ssn) FROM dw.secret'), cdc_create_dimension('dw.dim_secret', 'dw.secret'), settled();
\o
UPDATE person SET ssn = 'SSN 22' WHERE id = 2;
SELECT settled();
SELECT cdc_create_transform('dw.former', 'SELECT id, city FROM person', replace => true);
SELECT settled();
ALTER TABLE person DROP ssn;
SELECT refusal($$SELECT cdc_purge_column('person', 'ssn')$$);
SELECT cdc_drop('dw.by_ssn', drop_data => true);
SELECT cdc_purge_column('person', 'ssn') > 0 AS purged;
SELECT found('SSN');
SELECT * FROM dw.secret ORDER BY id;
SELECT cdc_create_transform('dw.secret', 'SELECT id, city, city AS ssn FROM person', replace => true), settled();

-- A forgotten partition leaves the result at every instant.
CREATE TABLE event (id int, day int, what text, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
CREATE TABLE event_1 PARTITION OF event FOR VALUES IN (1);
CREATE TABLE event_2 PARTITION OF event FOR VALUES IN (2);
INSERT INTO event VALUES (1, 1, 'GONE'), (2, 2, 'stays');
SELECT cdc_enable_table('event', on_partition_drop => 'forget');
SELECT cdc_create_transform('dw.events', 'SELECT what, count(*) FROM event GROUP BY what');
SELECT settled();
SELECT cdc_create_transform('dw.kinds', 'SELECT count(*) FROM dw.events'), cdc_create_dimension('dw.dim_event', 'dw.events');
SELECT settled();
-- One call is enough, also if the models have yet to read the partition's last changes.
UPDATE event SET what = 'GONE too' WHERE id = 1;
DROP TABLE event_1;
SELECT FROM cdc_apply();
SELECT (SELECT array_agg(what) FROM dw.events) AS events, (TABLE dw.kinds) AS kinds,
       (SELECT array_agg(what) FROM dw.dim_event) AS members,
       (SELECT count(*) FROM cdc.status WHERE name IN ('dw.events', 'dw.kinds', 'dw.dim_event') AND state = 'streaming');
SELECT cdc_drop('dw.kinds', drop_data => true), cdc_drop('dw.dim_event', drop_data => true);
SELECT settled();
INSERT INTO event VALUES (3, 2, 'stays');
SELECT settled(), rebuilt();
SELECT story('dw.events', 'what');

-- Its keys can still be forgotten in the changes that are retained, although no version is left to rewrite.
CREATE TABLE event_3 PARTITION OF event FOR VALUES IN (3);
INSERT INTO event VALUES (4, 3, 'LATE');
SELECT settled();
DROP TABLE event_3;
SELECT FROM cdc_apply();
SELECT settled(), found('LATE') ~ 'dw_events' AS is_kept;
SELECT cdc_forget('event', '{4, 3}') > 0 AS erased;
SELECT found('LATE');

-- Old versions are searched by the queries that wrote them, also where the present one reads another table.
CREATE TABLE member (id int PRIMARY KEY, name text, club text);
INSERT INTO member VALUES (1, 'OLD name', 'chess'), (2, 'two', 'chess'), (3, 'PAST life', 'golf');
\o /dev/null
SELECT cdc_create_transform('dw.tags', 'SELECT id, name AS tag FROM member'),
       cdc_create_transform('dw.moved', 'SELECT id, name AS tag FROM member'), settled();
SELECT cdc_create_dimension('dw.dim_moved', 'dw.moved'), settled();
UPDATE member SET name = 'one' WHERE id = 1;
SELECT settled(), cdc_alter('member', 'retention', '0'), cdc_alter('member', 'history_retention', '0');
SELECT FROM cdc_cleanup();
CREATE TABLE guest (id int PRIMARY KEY, city text);
SELECT cdc_create_transform('dw.tags', 'SELECT id, club AS tag FROM member', replace => true),
       cdc_create_transform('dw.moved', 'SELECT id, city AS tag FROM guest', replace => true);
\o
SELECT refusal($$SELECT cdc_forget('member', '{1}', '{name}')$$);
SELECT settled();
SELECT cdc_forget('member', '{1}', '{name}') > 0 AS erased;
SELECT found('OLD'), settled(), rebuilt();
SELECT story('dw.tags');

-- A key whose first life has expired looks new. Totals that are older than the input's history may have its values.
\o /dev/null
SELECT cdc_drop('dw.dim_moved', drop_data => true), cdc_drop('dw.moved', drop_data => true);
SELECT cdc_create_transform('dw.clubs', 'SELECT club, min(name) FROM member GROUP BY club'), settled();
DELETE FROM member WHERE id = 3;
SELECT settled();
SELECT FROM cdc_cleanup();
INSERT INTO member VALUES (3, 'three', 'golf');
DELETE FROM member WHERE id = 3;
\o
SELECT refusal($$SELECT cdc_forget('member', '{3}')$$);
SELECT cdc_alter('dw.clubs', 'history_retention', '0'), cdc_alter('dw.clubs', 'retention', '0'), settled();
SELECT FROM cdc_cleanup();
INSERT INTO member VALUES (4, 'NEW member', 'chess');
DELETE FROM member WHERE id = 4;
SELECT cdc_forget('member', '{4}') > 0 AS erased;
SELECT found('NEW');

-- A copy of the key doesn't lead to all old values where a WITH query is used twice, or a total leaves the key out.
CREATE TABLE clerk (id int PRIMARY KEY, boss int, name text);
INSERT INTO clerk VALUES (1, NULL, 'BOSS name'), (2, 1, 'clerk');
\o /dev/null
SELECT cdc_create_transform('dw.bosses', $$
    WITH c AS (SELECT * FROM clerk) SELECT a.id, b.name FROM c a JOIN c b ON b.id = a.boss$$);
SELECT cdc_create_transform('dw.rolled', 'SELECT id, min(name) FROM clerk GROUP BY ROLLUP (id)', '{id}',
                            every => '0.1 seconds');
SELECT settled(), pg_sleep(0.15);
UPDATE clerk SET name = 'anonymous' WHERE id = 1;
SELECT pg_sleep(0.15);
SELECT FROM cdc_apply();
SELECT cdc_alter('clerk', 'retention', '0'), cdc_alter('clerk', 'history_retention', '0');
SELECT FROM cdc_cleanup();
\o
SELECT refusal($$SELECT cdc_forget('clerk', '{1}', '{name}')$$);
SELECT cdc_drop('dw.bosses', drop_data => true);
SELECT refusal($$SELECT cdc_forget('clerk', '{1}', '{name}')$$);
SELECT cdc_drop('dw.rolled', drop_data => true);
SELECT cdc_forget('clerk', '{1}', '{name}') >= 0 AS erased;
SELECT found('BOSS');
