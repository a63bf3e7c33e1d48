-- Transforms that are evaluated at each multiple of an interval.
\i sql/include/keeping.sql
SET TimeZone = 'UTC';
CREATE TABLE score (id int PRIMARY KEY, points int);
INSERT INTO score VALUES (1, 5), (2, 9), (3, 7);
CREATE TABLE score_past (id int, points int, valid_from timestamptz, valid_to timestamptz);
INSERT INTO score_past VALUES
    (1, 1, '2020-01-15', '2020-03-10'), (1, 8, '2020-03-10', '2020-03-20'), (1, 5, '2020-03-20', NULL),
    (2, 0, '2020-01-20', '2020-06-01'), (2, 9, '2020-06-01', NULL), (3, 7, '2020-07-31 23:00', NULL);
SELECT cdc_enable_table('score');
SELECT settled();
SELECT cdc_import_history('score', 'score_past');

-- Past multiples count, what lies between two doesn't, and equal neighbours are one version.
SELECT cdc_create_transform('dw.best', 'SELECT id, points FROM score ORDER BY points DESC LIMIT 2', '{id}', every => '1 month'),
       cdc_create_transform('dw.best_east', 'SELECT id, points FROM score ORDER BY points DESC LIMIT 2', '{id}', every => '1 month',
                            time_zone => 'Europe/Berlin'),
       cdc_create_transform('dw.best_now', 'SELECT id FROM score ORDER BY points DESC LIMIT 1', '{id}', every => '1 month', history => false),
       cdc_create_transform('dw.quarter', 'SELECT count(*) AS n, cdc_instant() AS at FROM score', every => '3 months'),
       cdc_create_transform('dw.weekly', 'SELECT sum(points) AS points FROM score', every => '7 days'),
       cdc_create_transform('dw.ratio', 'SELECT id, 45 / points AS ratio FROM score', '{id}', every => '1 month');
SELECT settled();
SELECT * FROM dw.best_history ORDER BY id, valid_from;
SELECT * FROM dw.best_east_history ORDER BY id, valid_from;
SELECT * FROM dw.best_now;
SELECT * FROM dw.quarter_history WHERE valid_from < '2021-01-01' ORDER BY valid_from;
SELECT points, to_char(valid_from, 'Dy YYYY-MM-DD HH24:MI') FROM dw.weekly_history ORDER BY valid_from;
SELECT * FROM dw.best_as_of('2020-03-15') ORDER BY id;

-- The instants at which the query fails are skipped.
SELECT * FROM dw.ratio_history ORDER BY id, valid_from;
SELECT message, row_data FROM cdc.error_log WHERE step = 'dw.ratio';
SELECT rebuilt();

-- A change waits for the next multiple.
UPDATE score SET points = 50 WHERE id = 1;
SELECT settled();
SELECT * FROM dw.best ORDER BY id;

SELECT refusal($$SELECT cdc_create_transform('dw.dense', 'SELECT count(*) FROM score', every => '1 second'), cdc_apply('dw.dense')$$);

-- The first multiple is the last one before the inputs' history, so a new table has its result at once.
CREATE TABLE fresh (id int PRIMARY KEY);
INSERT INTO fresh VALUES (1);
SELECT cdc_create_transform('dw.fresh', 'SELECT id, cdc_instant() AS at FROM fresh', '{id}', every => '100 years'),
       cdc_create_transform('dw.century', 'SELECT cdc_instant() AS at', every => '100 years');
SELECT settled(), rebuilt();
SELECT * FROM dw.fresh_history, dw.century;

-- A change counts at the next multiple although it has expired by then.
CREATE TABLE brief (id int PRIMARY KEY);
INSERT INTO brief VALUES (1), (2);
SELECT cdc_enable_table('brief', retention => '0', history_retention => '0');
SELECT cdc_create_transform('dw.brief', 'SELECT id FROM brief', '{id}', every => '500 ms');
SELECT FROM pg_sleep(0.5 - extract(epoch FROM clock_timestamp()) % 0.5);
SELECT FROM cdc_apply() LIMIT 1;
DELETE FROM brief WHERE id = 1;
SELECT FROM cdc_apply() LIMIT 1;
SELECT FROM cdc_cleanup();
SELECT settled() FROM pg_sleep(0.5);
SELECT * FROM dw.brief;

-- The present, at two paces, with a consumer and a transform on it.
CREATE TABLE tick (id int PRIMARY KEY, n int);
INSERT INTO tick VALUES (1, 0);
SELECT cdc_create_transform('dw.ticks', 'SELECT id, n FROM tick', '{id}', every => '50 ms'),
       cdc_create_transform('dw.ticks_once', 'SELECT id, n FROM tick', '{id}', every => '50 ms');
SELECT FROM pg_sleep(0.06);
SELECT settled();
SELECT cdc_pause('dw.ticks_once'), cdc_create_transform('dw.doubled', 'SELECT id, 2 * n AS n FROM dw.ticks'),
       cdc_create_consumer('reader', '{dw.ticks}');
UPDATE tick SET n = 1;
SELECT FROM pg_sleep(0.06);
SELECT count(*) >= 0 FROM cdc_apply();
INSERT INTO tick VALUES (2, 2);
SELECT FROM pg_sleep(0.06);
DELETE FROM tick WHERE id = 1;
SELECT cdc_resume('dw.ticks_once') FROM pg_sleep(0.06);
SELECT settled();
SELECT story('dw.ticks'), story('dw.doubled');
SELECT consume('reader', 'dw_ticks', 'id, n');
SELECT same_history('dw.ticks', 'dw.ticks_once'), bool_and(valid_from = date_bin('50 ms', valid_from, '2001-01-01')) AS at_multiples
FROM dw.ticks_history;

-- Of equal values that are not alike, a group shows the one whose text sorts first, whichever row comes first.
CREATE TABLE price (id int PRIMARY KEY, amount numeric);
INSERT INTO price VALUES (1, 1.00), (2, 1.0), (3, 2.0), (4, 2.00), (5, NULL);
SELECT cdc_create_transform('dw.amounts', 'SELECT DISTINCT amount FROM price', every => '1 day'),
       cdc_create_transform('dw.amount_counts', $$
           SELECT amount, grouping(amount) AS is_total, amount || '!' AS label, count(*) FROM price
           GROUP BY ROLLUP (amount) ORDER BY amount LIMIT 9$$, '{amount, is_total}', every => '1 day');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM dw.amounts ORDER BY amount;
SELECT * FROM dw.amount_counts ORDER BY is_total, amount;

-- The multiples are counted in the zone in which the query runs, and only those of a plain interval can be.
SELECT cdc_create_transform('dw.midnight', 'SELECT cdc_instant()::time AS at', every => '1 day', time_zone => '5');
SELECT count(*) >= 0 AS applied FROM cdc_apply();
SELECT * FROM dw.midnight;
SELECT refusal(format($$SELECT cdc_create_transform('dw.odd', 'TABLE price', every => %L)$$, every))
FROM unnest(ARRAY['1 month 1 day', '1 day -1 hour', '200000 years']) every;
