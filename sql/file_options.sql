-- Numbers, dates, quotes, footers and encodings as other programs write them.
\i sql/include/jobs.sql
SET DateStyle = ISO;
SET TimeZone = 'UTC';
CREATE FUNCTION reads(columns text, options text, content bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rows text;
BEGIN
    EXECUTE format('SELECT cdc_create_file_format(''f'', %L, %s)', columns, concat_ws(', ', nullif(options, ''), 'replace => true'));
    EXECUTE format('SELECT string_agg(to_json(r)::text, '' '') FROM cdc.read_f(%L) r', save_bytes('f.csv', content)) INTO rows;
    RETURN rows;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ': ' || replace(SQLERRM, 'file "f.csv", ', '');
END $$;
CREATE FUNCTION reads(columns text, options text, content text) RETURNS text RETURN reads(columns, options, convert_to(content, 'UTF8'));

-- Numbers.
SELECT value, reads('n ' || type, options, E'n\n"' || value || '"') FROM (VALUES
    ('numeric', $$decimal_mark => ',', thousands_mark => '.'$$, '{"-98,76", "1.234,56", "1.234,56 €", 1.5, "1,234.56"}'::text[]),
    ('int', $$thousands_mark => ','$$, '{776, "12,426", "1,24", "1,234.5"}'),
    ('numeric', $$thousands_mark => ','$$, '{"$1,036.47", "($5)", NaN, 5%}'),
    ('money', $$thousands_mark => ','$$, '{"$1,036.47"}'),
    ('float8', $$thousands_mark => ' '$$, '{"1 234.5", 1e3}'),
    ('int', '', '{£5, 7-, 3.0, 1.000, 1.23457E+11, "12,426", "1,234,567", 1''234, "1.234,5", n/a}')) v (type, options, list), unnest(list) value;

-- Dates.
SELECT value, reads('d timestamp', format('date_format => %L', pattern), E'd\n' || value) FROM (VALUES
    ('DD/MM/YYYY', '{15/00/1980, 0/1/1980, 00/00/0000, 01/01/1980, 1980-02-03, 1980-00-15, 1980/02/03}'::text[]),
    ('YYYYMMDD', '{19800100, 19801010}'), ('YYYY-DD-MM', '{1980-02-03}')) v (pattern, list), unnest(list) value;
SELECT reads('booked date, created timestamptz', $$';', date_format => 'DD.MM.YYYY'$$, E'booked;created\n31.01.2024;2024-02-03T10:00:00Z');
SELECT reads('a date, b date, c date', $$date_format => 'DD/MM/YYYY', date_formats => '{"b": "MM/DD/YYYY", "c": null}'$$,
    E'a,b,c\n01/02/2024,01/02/2024,1 Mar 2024');

-- Quotes, headings and trailing delimiters.
\set pair 'id int, name text'
SELECT reads(:'pair', options, E'id,name\n' || content) FROM (VALUES
    ($$escape => '\'$$, $$1,"say \"hi\" \\ \n"$$), ('', $$1,"say \"hi\""$$), ($$escape => '\'$$, $$1,"say ""hi"""$$),
    ('', E'1,"one\r\ntwo"\r\n'), ('', E'1,a,\n2,b,\n'), ('', E'1,a,\n2,b,c\n'), ('', E'1,Smith, J\n'),
    ('', E'1,a\n2,b,\n'), ('', E'1,a,\n2,b\n')) v (options, content);
SELECT reads(:'pair', 'header => false', content) FROM (VALUES (E'1,a,\n2,b,\n'), ('"1";"a"')) v (content);
SELECT reads(:'pair', '', E'Disks of 5"\nid,name\n1,a');
\set question 'How satisfied were you overall with the service that you received from us'
SELECT reads(format('%I int', :'question'), '', content) FROM (VALUES
    (E'id,' || :'question' || E'\n1,4'), (:'question' || ' then,' || :'question' || E' now\n1,4')) v (content);
SELECT reads('how int', '', :'question' || E'\n4');

-- Footers. Empty rows are not counted, and a footer is not parsed.
SELECT reads('sku int, price numeric', options, E'sku,price\n1,10\n2,20\n' || footer) FROM (VALUES
    ('skip_footer => 1', 'Total,30'), ('skip_footer => 2', E'\nTotal,30\r\n,\r\nPrinted on 5" paper\r\n\r\n'),
    ('skip_footer => 3', 'Total,30'), ('skip_footer => 9', 'Total,30'), ('', E'Total,30\n\nEnd\n'), ('', 'End')) v (options, footer);

-- UTF-16.
CREATE FUNCTION utf16(ascii text) RETURNS bytea
RETURN '\xfffe' || decode(regexp_replace(encode(convert_to(ascii, 'LATIN1'), 'hex'), '..', '\&00', 'g'), 'hex');
SELECT reads(:'pair', $$'\t', encoding => $$ || quote_literal(encoding), utf16(E'id\tname\r\n1\tBjørn\r\n'))
FROM unnest('{UTF-16, utf16, UTF-16LE, UTF8, WIN1252}'::text[]) encoding;
SELECT reads('a text', $$encoding => 'UTF-16'$$, content) FROM (VALUES
    ('\xfeff0061000ad83dde00'::bytea), ('\xfffe61000a0062000a0000d86300'), ('\xfffe61000a0062'), ('\xfffe')) v (content);
SELECT cdc_create_file_format('text', 'a text');
SELECT * FROM cdc.read_text(save_bytes('f.csv.gz', '\x1f8b0800'));

-- Options that can't work.
SELECT reads('id int, day date', options, ''::text) FROM unnest(ARRAY[
    $$thousands_mark => '.'$$, $$thousands_mark => ''$$, $$thousands_mark => '1'$$, 'skip_footer => -1', $$escape => ''$$,
    $$escape => ','$$, $$escape => '\', quote => ''$$, $$date_formats => '[]'$$, $$date_formats => '{"Day": "DD.MM.YYYY"}'$$,
    $$date_formats => '{"id": "DD.MM.YYYY"}'$$, $$date_formats => '{"day": 5}'$$]) options;

-- A stray or open quote costs one row, and the rows after it keep their line numbers.
CREATE TABLE part (id int, name text);
SELECT cdc_create_file_format('item', :'pair');
SELECT cdc_create_flow('items', $$SELECT * FROM cdc.read_item('items.csv')$$, 'part', mode => 'replace', on_error => 'skip');
SELECT save('items.csv', E'id,name\n1,"nail, long"\n2,3/4" pipe\n3,bolt\r\n\\.\r\n4,"open\r5,"two\rlines"\n6,"a\nb",5"\n7,c\n8,"open\n9,d');
CALL run('items');
SELECT to_json(part) FROM part;
SELECT line, to_json(row_data), message FROM errors;

-- The same across buffers, in UTF-16 with a title and a footer, and where no quote ever closes.
SELECT cdc_create_file_format('item', :'pair', encoding => 'UTF-16', skip_rows => 1, skip_footer => 1, escape => '\', replace => true);
SELECT save_bytes('items.csv', utf16(E'Title\nid,name\n' || string_agg(g || CASE WHEN g % 997 = 0 THEN ',"open' WHEN g % 7 = 0 THEN ',5\" ø'
    ELSE ',ø' || g END, E'\r\n') || E'\nEnd')) FROM generate_series(1, 10000) g;
CALL run('items');
SELECT count(*), bool_and(name = 'ø' || id) FROM part;
SELECT count(*), bool_and(split_part(row_data, ',', 1)::int = line - 2) FROM errors;
SELECT cdc_definition('item');
SELECT cdc_create_file_format('item', :'pair', replace => true);
SELECT save('items.csv', E'id,name\n0,"open\n' || repeat('1,' || repeat('x', 100000) || E'\n', 180));
CALL run('items');
SELECT count(*) FROM part;
SELECT line, row_data, message FROM errors;

-- What a format writes, it reads back, also after appending.
CREATE TABLE sale (id int, name text, amount numeric, day date, at timestamp);
INSERT INTO sale VALUES (1234, 'say "hi" \ 😀', -1234567.891, '2024-02-01', '2024-03-04 05:06:07'),
    (2, E'one\r\ntwo', 'NaN', '0044-03-15 BC', '12024-01-02');
SELECT cdc_create_file_format('sales', 'id int, name text, amount numeric, day date, at timestamp', skip_rows => 2, escape => '\',
    decimal_mark => ',', thousands_mark => '.', date_format => 'DD.MM.YYYY', date_formats => '{"at": "MM/DD/YYYY"}');
SELECT cdc_create_flow('out', 'TABLE sale', target_file => '{folder}/sale.csv', file_format => 'sales');
CALL run('out');
SELECT to_json(pg_read_file('sale.csv'));
SELECT cdc_definition('sales');
INSERT INTO sale SELECT g, repeat('😀', g) FROM generate_series(3, 200) g;
SELECT cdc_alter('sales', 'encoding', 'UTF-16');
CALL run('out');
SELECT cdc_alter('out', 'mode', 'append');
CALL run('out');
SELECT pg_read_binary_file('sale.csv', 0, 2) IN ('\xfffe', '\xfeff') AS has_mark, count(*), count(*) FILTER (WHERE r::text IN (SELECT s::text FROM sale s)) AS same
FROM cdc.read_sales('sale.csv') r;

-- Targets that can't be written.
SELECT cdc_create_file_format('footed', 'id int', skip_footer => 1);
SELECT outcome($$SELECT cdc_create_flow('bad', 'SELECT 1 AS id', target_file => '/f.csv', file_format => 'footed')$$);
SELECT outcome(format($$SELECT cdc_create_flow('bad', 'SELECT 1 AS id', target_file => %L)$$, path))
FROM unnest('{/f.parquet, /f.XLSX, "/{name}.csv.gz"}'::text[]) path;
SELECT cdc_create_flow('named', 'SELECT 1 AS n', target_file => folder() || '/{name}'), cdc_create_job('j', '{named}');
\set VERBOSITY sqlstate
CALL cdc_run_job('j', '{"name": "f.zip"}');
SELECT message FROM errors;

-- A time is read as its pattern spells it, and a date column needs no time.
SELECT pattern, reads('t ' || type, format('date_format => %L', pattern), E't\n"' || value || '"') FROM (VALUES
    ('timestamptz', 'DD/Mon/YYYY:HH24:MI:SS TZHTZM', '01/May/2025:15:04:05 +0200'),
    ('timestamp', 'DD.MM.YYYY HH24:MI:SS,MS', '01.05.2025 15:04:05,250'),
    ('timestamp', 'DD.MM.YYYY HH24:MI:SS:MS', '01.05.2025 15:04:05:250'),
    ('timestamp', 'DD.MM.YYYY HH24:MI:SS:MS', '01.05.2025 15:04'),
    ('timestamp', 'DD.MM.YYYY HH24:MI.SS', '01.05.2025 15:04.05'),
    ('timestamp', 'YYYYMMDDHH24MISS', '20250501'),
    ('date', 'YYYYMMDDHH24MISS', '20250501'),
    ('date', 'YYYYMMDDHH24MISS', '20250501150405')) v (type, pattern, value);

-- Beside a blank after each delimiter, quotes keep their meaning.
SELECT reads('a int, b text', '', E'a, b\n1, ""\n2," x"\n3, \n4, "y,"" z"'),
       reads('a int, b text', $$null_string => 'NA'$$, E'a, b\n1, "NA"\n2, NA');
