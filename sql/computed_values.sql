-- A computed value equals the same value when that is read from a row. The server's hash functions return a negative
-- integer in another form than a row gives it.
CREATE TABLE document (id int PRIMARY KEY, body text, readers int);
INSERT INTO document SELECT i, 'body ' || i, 0 FROM generate_series(1, 20) i;
SELECT cdc_create_dimension('dw.dim_document', 'document', attributes => '{hashtext(body) AS digest, readers}',
                            type1 => '{readers}'),
       cdc_create_hub('dv.hub_document', 'document'),
       cdc_create_satellite('dv.sat_document', 'document', 'dv.hub_document', '{hashtext(body) AS digest}');
SELECT count(*) > 0 AS applied FROM cdc_apply();
UPDATE document SET readers = 1;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT count(*) AS versions, bool_or(digest < 0) AS some_are_negative FROM dw.dim_document;
SELECT count(*) AS versions FROM dv.sat_document_history;
SELECT name, v.* FROM cdc.status, cdc_verify(name) v;
