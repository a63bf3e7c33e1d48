-- cdc_forget reaches the keys that a hub has kept from a link that is gone.
\i sql/include/store.sql
\i sql/include/models.sql

CREATE TABLE buyer (id text PRIMARY KEY);
CREATE TABLE purchase (id int PRIMARY KEY, buyer text, payer text);
INSERT INTO buyer VALUES ('known');
INSERT INTO purchase VALUES (1, 'alone', 'alone'), (2, 'shared', 'shared'), (3, 'shared', 'shared'), (4, 'known', 'known');
SELECT cdc_create_hub('dv.hub_buyer', 'buyer'), cdc_create_hub('dv.hub_payer', 'buyer', key_style => 'sequence'),
       cdc_create_hub('dv.hub_purchase', 'purchase'),
       cdc_create_link('dv.link_sale', 'purchase', '{dv.hub_purchase(id), dv.hub_buyer(buyer), dv.hub_payer(payer)}');
SELECT settled();
DELETE FROM purchase WHERE id <> 3;
SELECT settled();
SELECT cdc_drop('dv.link_sale', drop_data => true);
ALTER TABLE purchase RENAME buyer TO customer;
SELECT id, cdc_forget('purchase', ARRAY[id]) > 0 AS erased FROM unnest('{1, 2, 4}'::text[]) id;
SELECT (SELECT array_agg(id ORDER BY id) FROM dv.hub_buyer) AS buyers, (SELECT array_agg(id ORDER BY id) FROM dv.hub_payer) AS payers,
       (SELECT count(DISTINCT buyer_key) FROM dv.hub_buyer_validity) AS buyer_periods,
       (SELECT count(DISTINCT id) FROM dv.hub_payer_validity) AS payer_periods;
SELECT settled();
