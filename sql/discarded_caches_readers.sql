-- Row security, time travel, the feed and undo, while the server's caches are emptied all the time.
CREATE ROLE ann;
CREATE TABLE note (id int PRIMARY KEY, author name);
INSERT INTO note VALUES (1, 'ann'), (2, 'bob');
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_notes ON note USING (author = current_user);
GRANT SELECT ON note TO ann;
SELECT cdc_enable_table('note', role_name => 'ann');
INSERT INTO note VALUES (3, 'ann');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT hdr__lsn AS lsn FROM ods.note_changes \gset
\i sql/include/discard_caches.sql
SET ROLE ann;
SELECT id FROM ods.note_current ORDER BY id;
BEGIN;
SELECT cdc_set_as_of('infinity', true);
SELECT id FROM note ORDER BY id;
COMMIT;
RESET ROLE;
SELECT id, "__$operation" FROM cdc.public_note_ct;
SELECT cdc_undo(:lsn);
RESET debug_discard_caches;
SELECT id FROM ods.note_live ORDER BY id;
