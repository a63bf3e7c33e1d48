-- A file as people save it reads like a clean one, or gets an error with its line and cause.
\i sql/include/jobs.sql
SELECT cdc_create_file_format('sale', 'id int, customer_name text, amount numeric, day date');
SELECT cdc_create_file_format('german', 'id int, customer_name text, amount numeric, day date', delimiter => ';',
    skip_rows => 2, encoding => 'Windows-1252', date_format => 'DD.MM.YYYY', decimal_mark => ',');
\set clean 'id,customer_name,amount,day\n1,"Müller, A",1.50,2024-02-01\n2,"two\nlines",,2024-12-31\n'
SELECT save('clean.csv', :'clean');
CREATE TABLE clean AS SELECT * FROM cdc.read_sale('clean.csv');
TABLE clean;

CREATE FUNCTION reads(format text, content text, encoding text DEFAULT 'UTF8') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rows text;
BEGIN
    EXECUTE format('SELECT array_agg(r)::text FROM cdc.%I(%L) r', 'read_' || format, save('f.csv', content, encoding)) INTO rows;
    RETURN CASE WHEN rows = (SELECT array_agg(c)::text FROM clean c) THEN 'as the clean file' ELSE rows END;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ': ' || SQLERRM;
END $$;

SELECT variant, reads('sale', content) FROM (VALUES
    ('byte-order mark', U&'\FEFF' || :'clean'),
    ('CRLF', replace(replace(:'clean', E'\n', E'\r\n'), E'two\r', 'two')),
    ('CR', replace(replace(:'clean', E'\n', E'\r'), E'two\r', E'two\n')),
    ('mixed endings', replace(:'clean', E'day\n', E'day\r\n')),
    ('no last newline', rtrim(:'clean', E'\n')),
    ('empty rows', E'\n,,,\n' || replace(:'clean', E'01\n', E'01\n\n , ,,\n"","","",""\n') || E'\n\n'),
    ('headers', E' Day ,"Customer Name",ID,extra,AMOUNT\n2024-02-01,"Müller, A",1,x,1.50\n2024-12-31,"two\nlines",2,y,'),
    ('all quoted', E'"id","customer_name","amount","day"\n"1","Müller, A"," 1.50","2024-02-01"\n"2","two\nlines","","2024-12-31"'),
    ('padded', E'id, customer_name, amount, day\n1, "Müller, A", 1.50, 2024-02-01\n2, "two\nlines", , 2024-12-31'),
    ('empty last column', E'id,customer_name,amount,day,\n1,"Müller, A",1.50,2024-02-01,\n2,"two\nlines",,2024-12-31,'),
    ('plain dates', replace(replace(:'clean', '2024-02-01', '1 Feb 2024'), '2024-12-31', '2024/12/31 00:00'))
) v (variant, content);
\set german 'Umsätze "2024\n\nid;customer_name;amount;day\n1;Müller, A;1,50;1.2.2024\n2;"two\nlines";;31.12.2024\n'
SELECT reads('german', :'german', 'WIN1252');

-- What doesn't fit.
\set head 'id,customer_name,amount,day\n'
SELECT reads('sale', content) FROM (VALUES
    (''), (:'head'), (E'id;customer_name;amount;day\n1;a;1;2024-01-01'), (E'Sales\n\n' || :'clean'), (E'1,a,1,2024-01-01'),
    (E'id,name,amount,day\n'), (E'id,customer_name,amount,day,ID\n'), (:'clean' || 'x,a,1,2024-01-01'),
    (:'clean' || '3,a,1'), (:'clean' || '3,Smith, J,1,2024-01-01'), (:'clean' || :'clean'), (:'head' || '3,a,"1,5",2024-01-01'),
    (:'head' || '3,a,"1,234.5",2024-01-01'), (:'head' || '3,a,1,01/02/2024'), (:'head' || '3,a,1,today'),
    (:'head' || E'3,"open,1,2024-01-01\n4,a,1,2024-01-01'), (:'head' || E'3,5" disk,1,2024-01-01\n4,3" disk,1,2024-01-01'),
    (:'head' || E'\\.\n3,a,1,2024-01-01'), (:'head' || '3,"' || repeat(E'long\n', 4000000))
) v (content);
SELECT reads('sale', :'clean', 'WIN1252');
SELECT reads('german', U&'\FEFF' || :'german');
SELECT reads('german', replace(:'german', was, becomes), 'WIN1252') FROM (VALUES
    ('1,50', '1.500'), ('1.2.2024', '1.2.24'), ('1.2.2024', '2024-02-01'), ('1.2.2024', '1.2'), ('1.2.2024', '1.13.2024'),
    ('1.2.2024', '1.2.2024 or so')) v (was, becomes);
SELECT * FROM cdc.read_sale('absent.csv');
SELECT * FROM cdc.read_sale('base');
SELECT * FROM cdc.read_sale(NULL);

-- Other formats.
SELECT cdc_create_file_format('Bare', 'code text, seen timestamp', '\t', header => false, quote => '', null_string => 'NA',
    date_format => 'MM/DD/YY');
SELECT reads('bare', content) FROM (VALUES
    (E'5" disk\t02/01/24 1:30 PM\nNA\tNA\n\t12/31/99'), (E'Code\tSeen\n'), ('a,02/01/24')) v (content);
SELECT cdc_create_file_format('cash', 'price money', ';', decimal_mark => ',');
SELECT price::numeric FROM cdc.read_cash(save('cash.csv', E'price\n1,5'));
SELECT cdc_create_file_format('word', 'word text');
SELECT reads('word', E'word\n\\.\nword\n');

-- Two files can be joined, and a query that stops early neither sees later errors nor leaves the file open.
SELECT cdc_create_file_format('region', 'id int, region text'), save('regions.csv', E'id,region\n2,North\n1,South\nx,y');
SELECT id, amount, region FROM cdc.read_sale('clean.csv') JOIN (SELECT * FROM cdc.read_region('regions.csv') LIMIT 2) r USING (id) ORDER BY 1;
SELECT count(*) FROM generate_series(1, 1500) n, LATERAL (SELECT * FROM cdc.read_sale('clean.csv' || left('', n)) LIMIT 1) s;

-- Declaring, altering and dropping.
SELECT cdc_create_file_format('region', 'id int, region text');
SELECT outcome(format('SELECT cdc_create_file_format(%s)', arguments)) FROM unnest(ARRAY[
    $$'region', 'id int'$$, $$'REGION', 'id int'$$, $$'', 'id int'$$, $$repeat('x', 59), 'id int'$$, $$'f', NULL$$, $$'f', ''$$,
    $$'f', 'id'$$, $$'f', 'id nope'$$, $$'f', 'id int); DROP TABLE clean; CREATE TYPE t AS (id int'$$, $$'f', 'a_b int, ab int'$$,
    $$'f', 'id int', ';;'$$, $$'f', 'id int', quote => ','$$, $$'f', 'id int', skip_rows => -1$$, $$'f', 'id int', encoding => 'UTF-32'$$,
    $$'f', 'id int', decimal_mark => ';'$$, $$'f', 'id int', date_format => '%d/%m/%Y'$$]) arguments;
SELECT cdc_alter('region', 'columns', 'id text, region text');
SELECT * FROM cdc.read_region('regions.csv');
SELECT cdc_drop('region');
SELECT to_regproc('cdc.read_region'), to_regtype('cdc.read_region_row');
DROP TYPE cdc.read_word_row CASCADE;
SELECT cdc_create_flow('unharmed', 'SELECT 1 AS id', 'clean'), cdc_drop('word');
SELECT * FROM cdc.file_rows(NULL::clean, 'clean.csv');

-- A cursor outlasts the subtransaction of its first FETCH. A query that fails leaves no file open.
SELECT cdc_create_file_format('many', 'n int'), save('many.csv', E'n\n' || string_agg(g::text, E'\n')) FROM generate_series(1, 50000) g;
BEGIN;
DECLARE many CURSOR FOR SELECT n FROM cdc.read_many('many.csv');
SAVEPOINT first;
FETCH 1 FROM many;
ROLLBACK TO first;
MOVE 49998 IN many;
FETCH ALL FROM many;
COMMIT;
SELECT outcome($$SELECT 1 / (n - 1) FROM cdc.read_many('many.csv')$$), count(*) FROM generate_series(1, 1500) GROUP BY 1;
