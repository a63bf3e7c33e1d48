-- Arguments of models that would have no effect, or another one each day, are refused by name.
\i sql/include/store.sql
CREATE TABLE customer (id int PRIMARY KEY, name text, since date);
CREATE TABLE sale (id int PRIMARY KEY, customer int, amount int);
SELECT cdc_create_hub('dv.hub_customer', 'customer'), cdc_create_hub('dv.hub_sale', 'sale'),
       cdc_create_dimension('dw.dim_customer', 'customer', label => 'customer.name', unknown => '{"name": "now", "since": null}'),
       cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_customer(customer)}', '{amount}');
\pset format unaligned
\pset tuples_only on
SELECT refusal('SELECT ' || call) FROM unnest(ARRAY[
    $$cdc_create_hub('dv.bad', 'customer', time_zone => 'Asia/Tokyo')$$,
    $$cdc_create_satellite('dv.bad', 'customer', 'dv.hub_customer', time_zone => 'Asia/Tokyo')$$,
    $$cdc_add_source('dv.hub_customer', 'sale', '{customer}', time_zone => 'Asia/Tokyo')$$,
    $$cdc_create_link('dv.bad', 'sale', '{dv.hub_sale(id), dv.hub_customer(customer)}', driving_key => 'sale,')$$,
    $$cdc_create_dimension('dw.bad', 'customer', label => 'upper(name) AS loud')$$,
    $$cdc_create_dimension('dw.bad', 'customer', label => 'name AS loud')$$,
    $$cdc_create_dimension('dw.bad', 'customer', unknown => '{"since": "today"}')$$,
    $$cdc_create_fact('dw.bad', 'sale', '{dw.dim_customer(customer)}', every => '0')$$,
    $$cdc_create_fact('dw.bad', 'sale', '{dw.dim_customer(customer)}', keep_after => '170000000 years')$$,
    $$cdc_create_fact('dw.bad', 'sale', '{dw.dim_customer(customer)}', keep_after => '-170000000 years')$$,
    $$cdc_create_cube('dw.bad', 'dw.fact_sale', measures => '{count(distinct customer)}')$$]) call;
