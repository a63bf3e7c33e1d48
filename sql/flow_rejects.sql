-- With on_error => 'skip', a bad row goes to the error log with its text and its line, and the rest load.
\i sql/include/jobs.sql
CREATE TABLE city (name text PRIMARY KEY);
INSERT INTO city VALUES ('Oslo');
CREATE TABLE person (id int PRIMARY KEY, name varchar(5) NOT NULL, age int CHECK (age >= 0), city text REFERENCES city INITIALLY DEFERRED);
SELECT cdc_create_file_format('person', 'id int, name text, age int, city text');
SELECT save('people.csv', E'id,name,age,city\n1,"A\nnn",30,Oslo\n2,Bob,old,\n\n3,Cecilia,1,\n4,,1,\n5,Eve,-1,\n1,Twin,1,\n6,Fay,1,Rome\n7,Gus\n8,Hal,8,Oslo\n');
SELECT cdc_create_flow('load', $$SELECT * FROM cdc.read_person('people.csv')$$, 'person');
CALL run('load');
TABLE errors;
SELECT cdc_alter('load', 'on_error', 'skip'), cdc_alter('load', 'max_errors', '2');
CALL run('load');
SELECT line, message, (SELECT count(*) FROM person) AS loaded FROM errors;
SELECT cdc_alter('load', 'max_errors', NULL);
CALL run('load');
TABLE counts;
SELECT * FROM errors ORDER BY line;
SELECT * FROM person ORDER BY id;

-- A row that was rejected is not a row that was deleted.
SELECT cdc_alter('load', 'mode', 'sync'), save('people.csv', E'id,name,age,city\n1,Ann,old,\n9,Ida,9,');
CALL run('load');
TABLE counts;
SELECT message FROM cdc.trace_log JOIN latest USING (run_id) WHERE message LIKE 'deletes%';
SELECT save('people.csv', E'id,name,age,city\n1,Ann,-1,\n9,Ida,9,');
CALL run('load');
SELECT id, age FROM person ORDER BY id;

-- What is not the fault of one row still fails the flow.
SELECT save('people.csv', E'id,name,age,city\n1,Ann,1,\n1,Ann,2,');
CALL run('load');
SELECT save('people.csv', E'id,name,age,city\n1,Ann,1,\n2,Bjørn,2,', 'LATIN1');
CALL run('load');
SELECT cdc_alter('load', 'mode', 'replace'), save('people.csv', E'id,name,age,city\n1;Ann;1;\n');
CALL run('load');
SELECT count(*) FROM person;

-- After a sort the line is unknown, and without a file it is the row's number.
SELECT cdc_alter('load', 'query', $$SELECT * FROM cdc.read_person('people.csv') ORDER BY id DESC$$),
       save('people.csv', E'id,name,age,city\n1,Ann,-1,\n2,Bob,2,');
CALL run('load');
SELECT line, row_data FROM errors;
SELECT cdc_alter('load', 'query', $$SELECT n AS id, 'x' AS name, CASE WHEN n % 9000 > 0 THEN 1 ELSE -1 END AS age FROM generate_series(1, 25000) n$$);
SET work_mem = '64kB';
CALL run('load');
RESET work_mem;
TABLE counts;
SELECT line, row_data FROM errors;

-- A row may come long before the row that it refers to.
CREATE TABLE part (id int PRIMARY KEY, whole int REFERENCES part);
SELECT cdc_create_flow('parts', 'SELECT n AS id, CASE n WHEN 1 THEN 2 WHEN 2 THEN 10005 WHEN 3 THEN 0 WHEN 4 THEN 3 END AS whole FROM generate_series(1, 10005) n',
    'part', on_error => 'skip');
CALL run('parts');
TABLE counts;
SELECT line, row_data FROM errors;
