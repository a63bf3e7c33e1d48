-- A value that is too long for a B-tree doesn't stop a table whose history is indexed by its column.
\i sql/include/as_of.sql
\pset tuples_only on
CREATE FUNCTION noise(digests int) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(md5(i::text), '') FROM generate_series(1, digests) i
$$;
CREATE VIEW lookups AS
SELECT t.relname::text COLLATE "C" AS store, regexp_replace(pg_get_indexdef(indexrelid), '.* USING ', '') COLLATE "C" AS index
FROM pg_index JOIN pg_class t ON t.oid = indrelid
WHERE t.relname ~ '__(current|prior)$' AND NOT indisunique ORDER BY 1, 2;

CREATE TABLE page (id int PRIMARY KEY, site int, url text, title text, body bytea);
INSERT INTO page VALUES (1, 1, 'a', 'first', 'x');
SELECT cdc_enable_table('page');
SELECT cdc_create_history_index('page', '{site, url}'), cdc_create_history_index('page', '{title}'),
       cdc_create_history_index('page', '{body}');
CALL mark('short');

-- Only the indexes of the long value are replaced, whichever of the server's two limits it passes.
UPDATE page SET url = noise(100);
SELECT changes FROM cdc_apply('page');
TABLE lookups;
CALL mark('long');
UPDATE page SET url = 'b', body = noise(1000)::bytea;
SELECT changes FROM cdc_apply('page');
TABLE lookups;
SELECT count(*) FROM cdc_verify('page');
SET enable_seqscan = off;
SELECT id, title FROM ods.page_as_of(at('long')) WHERE site = 1 AND url = noise(100);
SELECT id, title FROM ods.page_as_of(at('short')) WHERE site = 1 AND url = 'a';
RESET enable_seqscan;

-- Repeating the call changes nothing, and the export still has it.
SELECT cdc_create_history_index('page', '{site, url}');
SELECT count(*) FROM lookups;
SELECT count(*) FROM regexp_matches(cdc_definition('page'), 'cdc_create_history_index', 'g');
SELECT cdc_drop('page', drop_data => true);

-- The value is there before the index.
CREATE TABLE link (id int PRIMARY KEY, url text);
INSERT INTO link VALUES (1, noise(1000));
SELECT cdc_enable_table('link');
SELECT cdc_create_history_index('link', '{url}');
TABLE lookups;
SELECT cdc_drop('link', drop_data => true);

-- The value comes with the first load.
SELECT cdc_enable_table('link', initial_load => 'background');
SELECT cdc_create_history_index('link', '{url}');
SELECT changes FROM cdc_apply('link');
SELECT id, length(url) FROM ods.link_current;
SELECT cdc_drop('link', drop_data => true);

-- A model indexes the columns that its lookups join by.
CREATE TABLE city (code text PRIMARY KEY, name text);
CREATE TABLE shop (id int PRIMARY KEY, city_code text);
INSERT INTO city VALUES ('LIS', 'Lisbon');
INSERT INTO shop VALUES (1, 'LIS');
SELECT cdc_create_dimension('dim_shop', 'shop', attributes => '{name}', lookups => '{city ON city.code = city_code}');
SELECT count(*) > 0 FROM cdc_apply();
INSERT INTO shop VALUES (2, noise(100));
SELECT count(*) > 0 FROM cdc_apply();
UPDATE city SET name = 'Lisboa';
SELECT count(*) > 0 FROM cdc_apply();
SELECT id, name FROM dim_shop WHERE is_current AND id IS NOT NULL ORDER BY id;
SELECT count(*) FROM cdc_verify('dim_shop');
TABLE lookups;

-- The value comes with an import, below and above the length up to which the server names the index. A B-tree on
-- just the key stays.
CREATE TABLE note (id text PRIMARY KEY, title text, body text);
INSERT INTO note VALUES (1, 'short', 'short');
SELECT cdc_enable_table('note');
CREATE INDEX ON ods_internal.note__prior (id, hdr__to_timestamp);
SELECT cdc_create_history_index('note', '{title}'), cdc_create_history_index('note', '{body}');
CREATE TABLE old_note (id text, title text, body text, valid_from timestamptz, valid_to timestamptz);
INSERT INTO old_note VALUES (1, noise(100), 'short', '2020-01-01', '2021-01-01');
SELECT cdc_import_history('note', 'old_note', 'valid_from', 'valid_to');
UPDATE old_note SET id = 2, title = 'short', body = noise(1000);
SELECT cdc_import_history('note', 'old_note', 'valid_from', 'valid_to');
SELECT id, length(title), length(body) FROM ods.note_as_of('2020-06-01') ORDER BY id;
SELECT * FROM lookups WHERE store ~ 'note';
SELECT count(*) FROM cdc_verify('note');

-- An array has a hash index only if its elements can be hashed.
CREATE TABLE signal (id int PRIMARY KEY, frames varbit[]);
SELECT cdc_enable_table('signal');
SELECT cdc_create_history_index('signal', '{frames}');
INSERT INTO signal VALUES (1, ARRAY[('x' || noise(200))::varbit]);
SELECT changes FROM cdc_apply('signal');
SELECT id, length(frames[1]) FROM ods.signal_current;

-- The value comes with a transform's restated history. Its consumers are told of each rewritten row once.
CREATE TABLE draft (id int PRIMARY KEY, title text, body text);
INSERT INTO draft VALUES (1, 'one', 'short'), (2, 'two', noise(100)), (3, 'three', noise(1000));
SELECT cdc_create_transform('shown', 'SELECT id, title AS words, title AS more FROM draft');
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_history_index('shown', '{words}'), cdc_create_history_index('shown', '{more}');
SELECT cdc_create_transform('shown', 'SELECT id, left(body, 3200) AS words, body AS more FROM draft', replace => true);
SELECT id, length(words), length(more) FROM shown_history ORDER BY id;
SELECT id, count(*) FROM ods_internal.public_shown__changes GROUP BY id ORDER BY id;
SELECT * FROM lookups WHERE store ~ 'shown';
SELECT count(*) FROM cdc_verify('shown');
