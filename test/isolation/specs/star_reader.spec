# No snapshot has a fact or a cell without its dimension's row, and a comment waits for no model.

setup {
    CREATE TABLE customer (id int PRIMARY KEY, city text, since date);
    CREATE TABLE sale (id int PRIMARY KEY, customer_id int, day date, amount int);
    INSERT INTO customer VALUES (1, 'Lisbon', '2024-01-01');
    INSERT INTO sale VALUES (1, 1, '2024-04-01', 10);
    SELECT cdc_create_dimension('dim_customer', 'customer', attributes => ARRAY['city'], effective_time => 'since'),
           cdc_create_date_dimension('dim_date', '2024-04-01', '2024-04-01'),
           cdc_create_fact('fact_sale', 'sale', ARRAY['dim_customer(customer_id)', 'dim_date(day)'], ARRAY['amount'],
                           event_time => 'day', foreign_keys => true),
           cdc_create_cube('sales', 'fact_sale');
}
setup { UPDATE customer SET city = 'Typo', since = '2024-03-01'; }
setup { SELECT count(*) FROM cdc_apply(); }
setup { UPDATE customer SET city = 'Lisbon'; }
teardown {
    DO $$ BEGIN PERFORM cdc_drop('ods', cascade => true, drop_data => true), cdc_drop('dim_date', drop_data => true); END $$;
    DROP TABLE customer, sale;
}

# Resuming takes a model's lock and no other, so it stands for an apply that is under way.
session holder
step hold_date  { BEGIN; SELECT cdc_resume('dim_date'); }
step hold_table { BEGIN; LOCK dim_customer; }
step release    { COMMIT; }

session applier
step correct { BEGIN; SELECT count(*) > 0 AS applied FROM cdc_apply('dim_customer'); }
step commit  { COMMIT; }

session reader
step read {
    SELECT (SELECT city FROM fact_sale LEFT JOIN dim_customer USING (customer_key)) AS fact,
           (SELECT city FROM sales LEFT JOIN dim_customer USING (customer_key)) AS cell;
}
step comment  { COMMENT ON COLUMN customer.city IS 'Where bills go'; }
step describe { SELECT col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = 'dim_customer'::regclass AND attname = 'city'; }

permutation hold_date correct read release read commit read
permutation hold_table comment release describe correct commit describe
