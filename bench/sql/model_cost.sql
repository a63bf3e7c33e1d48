-- Changes whose cost to a model must not grow with a key's versions, or with the rows that share or look up a key.

-- name: apply_named
SELECT coalesce(sum(changes), 0) FROM cdc_apply('{name}') WHERE name = '{name}';

-- name: apply_all_tables
SELECT FROM cdc.objects o, cdc_apply(o.name) WHERE o.kind = 'table';

-- name: count_wrong_rows
SELECT count(*) FROM cdc_verify('{name}');

-- name: create_branches
CREATE TABLE branches (id int PRIMARY KEY, name text, balance int);
CREATE TABLE accounts (id int PRIMARY KEY, branch_id int, balance int);
INSERT INTO branches VALUES (1, 'Main', 0);
INSERT INTO accounts SELECT n, 1, 0 FROM generate_series(1, {rows}) n;
SELECT cdc_create_dimension('dw.dim_account', 'accounts', attributes => ARRAY['branches.name'],
                            lookups => '{branches ON branches.id = branch_id}');
SELECT cdc_create_fact('dw.fact_account', 'accounts', '{dw.dim_account(accounts.id)}', ARRAY['balance'],
                       ARRAY['branches.name'], lookups => '{branches ON branches.id = branch_id}');
SELECT FROM cdc_apply();

-- name: update_balance
DO $$
BEGIN
    FOR i IN 1..{updates} LOOP
        UPDATE branches SET balance = balance + 1;
        COMMIT;
    END LOOP;
END $$;

-- Item 1 gets many versions, and item 2 few. So do their rows in the landed table.
-- name: create_long_keys
CREATE TABLE items (id int PRIMARY KEY, n int, kind int, shop int, since timestamptz, parent int);
CREATE TABLE landed (id bigserial PRIMARY KEY, item_id int, n int, since timestamptz);
CREATE TABLE sales (id bigserial PRIMARY KEY, item_id int, amount int);
INSERT INTO items SELECT id, 0, 0, 2 * id, '2000-01-01' FROM generate_series(1, 2) id;
INSERT INTO landed (item_id, n, since)
SELECT id, n, timestamptz '2000-01-01' + n * interval '1 s'
FROM (VALUES (1, {many}), (2, {few})) v (id, versions), generate_series(1, versions) n;
SELECT cdc_enable_table(source, initial_load => 'now') FROM unnest('{items, landed, sales}'::regclass[]) source;
DO $$
BEGIN
    FOR i IN 1..{many} + {few} LOOP
        UPDATE items SET n = n + 1, shop = shop # 1, since = since + interval '1 s' WHERE id = 1 + (i > {many})::int;
        COMMIT;
    END LOOP;
END $$;
SELECT cdc_create_hub('dw.hub_item', 'items'), cdc_create_hub('dw.hub', 'items', ARRAY['shop']);
SELECT cdc_create_link('dw.link', 'items', '{dw.hub_item(id), dw.hub(shop)}', driving_key => 'item');
SELECT cdc_create_satellite('dw.satellite', 'items', 'dw.hub_item', ARRAY['n']), cdc_create_pit('dw.pit', 'dw.hub_item');
SELECT cdc_create_dimension('dw.on_satellite', 'dw.satellite');
SELECT cdc_create_dimension('dw.type_1', 'items', attributes => '{n, kind}', type1 => ARRAY['kind']);
SELECT cdc_create_dimension('dw.type_3', 'items', attributes => '{n, kind}', type3 => ARRAY['kind']);
SELECT cdc_create_dimension('dw.type_6', 'items', attributes => '{n, kind}', type6 => ARRAY['kind']);
SELECT cdc_create_dimension('dw.business_time', 'items', attributes => ARRAY['n'], effective_time => 'since');
SELECT cdc_create_dimension('dw.landed_rows', 'landed', ARRAY['item_id'], ARRAY['n'], effective_time => 'since');
SELECT cdc_create_hierarchy('dw.hierarchy', 'items', 'id', 'parent', attributes => ARRAY['n']);
SELECT cdc_create_fact('dw.fact', 'sales', '{dw.type_1(item_id)}', ARRAY['amount']);
SELECT FROM cdc_apply();

-- name: change_long_key
BEGIN;
UPDATE items SET n = n + 1, shop = shop # 1, since = since + interval '1 s' WHERE id = {key};
INSERT INTO landed (item_id, n, since) SELECT id, n, since FROM items WHERE id = {key};
INSERT INTO sales (item_id, amount) VALUES ({key}, 1);
COMMIT;

-- Customer 1 has many orders, and customer 2 few.
-- name: create_shared_keys
CREATE TABLE orders (id bigserial PRIMARY KEY, customer_id int);
INSERT INTO orders (customer_id) SELECT 1 + (n > {many})::int FROM generate_series(1, {many} + {few}) n;
SELECT cdc_create_hub('dw.hub_order', 'orders'), cdc_create_hub('dw.hub_customer', 'orders', ARRAY['customer_id']);
SELECT cdc_create_link('dw.link', 'orders', '{dw.hub_customer(customer_id), dw.hub_order(id)}', driving_key => 'customer');
SELECT FROM cdc_apply();

-- name: add_order
INSERT INTO orders (customer_id) VALUES ({key});
SELECT FROM cdc_apply('dw.hub_order');
SELECT FROM cdc_apply('dw.hub_customer');

-- name: count_displaced
SELECT substring(detail FROM '(\d+) source rows') FROM cdc.status WHERE name = 'dw.link';

-- name: create_small_star
CREATE TABLE shops (id int PRIMARY KEY);
CREATE TABLE sales (id bigserial PRIMARY KEY, shop_id int, amount int);
INSERT INTO shops SELECT generate_series(1, 1000);
INSERT INTO sales (shop_id, amount) SELECT id, 1 FROM shops;
SELECT cdc_create_dimension('dw.dim_shop', 'shops');
SELECT cdc_create_fact('dw.fact_sale', 'sales', '{dw.dim_shop(shop_id)}', ARRAY['amount']);
SELECT cdc_create_cube('dw.sales', 'dw.fact_sale');
SELECT FROM cdc_apply();

-- name: add_long_formula
SELECT cdc_add_calculated_member('dw.sales', 'shop', 'all', string_agg(format('["shop"="%s"]', id), ' + ')) FROM shops;

-- name: query_long_formula
SELECT value FROM cdc_query_cube('dw.sales', ARRAY[]::text[], ARRAY['amount'], '{"shop": "all"}');

-- name: keep_old_snapshot
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT;

-- name: add_small_sales
INSERT INTO sales (shop_id, amount) SELECT 1 + n % 1000, 1 FROM generate_series(1, {rows}) n;
SELECT FROM cdc_apply('dw.fact_sale');

-- name: sum_small_cube
SELECT value FROM cdc_query_cube('dw.sales', ARRAY[]::text[], ARRAY['amount']);
