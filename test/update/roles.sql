-- The roles of the fixture, which a dump of one database leaves out. None is a superuser.
CREATE ROLE keeper;  -- owns the database and most tables
CREATE ROLE tenant;  -- owns a table and a model of its own
CREATE ROLE reader;  -- is named as role_name
GRANT pg_read_server_files, pg_write_server_files TO keeper;
