-- A source's column comments reach the columns that copy it.
\i sql/include/store.sql
\i sql/include/models.sql
\pset format unaligned
\pset tuples_only on
CREATE TABLE city (id int PRIMARY KEY, name text);
CREATE TABLE shop (id int PRIMARY KEY, name text, city_id int);
COMMENT ON COLUMN shop.id IS 'The shop''s number';
COMMENT ON COLUMN shop.name IS 'On its sign';
COMMENT ON COLUMN city.name IS 'In English';
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => ARRAY['name', 'upper(shop.name) AS loud', 'city.name AS city'],
                            lookups => ARRAY['city ON city.id = shop.city_id']),
       cdc_create_transform('dw.signs', 'SELECT id, name AS sign, length(name) FROM shop');
SELECT cdc_create_dimension('dw.dim_sign', 'dw.signs');
CREATE VIEW test.comments AS
    SELECT description, string_agg(relname || '.' || attname, ' ' ORDER BY relname COLLATE "C", attname)
    FROM pg_description JOIN pg_class c ON c.oid = objoid JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
    WHERE classoid = 'pg_class'::regclass AND relnamespace::regnamespace::text IN ('dw', 'ods') AND attname !~ '^(hdr|__)'
    GROUP BY 1 ORDER BY description COLLATE "C";
TABLE test.comments;

-- Later comments follow, except where the owner has put one.
COMMENT ON COLUMN dw.dim_shop.name IS 'Mine';
COMMENT ON COLUMN ods.shop_live.name IS 'Mine';
ALTER TABLE shop RENAME name TO title;
COMMENT ON COLUMN shop.title IS 'Over its door';
COMMENT ON COLUMN shop.id IS NULL;
SELECT test.settled();
TABLE test.comments;

-- A column that copies another one now takes that one's comment.
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => ARRAY['title AS name', 'title AS loud', 'city_id::text AS city'],
                            replace => true);
SELECT attname, col_description(attrelid, attnum) FROM pg_attribute
WHERE attrelid = 'dw.dim_shop_current'::regclass AND attname IN ('name', 'loud', 'city') ORDER BY 1;
SELECT count(*) FROM cdc.comment_changes;
