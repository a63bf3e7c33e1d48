# DDL keeps nobody waiting who need not: it waits for a view's readers before it locks the source, gives up at
# lock_timeout, and leaves a partition's siblings alone.
setup
{
    CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
    CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (10);
    CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (10) TO (20);
    CREATE TABLE t3 (id int PRIMARY KEY, v int);
}
setup { SELECT cdc_enable_table('t'); }
teardown
{
    SELECT cdc_drop('t', drop_data => true);
    DROP TABLE IF EXISTS t, t3;
}

session holder
step read    { BEGIN; SELECT count(*) FROM ods.t_history; }
step lock    { BEGIN; LOCK TABLE t2; }
step write   { SET LOCAL lock_timeout = '1ms'; INSERT INTO t VALUES (1, 1); }
step release { COMMIT; }

session migration
step hasty   { SET lock_timeout = '10ms'; SET statement_timeout = '1900ms'; ALTER TABLE t ADD w int; }
step reset   { RESET ALL; }
step alter   { ALTER TABLE t1 SET (fillfactor = 90); CREATE INDEX ON t1 (v); ALTER TABLE t1 ADD CHECK (v > 0); }
step attach  { ALTER TABLE t ATTACH PARTITION t3 FOR VALUES FROM (20) TO (30); }
step use     { INSERT INTO t VALUES (20, 1); TRUNCATE t3; }
step look    { SELECT hdr__operation, id FROM ods.t_changes ORDER BY 1; }

permutation read hasty write release reset
permutation lock alter attach release use look
