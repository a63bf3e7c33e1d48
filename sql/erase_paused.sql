-- cdc_forget with columns, in models that are paused before the row is anonymised.
\i sql/include/erase.sql
\set expires true
\set paused true
\i sql/include/erase_models.sql
