-- One-row transactions in single-user mode, where an empty line ends a statement.

-- name: prepare_one_row
PREPARE visit (bigint) AS UPDATE customers SET visits = visits + 1 WHERE id = $1;

-- name: execute_one_row
EXECUTE visit({id});

-- name: require_last_change
-- It divides by zero unless the last transaction was captured.
SELECT 1 / count(*) FROM (SELECT id FROM ods.customers_changes WHERE hdr__lsn = (SELECT max(lsn) FROM cdc.commits)) c
WHERE id = {id};
