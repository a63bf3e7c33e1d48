-- Migrations in a followed schema, as applications write them, keep one history for one name.
\i sql/include/store.sql
\i sql/include/instants.sql
\i sql/include/following.sql
SELECT FROM cdc_enable_schema('public', follow => true);

-- Partitioning by time, with the old table as the first partition
CREATE TABLE event (id int PRIMARY KEY, day date NOT NULL);
INSERT INTO event VALUES (1, '2020-01-01');
SELECT remember('event');
BEGIN;
ALTER TABLE event RENAME TO event_old;
ALTER TABLE event_old DROP CONSTRAINT event_pkey;
CREATE TABLE event (id int, day date, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
ALTER TABLE event ATTACH PARTITION event_old DEFAULT;
COMMIT;
INSERT INTO event VALUES (1, '2021-01-01');
SELECT key_of('public_event'), settle('event'), past('event');

-- The same, a step in each transaction, so that capture has ended before the name is taken
CREATE TABLE visit (id int PRIMARY KEY, day date NOT NULL);
INSERT INTO visit VALUES (1, '2020-01-01');
SELECT remember('visit');
ALTER TABLE visit DROP CONSTRAINT visit_pkey;
ALTER TABLE visit RENAME TO visit_old;
CREATE TABLE visit (id int, day date, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
ALTER TABLE visit ATTACH PARTITION visit_old DEFAULT;
SELECT key_of('public_visit'), settle('visit'), past('visit');

-- A table whose capture has ended is dropped and made again.
ALTER TABLE visit DROP CONSTRAINT visit_pkey;
DROP TABLE visit;
CREATE TABLE visit (id int, day date, PRIMARY KEY (id, day));
SELECT settle('visit'), past('visit');

-- A join table gets an id, and later loses the unique index that was its key.
CREATE TABLE tagging (post int NOT NULL, tag int NOT NULL, CONSTRAINT pair UNIQUE (post, tag));
INSERT INTO tagging VALUES (1, 1), (1, 2);
SELECT remember('tagging', 'post, tag');
ALTER TABLE tagging ADD id serial PRIMARY KEY;
SELECT settle('tagging');
ALTER TABLE tagging DROP CONSTRAINT pair;
INSERT INTO tagging VALUES (1, 2);
SELECT key_of('public_tagging'), settle('tagging'), past('tagging', 'post, tag');
TABLE captured;

-- A key of another type, or one that two rows have shared, is another key.
CREATE TABLE token (id int PRIMARY KEY);
INSERT INTO token VALUES (1);
DROP TABLE token;
CREATE TABLE token (id uuid PRIMARY KEY);
INSERT INTO token VALUES ('00000000-0000-0000-0000-000000000001');
BEGIN; DROP TABLE event; CREATE TABLE event (id int PRIMARY KEY, day date); COMMIT;
SELECT settle('token', 'token_2'), settle('event', 'event_2');
SELECT * FROM captured WHERE name ~ 'token|event';

-- The table that a swap leaves behind says why it isn't captured, until it is altered.
BEGIN; ALTER TABLE visit RENAME TO visit_old; CREATE TABLE visit (LIKE visit_old INCLUDING ALL); COMMIT;
TABLE cdc.uncaptured_tables;
ALTER TABLE visit_old ADD note text;
TABLE cdc.uncaptured_tables;

-- The call that starts following numbers a name that is taken, as following itself does.
CREATE SCHEMA tenant CREATE TABLE t (id int PRIMARY KEY);
SELECT * FROM cdc_enable_schema('tenant', follow => true);
ALTER SCHEMA tenant RENAME TO archived;
CREATE SCHEMA tenant CREATE TABLE t (id int PRIMARY KEY);
SELECT * FROM cdc_enable_schema('tenant', follow => true);

-- Monitors read the reasons, so those quote no message that may have a row's value.
CREATE SCHEMA landing;
SELECT FROM cdc_enable_schema('landing', follow => true, capture => 'compare', key_columns => '{name}');
CREATE TABLE landing.twins AS SELECT text 'secret' AS name FROM generate_series(1, 2);
TABLE cdc.uncaptured_tables;
DROP TABLE landing.twins;

-- cdc_health lists a table whose enabling fails, but none that is merely keyless.
SET client_min_messages = error;
CREATE PUBLICATION everything FOR ALL TABLES;
SET client_min_messages = warning;
CREATE TABLE published (id int PRIMARY KEY);
DROP PUBLICATION everything;
CREATE TABLE keyless (id int);
CREATE TABLE keyless_parted (id int) PARTITION BY RANGE (id);
CREATE TABLE keyless_part PARTITION OF keyless_parted DEFAULT;
TABLE cdc.uncaptured_tables;
SELECT * FROM cdc_health('0') WHERE name IS NOT NULL AND problem NOT LIKE 'it lags%';
SELECT * FROM cdc_health('1 hour') WHERE name IS NOT NULL;
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
SELECT * FROM cdc_health('0') WHERE name IS NOT NULL;
RESET ROLE;
GRANT pg_monitor TO regress_stranger;
SET ROLE regress_stranger;
SELECT name FROM cdc_health('0') WHERE problem LIKE 'it could not%';
RESET ROLE;
SELECT cdc_enable_table('published');
SELECT name FROM cdc_health('0') WHERE problem LIKE 'it could not%';

-- A migration's new table was captured under its temporary name too. Erasing reaches that copy.
CREATE TABLE person (id int PRIMARY KEY, email text, ssn text);
INSERT INTO person VALUES (1, 'ann@x', 's1'), (2, 'bob@x', 's2'), (3, 'cy@x', 's3');
CREATE TABLE person_new (LIKE person INCLUDING ALL);
INSERT INTO person_new TABLE person;
BEGIN; DROP TABLE person; ALTER TABLE person_new RENAME TO person; COMMIT;
DELETE FROM person WHERE id = 1;
UPDATE person SET email = NULL WHERE id = 2;
ALTER TABLE person DROP ssn;
SELECT cdc_forget('person', '{1}') > 0, cdc_forget('person', '{2}', columns => '{email}') > 0;
SELECT cdc_purge_column('person', 'ssn') > 0;
SELECT id, email, ssn FROM ods.person_new_history UNION SELECT id, email, ssn FROM ods.person_new_changes ORDER BY 1;

-- That copy follows the renaming of columns, also to the name of one that has been dropped.
ALTER TABLE person RENAME id TO person_id;
ALTER TABLE person RENAME email TO ssn;
ALTER TABLE person RENAME ssn TO mail;
UPDATE person SET mail = NULL WHERE person_id = 3;
SELECT cdc_forget('person', '{3}', columns => '{mail}') > 0;
SELECT count(*) FROM ods.person_new_history h WHERE h::text LIKE '%cy@x%';

-- A dropped column that has given way to a namesake is found there under its old name.
CREATE TABLE card (id int PRIMARY KEY, pin text, code text);
CREATE TABLE card_new (LIKE card INCLUDING ALL);
INSERT INTO card_new VALUES (1, 'secret pin', 'secret code');
BEGIN; DROP TABLE card; ALTER TABLE card_new RENAME TO card; COMMIT;
ALTER TABLE card DROP pin;
ALTER TABLE card ADD pin text;
ALTER TABLE card RENAME pin TO puk;
ALTER TABLE card RENAME code TO cvc;
ALTER TABLE card DROP cvc;
SELECT FROM cdc_purge_column('card', 'pin__2') a, cdc_purge_column('card', 'cvc') b;
SELECT count(*) AS versions, count(*) FILTER (WHERE h::text LIKE '%secret%') AS secrets FROM ods.card_new_live_history h;

-- Where that copy has another key, the call is refused until the copy is dropped.
ALTER TABLE person ADD n serial;
ALTER TABLE person DROP CONSTRAINT person_new_pkey, ADD PRIMARY KEY (person_id, n);
ALTER TABLE person DROP CONSTRAINT person_pkey, ADD PRIMARY KEY (n);
SELECT FROM cdc_forget('person', '{1}', columns => '{mail}');
SELECT FROM cdc_drop('public_person_new', drop_data => true);
SELECT FROM cdc_forget('person', '{1}', columns => '{mail}');
