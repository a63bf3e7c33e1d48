# Apply begins to share a column's large values only when no one is reading the history, and never waits for that. An
# older snapshot keeps its values when a run closes.
setup {
    CREATE TABLE t (id int PRIMARY KEY, n int, doc text);
    CREATE FUNCTION large(head text) RETURNS text RETURN head || (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 200) i);
    INSERT INTO t VALUES (1, 0, large('a'));
}
setup { SELECT FROM cdc_enable_table('t'); }
teardown { SELECT FROM cdc_drop('t', drop_data => true); DROP TABLE t; DROP FUNCTION large; }

session reader
step begin   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM t; }
step history { SELECT n, left(doc, 1), length(doc) FROM ods.t_history ORDER BY hdr__from_timestamp; }
step changes { SELECT n, left(doc, 1), length(doc) FROM ods.t_changes ORDER BY hdr__lsn; }
step commit  { COMMIT; }

session writer
step touch   { UPDATE t SET n = n + 1; }
step replace { UPDATE t SET doc = large('b'); }
step apply   { SELECT changes FROM cdc_apply(); }
step copies  { SELECT count(doc) AS copies FROM ods_internal.t__prior; }

permutation begin history touch apply copies commit touch apply copies history
permutation touch apply begin replace apply history changes commit history changes
