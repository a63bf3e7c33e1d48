-- The owner of a source gets no code run as the owner of a model by way of its columns' types.
\i sql/include/store.sql
\i sql/include/models.sql
CREATE ROLE app;
GRANT CREATE ON SCHEMA public TO app;
SET ROLE app;
CREATE FUNCTION note(way text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'app' THEN
        RAISE WARNING '% ran as %', way, current_user;
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION ok(way text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.note(way); END';
CREATE DOMAIN later AS text;
CREATE DOMAIN checked AS text CHECK (public.note('a check') AND public.ok('a folded check'));
CREATE TYPE boxed AS (v checked);
CREATE TYPE tier AS ENUM ('a', 'b');
CREATE FUNCTION spelt(tier) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN PERFORM public.note('a cast'); RETURN 'x'; END$$;
CREATE TABLE t (id text PRIMARY KEY, v text, l later, list text[], box text, tier text);
INSERT INTO t VALUES ('1', 'a', 'a', '{a}', '(a)', 'a');
SELECT cdc_enable_table('t');
RESET ROLE;
SELECT cdc_create_dimension('dim_t', 't', attributes => $${v, l, list, box, tier, "coalesce(l, 'none'::later) AS named"}$$),
       cdc_create_dimension('dim_upper', 't', attributes => '{upper(tier) AS tier}'),
       cdc_create_hub('hub_t', 't'), cdc_create_satellite('sat_t', 't', 'hub_t', '{v, list, box}'),
       cdc_create_satellite('sat_tier', 't', 'hub_t', '{tier}'), cdc_create_hub('hub_tier', 't', business_key => '{tier}');
UPDATE t SET v = 'b';
SELECT count(*) > 0 FROM cdc_apply();
SELECT expire_history();

-- Domains, alone and within other types, and a USING clause
SET ROLE app;
ALTER DOMAIN later ADD CHECK (public.note('a later check') AND public.ok('a later folded check'));
ALTER TABLE t ALTER id TYPE checked, ALTER v TYPE checked USING CASE WHEN public.ok('USING ' || v) THEN upper(v) END,
    ALTER list TYPE checked[], ALTER box TYPE boxed USING box::boxed;
INSERT INTO t VALUES ('2', 'c', NULL, '{c}', '(c)', 'b');
\c
SET search_path = public, test;
SELECT count(*) > 0 FROM cdc_apply();
SELECT sum(cdc_rebuild(name)) FROM cdc.status WHERE kind <> 'table';
SELECT id, v, list, box, named FROM dim_t ORDER BY id, version;
SELECT id, v FROM ods.t_as_of(now()) ORDER BY id;

-- A cast stops the models that would call it, until their owner takes its function over
SET ROLE app;
CREATE CAST (tier AS text) WITH FUNCTION spelt AS IMPLICIT;
ALTER TABLE t ALTER tier TYPE tier USING tier::tier;
RESET ROLE;
SELECT count(*) > 0 FROM cdc_apply();
SELECT name, last_error FROM cdc.status WHERE state <> 'streaming' ORDER BY name;

-- A model's own constraints are evaluated as its owner when its primary key is made again
SET ROLE app;
CREATE TABLE own (id int PRIMARY KEY, v text);
SELECT cdc_create_hub('hub_own', 'own'), cdc_create_satellite('sat_own', 'own', 'hub_own');
ALTER TABLE sat_own DROP CONSTRAINT sat_own_pkey, ALTER load_date DROP NOT NULL, ADD CHECK (public.ok('a constraint'));
RESET ROLE;
REVOKE CREATE ON SCHEMA public FROM app;
SELECT cdc_rebuild('sat_own');
SELECT conname FROM pg_constraint WHERE conrelid = 'sat_own'::regclass AND contype = 'p';
