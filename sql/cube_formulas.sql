-- Calculated members.
\i sql/include/ledger.sql
SELECT cdc_create_cube('dw.books', 'dw.fact_entry');
CREATE FUNCTION define(dimension text, member text, formula text, parent text DEFAULT NULL) RETURNS void LANGUAGE sql
    RETURN cdc_add_calculated_member('dw.books', dimension, member, formula, parent);

-- One overrides a real member, two follow their parent's subtree, one is below another, and one comes last.
-- None changes its parent.
SELECT define('account', '10', '["account"="3"] / ["account"="9"]'),
       define('account', 'net', '["account"="2"] - ["account"="6"]', '1'),
       define('account', 'double', '2 * ["account"="net"]', 'net'),
       define('account', 'tea share', '100 * ["account"="3"] / ["account"="2"]', '2'),
       define('account', 'it''s "odd"', '-["account"="4"] + ["account"="7"]');
SELECT members, labels, round(value, 2) FROM cdc_query_cube('dw.books', '{account}', '{amount}');

-- An empty operand is 0 in a sum, and a quotient of one, or by zero, is empty.
SELECT members, measure, round(value, 2)
FROM cdc_query_cube('dw.books', '{shop, account}', slice => '{"account": [10, "net", "it''s \"odd\""]}');

-- Operands outside a slice still count.
SELECT members, round(value, 2) FROM cdc_query_cube('dw.books', '{account}', '{amount}', '{"account": 8}');
SELECT members, round(value, 2) FROM cdc_query_cube('dw.books', '{date.month}', '{amount}', '{"account": "double"}');
SELECT * FROM cdc_query_cube('dw.books', '{}', slice => '{"account": [10, 9]}');

-- The higher solve_order is applied last: a ratio of sums, and then a sum of ratios.
SELECT define('shop', 'a+b', '["shop"="a"] + ["shop"="b"]'),
       define('measures', 'per item', '["measures"="amount"] / ["measures"="items"]');
SELECT measure, round(value, 2) FROM cdc_query_cube('dw.books', '{}', slice => '{"account": 3, "shop": "a+b"}');
SELECT cdc_add_calculated_member('dw.books', 'shop', 'a+b', '["shop"="b"] + ["shop"="a"]', solve_order => 8);
SELECT measure, round(value, 2) FROM cdc_query_cube('dw.books', '{}', slice => '{"account": 3, "shop": "a+b"}');
SELECT cdc_cube_sql('dw.books', '{shop}', '{per item}', '{"account": 3}') AS query \gset
:query;

-- A constant has a value wherever there are facts, on an axis as in a slice.
SELECT define('shop', 'target', '["shop"="c"] + 1e1');
SELECT members, value FROM cdc_query_cube('dw.books', '{date.month}', '{amount}', '{"shop": "target"}');
SELECT members, value FROM cdc_query_cube('dw.books', '{date.month, shop}', '{amount}') WHERE members[2] = 'target';

-- A table's formulas may use those that follow them, and its rows without one are passed over.
CREATE TABLE formulas (dimension text, member text, formula text, parent int);
INSERT INTO formulas VALUES ('account', 'x', '["account"="y"] + 1', 5), ('Account', 'y', '["account"="6"]', NULL),
                            ('account', '1', NULL, NULL);
SELECT cdc_load_calculated_members('dw.books', 'formulas');
SELECT members, value FROM cdc_query_cube('dw.books', '{account}', '{amount}', '{"account": 5}');
SELECT dimension, member, parent, solve_order FROM cdc.calculated_members;

-- Dropping one brings back the member that it overrode.
SELECT cdc_drop_calculated_member('dw.books', 'account', 'y');
SELECT cdc_drop_calculated_member('dw.books', 'account', 'z');
SELECT define('account', '6', '1');
SELECT members, value FROM cdc_query_cube('dw.books', '{account}', '{amount}', '{"account": 5}');
SELECT cdc_drop_calculated_member('dw.books', 'account', '6');
SELECT value FROM cdc_query_cube('dw.books', '{}', '{amount}', '{"account": "y"}');

-- What is refused.
\set VERBOSITY terse
SELECT define('account', 'é', '["account"="é"] +* 2');
SELECT define('account', 'bad', '1 + ["account"="404"]');
SELECT define('account', 'bad', '1 + ["acount"="1"]');
SELECT define('account', 'bad', '["shop"="a"]');
SELECT define('measures', 'bad', '["measures"="cost"]');
SELECT define('account', 'bad', '1', '404');
SELECT define('measures', 'bad', '1', 'amount');
SELECT define('nowhere', 'bad', '1');
SELECT define('account', '', '1');
SELECT define('account', 'bad', NULL);
SELECT define('account', '1', '["account"="1"] * 2');
SELECT define('account', 'net', '1 + ["account"="double"]');
SELECT define('account', 'net', '1', 'double');
SELECT define('account', 'bad', repeat('(', 10000) || '1' || repeat(')', 10000));
SELECT cdc_load_calculated_members('dw.books', 'shop');
INSERT INTO formulas VALUES ('account', 'y', '2', NULL);
SELECT cdc_load_calculated_members('dw.books', 'formulas');

-- A chain of formulas that each use the last twice takes time by its length, up to the limit.
CREATE VIEW chain AS
SELECT 'date' AS dimension, 'd' || n AS member, n,
       CASE n WHEN 0 THEN '["date"="2024-01-10"]' ELSE format('["date"="d%1$s"] + ["date"="d%1$s"]', n - 1) END AS formula
FROM generate_series(0, 1000) n;
SELECT cdc_load_calculated_members('dw.books', 'chain');
CREATE VIEW too_deep AS SELECT * FROM chain WHERE n <= 200;
SELECT cdc_load_calculated_members('dw.books', 'too_deep');
CREATE VIEW deep AS SELECT * FROM chain WHERE n <= 64;
SELECT cdc_load_calculated_members('dw.books', 'deep');
SELECT value = 100 * 2::numeric ^ 64 AS doubled FROM cdc_query_cube('dw.books', '{}', '{amount}', '{"date": "d64"}');

-- A member that has been committed but not applied is known.
INSERT INTO shop VALUES ('d', 'NO', 'Bergen');
SELECT define('shop', 'new', '["shop"="d"]');
