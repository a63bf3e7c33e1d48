-- A table with a partition of 1,000 rows for each day, whose key begins with another column.

-- name: create_events
CREATE TABLE event (id bigint, day int, payload text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
SELECT format('CREATE TABLE event_%s PARTITION OF event FOR VALUES FROM (%1$s) TO (%s)', d, d + 1)
FROM generate_series(1, {days}) d \gexec
INSERT INTO event SELECT g, 1 + g / 1000, md5(g::text) FROM generate_series(0, {days} * 1000 - 1) g;
SELECT cdc_enable_table('event', initial_load => 'now');

-- name: create_day
CREATE TABLE event_{day} PARTITION OF event FOR VALUES FROM ({day}) TO ({day} + 1);

-- name: fill_day
INSERT INTO event SELECT ({day} - 1) * 1000 + g, {day}, md5(g::text) FROM generate_series(0, 999) g;
SELECT sum(changes) FROM cdc_apply('event');

-- name: drop_day
DROP TABLE event_{day};
SELECT sum(changes) FROM cdc_apply('event');

-- name: count_events
SELECT count(*), count(*) = (SELECT count(*) FROM event) FROM ods.event_current;
