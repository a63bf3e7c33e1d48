-- A warehouse in another database, with plain roles on both sides. test/t/030_remote.pl has the crashes.
\pset format unaligned
\pset footer off
\set SHOW_CONTEXT never
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE ROLE puller LOGIN;
CREATE ROLE keeper LOGIN;
CREATE DATABASE warehouse OWNER keeper;

CREATE TABLE item (id int PRIMARY KEY, label text, manual text);
ALTER TABLE item ALTER manual SET STORAGE EXTERNAL;
INSERT INTO item SELECT i, 'first', repeat(md5(i::text), 200) FROM generate_series(1, 4) i;
CREATE TABLE stock (id int PRIMARY KEY, amount int);
INSERT INTO stock VALUES (1, 0);
SELECT cdc_enable_table(source, role_name => 'puller', retention => '0') FROM unnest('{item, stock}'::regclass[]) source;
GRANT SELECT ON item, stock TO puller;

\c warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
CREATE PROCEDURE create_server(name text, host text, port text, dbname text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($s$
        CREATE SERVER %1$I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %2$L, port %3$L, dbname %4$L);
        CREATE USER MAPPING FOR keeper SERVER %1$I OPTIONS (user 'puller', password_required 'false');
        GRANT USAGE ON FOREIGN SERVER %1$I TO keeper$s$, name, host, port, dbname);
END $$;
CALL create_server('shop', :'host', :'port', :'shop');
\c warehouse keeper
IMPORT FOREIGN SCHEMA public LIMIT TO (item, stock) FROM SERVER shop INTO public;
SELECT cdc_enable_table(source, capture => 'remote') FROM unnest('{item, stock}'::regclass[]) source;

-- Large values arrive whole, although the shop's changes omit them.
\c :shop postgres
UPDATE item SET label = 'second' WHERE id = 1;
UPDATE item SET id = 5 WHERE id = 2;
DELETE FROM item WHERE id = 3;
INSERT INTO item VALUES (3, 'back', repeat('x', 5000));
BEGIN;
DELETE FROM item WHERE id = 4;
INSERT INTO item VALUES (4, 'replaced', repeat('y', 5000));
UPDATE stock SET amount = 1;
COMMIT;
SELECT cdc_scan() > 0 AS scanned;
\c warehouse keeper
SELECT name, changes FROM cdc_apply();
SELECT id, label, left(manual, 4), length(manual), hdr__operation FROM ods.item_history ORDER BY id, hdr__from_timestamp;
SELECT cdc_set_as_of(hdr__from_timestamp) FROM ods.item_history WHERE id = 5;
SELECT id, label, length(manual) FROM item ORDER BY id;

-- A call that pulls several tables tells the shop how far each had come, but not of its own transaction's pulls.
\c :shop postgres
UPDATE item SET label = 'third' WHERE id = 1;
UPDATE stock SET amount = 2;
SELECT name, changes FROM cdc_apply();
\c warehouse keeper
BEGIN;
SELECT name, changes FROM cdc_apply();
SELECT name, changes FROM cdc_apply();
COMMIT;
\c :shop postgres
SELECT cdc_cleanup() > 0 AS cleaned;
SELECT ARRAY(SELECT label FROM ods.item_changes) AS item, ARRAY(SELECT amount FROM ods.stock_changes) AS stock;

-- The first load is the shop's store, which the changes follow on. The source may be ahead of it. A user from
-- whom row security would hide rows gets none.
CREATE TABLE lease (id int PRIMARY KEY, holder text);
INSERT INTO lease VALUES (1, 'puller'), (2, 'another');
ALTER TABLE lease ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON lease USING (holder = current_user);
CREATE TABLE price (id int PRIMARY KEY, cents int);
INSERT INTO price VALUES (1, 100);
CREATE TABLE late (id int PRIMARY KEY);
INSERT INTO late VALUES (1);
GRANT SELECT ON lease, price, late TO puller;
SELECT cdc_enable_table('lease', role_name => 'puller');
SELECT cdc_enable_table('price', role_name => 'puller', capture => 'compare');
SELECT cdc_enable_table('late', role_name => 'puller', initial_load => 'background');
UPDATE price SET cents = 1;
INSERT INTO lease VALUES (3, 'unapplied');
\c warehouse keeper
IMPORT FOREIGN SCHEMA public LIMIT TO (lease, price, late) FROM SERVER shop INTO public;
SELECT cdc_enable_table('lease', capture => 'remote');
\c :shop postgres
SELECT cdc_alter('public_lease', 'row_security', 'false');
\c warehouse keeper
SELECT cdc_enable_table(source, capture => 'remote') FROM unnest('{lease, price}'::regclass[]) source;
SELECT cdc_enable_table('late', capture => 'remote');
\c :shop postgres
UPDATE price SET cents = 100;
SELECT cdc_reload('price'), count(*) > 0 AS applied FROM cdc_apply();
\c warehouse keeper
SELECT cdc_enable_table('late', capture => 'remote', initial_load => 'background');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT id, holder, hdr__operation FROM ods.lease_history ORDER BY id;
SELECT (SELECT cents FROM ods.price_current), (SELECT id FROM ods.late_current);

-- Pulling stops while policies would hide rows, and misses nothing once they pass every row.
\c :shop postgres
SELECT cdc_alter('lease', 'row_security', 'true');
INSERT INTO lease VALUES (4, 'puller'), (5, 'another');
SELECT cdc_scan() > 0 AS scanned;
\c warehouse keeper
SELECT changes FROM cdc_apply('lease');
\c :shop postgres
CREATE POLICY everything ON lease TO puller USING (true);
\c warehouse keeper
SELECT changes FROM cdc_apply('lease');

-- A rewrite in the shop hides the store's rows from an older snapshot, which a load must not take for an empty table.
\c :shop postgres
CREATE TABLE shelf (id int PRIMARY KEY, width int);
INSERT INTO shelf VALUES (1, 80);
CREATE TABLE vacant (id int PRIMARY KEY);
SELECT cdc_enable_table(source, role_name => 'puller') FROM unnest('{shelf, vacant}'::regclass[]) source;
\c warehouse keeper
IMPORT FOREIGN SCHEMA public LIMIT TO (shelf, vacant) FROM SERVER shop INTO public;
BEGIN;
SELECT cdc_enable_table('vacant', capture => 'remote');
\setenv PGDATABASE :shop
\! psql -Xqc "ALTER TABLE shelf ALTER width TYPE bigint"
SELECT cdc_enable_table('shelf', capture => 'remote');
ROLLBACK;
SELECT cdc_enable_table('shelf', capture => 'remote');
SELECT id, width FROM ods.shelf_current;

-- The pull follows the foreign table: the remote names of its columns,
\c :shop postgres
ALTER TABLE stock RENAME amount TO units;
ALTER TABLE stock ADD shelf text;
UPDATE stock SET units = 3, shelf = 'top';
SELECT cdc_scan() > 0 AS scanned;
\c warehouse keeper
ALTER FOREIGN TABLE stock ALTER amount OPTIONS (SET column_name 'units'), ADD place text OPTIONS (column_name 'shelf');
SELECT name, changes FROM cdc_apply('stock');
SELECT amount, place FROM ods.stock_current;

-- and its server, when both are made anew. What happened meanwhile arrives.
\c warehouse postgres
SET client_min_messages = warning;
DROP SERVER shop CASCADE;
CALL create_server('new_shop', :'host', :'port', :'shop');
\c :shop postgres
UPDATE item SET label = 'meanwhile' WHERE id = 1;
SELECT cdc_scan() > 0 AS scanned;
\c warehouse keeper
IMPORT FOREIGN SCHEMA public LIMIT TO (item) FROM SERVER new_shop INTO public;
SELECT cdc_enable_table('item', capture => 'remote');
SELECT name, changes FROM cdc_apply('item');
SELECT label FROM ods.item_history WHERE id = 1 ORDER BY hdr__from_timestamp;
SELECT * FROM cdc_verify('item');

-- A third database can pull from the warehouse. Its first versions precede the changes that were still on their way:
-- those that the warehouse had not pulled, and those that it had not applied.
\c :shop postgres
CREATE DATABASE mart OWNER keeper;
CREATE TABLE unpulled (id int PRIMARY KEY, v int);
CREATE TABLE unapplied (id int PRIMARY KEY, v int);
INSERT INTO unpulled VALUES (1, 0);
INSERT INTO unapplied VALUES (1, 0);
SELECT cdc_enable_table(source, role_name => 'puller') FROM unnest('{unpulled, unapplied}'::regclass[]) source;
UPDATE unapplied SET v = 1;
SELECT cdc_scan() > 0 AS scanned;
UPDATE unpulled SET v = 1;
\c warehouse keeper
IMPORT FOREIGN SCHEMA public LIMIT TO (unpulled, unapplied) FROM SERVER new_shop INTO public;
SELECT cdc_enable_table(source, capture => 'remote', role_name => 'puller')
FROM unnest('{unpulled, unapplied}'::regclass[]) source;
\c mart postgres
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
CREATE SERVER warehouse FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname 'warehouse');
CREATE USER MAPPING FOR postgres SERVER warehouse OPTIONS (user 'puller');
IMPORT FOREIGN SCHEMA public LIMIT TO (unpulled, unapplied) FROM SERVER warehouse INTO public;
SELECT cdc_enable_table('unpulled', capture => 'remote'), cdc_create_dimension('dim_unpulled', 'unpulled');
\c warehouse keeper
BEGIN;
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not yet'; END $$;
CREATE TRIGGER refuse BEFORE UPDATE ON ods_internal.unapplied__current FOR EACH ROW EXECUTE FUNCTION refuse();
SELECT count(*) > 0 AS applied FROM cdc_apply();
DROP TRIGGER refuse ON ods_internal.unapplied__current;
COMMIT;
\c mart postgres
SELECT cdc_enable_table('unapplied', capture => 'remote'), cdc_create_dimension('dim_unapplied', 'unapplied');
SELECT count(*) > 0 AS applied FROM cdc_apply();
\c :shop postgres
SELECT cdc_scan() > 0 AS scanned;
SELECT hdr__from_timestamp AS unpulled_at FROM ods.unpulled_live \gset
SELECT hdr__from_timestamp AS unapplied_at FROM ods.unapplied_live \gset
\c warehouse keeper
SELECT count(*) > 0 AS applied FROM cdc_apply();
\c mart postgres
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT v, start_date = :'unpulled_at' AS at_commit FROM dim_unpulled ORDER BY version;
SELECT v, start_date = :'unapplied_at' AS at_commit FROM dim_unapplied ORDER BY version;

-- A key that gains a column in the shop must gain it in the warehouse too.
\c :shop postgres
CREATE TABLE bin (id int PRIMARY KEY, site int NOT NULL);
INSERT INTO bin VALUES (1, 1);
GRANT SELECT ON bin TO puller;
SELECT cdc_enable_table('bin', role_name => 'puller');
\c warehouse keeper
IMPORT FOREIGN SCHEMA public LIMIT TO (bin) FROM SERVER new_shop INTO public;
SELECT cdc_enable_table('bin', capture => 'remote');
\c :shop postgres
UPDATE bin SET site = 2;
ALTER TABLE bin DROP CONSTRAINT bin_pkey, ADD PRIMARY KEY (id, site);
INSERT INTO bin VALUES (1, 3);
SELECT cdc_scan() > 0 AS scanned;
\c warehouse keeper
SELECT FROM cdc_apply('bin');
SELECT cdc_disable_table('bin');
SELECT cdc_enable_table('bin', capture => 'remote', key_columns => '{id, site}');
SELECT FROM cdc_apply('bin');
SELECT hdr__operation, id, site FROM ods.bin_history ORDER BY site, hdr__from_timestamp;
