-- cdc_forget with columns, in the store. Every value that is to go has SECRET in it.
\i sql/include/erase.sql
CREATE DOMAIN required AS text NOT NULL;
CREATE TABLE person (id int PRIMARY KEY, name required, email text, city text DEFAULT 'unknown');
INSERT INTO person VALUES (1, 'SECRET ann', 'SECRET a', 'Oslo'), (2, 'bob', NULL, 'Rome'), (3, 'GONE cy', 'GONE c', 'Bern');
SELECT cdc_enable_table('person');
SELECT settled();
SELECT cdc_create_consumer('mirror', '{person}');
SELECT clock_timestamp() AS at_first \gset
UPDATE person SET email = 'SECRET b' WHERE id = 1;
UPDATE person SET city = 'Bergen', email = 'SECRET b' WHERE id IN (1, 2);
UPDATE person SET email = 'bob@' WHERE id = 2;
SELECT cdc_forget('person', '{2}', '{email}') AS rows;
BEGIN;
UPDATE person SET email = 'SECRET c' WHERE id = 1;
UPDATE person SET name = 'anonymous', email = NULL, city = 'Tromso' WHERE id = 1;
COMMIT;
SELECT max(hdr__lsn) AS anonymised FROM ods.person_changes \gset

-- Wrong arguments.
SELECT refusal($$SELECT cdc_forget('person', '{1}', '{id}')$$);
SELECT refusal($$SELECT cdc_forget('person', '{1}', '{mail}')$$);
SELECT refusal($$SELECT cdc_forget('person', '{1}', '{}')$$);
SELECT refusal($$SELECT cdc_forget('person', '{1}', '{NULL}')$$);
SELECT refusal($$SELECT cdc_forget('person', '{1, 2}', '{name}')$$);
SELECT cdc_forget('person', '{99}', '{name}') AS rows;

-- The changes are not applied yet. Versions, masks and the open version stay, and a second call has nothing to do.
SELECT found('SECRET');
SELECT cdc_forget('person', '{1}', columns => '{name, EMAIL}') AS rows;
SELECT cdc_forget('person', '{1}', columns => '{name, email}') AS rows;
SELECT found('SECRET'), settled();
SELECT hdr__operation, hdr__changed_columns, name, email, city FROM ods.person_history WHERE id = 1 ORDER BY hdr__from_timestamp;
SELECT "__$operation", "__$update_mask", name, email, city FROM cdc.public_person_ct WHERE id = 1 ORDER BY "__$start_lsn", "__$seqval", 1;
SELECT old_row, new_row FROM cdc_audit_log('person', '{1}');
SELECT cdc_drop('mirror');

-- A deleted key loses its last values too.
DELETE FROM person WHERE id = 3;
SELECT cdc_forget('person', '{3}', '{email, city}') AS rows;
SELECT versions('ods.person_history');

-- Undo and restore leave erased values alone, and give a row that comes back its defaults. A true NULL is restored.
BEGIN;
SELECT cdc_undo(:anonymised);
TABLE person ORDER BY id;
ROLLBACK;
INSERT INTO person VALUES (4, 'di', NULL, 'Graz');
SELECT clock_timestamp() AS with_di \gset
UPDATE person SET email = 'new@' WHERE id IN (1, 4);
SELECT cdc_restore('person', :'with_di');
TABLE person ORDER BY id;
SELECT cdc_restore('person', :'at_first', max_deleted => 1);
TABLE person ORDER BY id;
SELECT cdc_restore('person', :'at_first');
DELETE FROM person WHERE id = 1;
SELECT refusal(format($$SELECT cdc_restore('person', %L)$$, :'at_first'));
SELECT settled();

-- A row that still has the value keeps it, with a warning.
UPDATE person SET city = 'Pisa' WHERE id = 2;
SELECT cdc_forget('person', '{2}', '{name}') AS rows;
SELECT versions('ods.person_history') OFFSET 1 LIMIT 1;
SELECT settled();

-- A change to the columns must be applied. One to other columns needn't.
BEGIN;
UPDATE person SET name = 'b' WHERE id = 2;
SELECT refusal($$SELECT cdc_forget('person', '{2}', '{name}')$$);
SELECT cdc_forget('person', '{2}', '{city}') AS rows;
COMMIT;
SELECT cdc_pause('person');
UPDATE person SET email = 'later@' WHERE id = 2;
SET client_min_messages = error;
SELECT refusal($$SELECT cdc_forget('person', '{2}', '{email}')$$);
SET client_min_messages = warning;
SELECT cdc_resume('person');
SELECT settled();

-- The record follows the key's name and type, and goes with the key or its history.
ALTER TABLE person RENAME id TO number;
ALTER TABLE person ALTER number TYPE bigint USING number + 100;
SELECT settled();
SELECT DISTINCT number FROM ods_internal.person__erasures ORDER BY 1;
SELECT cdc_forget('person', '{101}') > 0 AS forgotten;
SELECT DISTINCT number FROM ods_internal.person__erasures ORDER BY 1;
UPDATE person SET name = 'last';
SELECT settled();
SELECT expire_history();
SELECT count(*) FROM ods_internal.person__erasures;

-- Large values that versions and changes share, in a table too wide to keep old values beside the new.
CREATE FUNCTION test.bulky(start text) RETURNS text LANGUAGE sql
    RETURN start || (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 300) i);
SELECT format('CREATE TABLE wide (id int PRIMARY KEY, %s, note text, other text)', string_agg('c' || i || ' int', ', ')) AS create
FROM generate_series(1, 130) i \gset
:create;
ALTER TABLE wide ALTER note SET STORAGE EXTERNAL, ALTER other SET STORAGE EXTERNAL;
INSERT INTO wide (id, note, other) VALUES (1, bulky('SECRET'), bulky('kept'));
CREATE TABLE large (id int PRIMARY KEY, n int, note text, other text);
ALTER TABLE large ALTER note SET STORAGE EXTERNAL, ALTER other SET STORAGE EXTERNAL;
INSERT INTO large VALUES (1, 0, bulky('SECRET'), bulky('kept'));
SELECT cdc_enable_table('wide'), cdc_enable_table('large');
SELECT settled();
UPDATE wide SET c1 = 1; UPDATE wide SET c1 = 2; UPDATE wide SET note = bulky('blank'); UPDATE wide SET c1 = 3;
UPDATE large SET n = 1; UPDATE large SET n = 2; UPDATE large SET note = bulky('blank'); UPDATE large SET n = 3;
SELECT settled();
SELECT found('SECRET');
SET client_min_messages = error;
SELECT cdc_forget('wide', '{1}', '{note}') > 0 AS wide, cdc_forget('large', '{1}', '{note}') > 0 AS large;
SET client_min_messages = warning;
UPDATE large SET n = 4;
SELECT found('SECRET'), settled();
SELECT n, left(note, 5) AS note, left(other, 4) AS other FROM ods.large_history ORDER BY hdr__from_timestamp;
SELECT n, left(note, 5) AS note, left(other, 4) AS other FROM ods.large_changes ORDER BY hdr__lsn;

-- Originals, misfits and earlier namesakes go along, and a conversion makes no value of the NULL.
CREATE TABLE card (id int PRIMARY KEY, code text, hint text);
INSERT INTO card VALUES (1, 'SECRET first', 'h');
SELECT cdc_enable_table('card');
SELECT settled();
ALTER TABLE card DROP code;
ALTER TABLE card ADD code text DEFAULT 'none';
UPDATE card SET code = 'SECRET and too long';
SELECT clock_timestamp() AS with_secret \gset
UPDATE card SET code = 'SECRET';
UPDATE card SET code = 'x';
ALTER TABLE card ALTER code TYPE varchar(6);
ALTER TABLE card ALTER code TYPE varchar(6) USING lower(code);
SELECT settled();
SELECT shape_of('ods.card_history');
SELECT cdc_forget('card', '{1}', '{code}') > 0 AS erased;
SELECT found('SECRET'), found('secret'), settled();
ALTER TABLE card ALTER code TYPE text USING coalesce(code, 'made up'), ALTER hint TYPE text USING hint || code;
SELECT settled();
SELECT cdc_restore('card', :'with_secret');
TABLE card;

-- A row is still followed through a key change whose changes have expired.
CREATE TABLE moved (id int PRIMARY KEY, name text, uncaptured text DEFAULT 'new');
INSERT INTO moved VALUES (1, 'SECRET', 'own');
SELECT cdc_enable_table('moved', excluded_columns => '{uncaptured}', retention => '0');
SELECT settled();
SELECT clock_timestamp() AS unmoved \gset
UPDATE moved SET id = 2;
SELECT cdc_forget('moved', '{1}', '{name}') > 0 AS erased, cdc_cleanup() > 0 AS expired;
UPDATE moved SET name = 'anonymous';
SELECT cdc_restore('moved', :'unmoved');
TABLE moved;

-- The record follows a key that gains a column, and loses it again.
CREATE TABLE booking (id int PRIMARY KEY, day int NOT NULL, guest text, room int);
INSERT INTO booking VALUES (1, 1, 'SECRET', 1), (2, 1, NULL, 2);
SELECT cdc_enable_table('booking');
SELECT settled();
SELECT clock_timestamp() AS booked \gset
UPDATE booking SET guest = 'anonymous', room = room + 10;
SELECT cdc_forget('booking', '{1}', '{guest}') AS rows;
ALTER TABLE booking DROP CONSTRAINT booking_pkey, ADD PRIMARY KEY (id, day);
SELECT id, day FROM ods_internal.booking__erasures;
SELECT cdc_forget('booking', '{1, 1}', '{room}') AS rows, settled();
ALTER TABLE booking DROP CONSTRAINT booking_pkey, ADD PRIMARY KEY (id);
SELECT cdc_restore('booking', :'booked'), settled();
TABLE booking ORDER BY id;

-- No history, and no source.
CREATE TABLE bare (id int PRIMARY KEY, name text);
SELECT cdc_enable_table('bare', history => false);
INSERT INTO bare VALUES (1, 'BARE'), (2, 'BARE');
DELETE FROM bare WHERE id = 1;
SELECT cdc_forget('bare', '{1}', '{name}') AS rows;
DROP TABLE bare;
SELECT cdc_forget('public_bare', '{2}', '{name}') AS rows;
SELECT found('BARE');

-- A policy that passes NULL doesn't pass an erased value, and only the owner erases.
CREATE ROLE regress_erase_owner;
CREATE ROLE regress_erase_reader;
CREATE TABLE note (id int PRIMARY KEY, holder text, body text);
INSERT INTO note VALUES (1, 'ann', 'private'), (2, NULL, 'public');
ALTER TABLE note OWNER TO regress_erase_owner, ENABLE ROW LEVEL SECURITY;
CREATE POLICY shared ON note USING (holder IS NULL);
SET ROLE regress_erase_owner;
SELECT cdc_enable_table('note', role_name => 'regress_erase_reader');
UPDATE note SET body = body || ' again';
SELECT clock_timestamp() AS unreleased \gset
BEGIN;
UPDATE note SET body = 'private still' WHERE id = 1;
UPDATE note SET holder = NULL, body = 'released' WHERE id = 1;
COMMIT;
GRANT SELECT ON note TO regress_erase_reader;
SET ROLE regress_erase_reader;
SELECT refusal($$SELECT cdc_forget('note', '{1}', '{holder}')$$);
SET ROLE regress_erase_owner;
SELECT cdc_forget('note', '{1}', '{holder}') AS rows;
SET ROLE regress_erase_reader;
SELECT versions('ods.note_history');
SELECT versions('ods.note_live_history');
SELECT hdr__operation, id, body FROM ods.note_changes ORDER BY 2, 3;
SELECT operation, old_row, new_row FROM cdc_audit_log('note');
SELECT operation, old_row, new_row FROM cdc_diff('note', :'unreleased');
SELECT cdc_set_as_of(:'unreleased');
SELECT id, body FROM note;
SELECT cdc_set_as_of(NULL);
RESET ROLE;
SELECT cdc_drop('note', drop_data => true);
DROP OWNED BY regress_erase_owner, regress_erase_reader;
DROP ROLE regress_erase_owner, regress_erase_reader;
