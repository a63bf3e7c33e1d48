-- The vault, and the models that read it, follow the types of its sources.
\i sql/include/store.sql
\i sql/include/models.sql
CREATE EXTENSION citext;
SET check_function_bodies = off;

-- Expressions on a satellite's attributes, and on a hub's key wherever that is offered
CREATE TABLE login (name text PRIMARY KEY, state text, at timestamp, price numeric);
INSERT INTO login VALUES ('ann', 'on', '2020-01-02 03:00', 1.5), ('BO', 'ON', '2020-01-03 03:00', 2.5);
CREATE FUNCTION declare_login() RETURNS void LANGUAGE plpgsql AS $f$
BEGIN
    PERFORM cdc_create_hub('dv.hub_login', 'login'), cdc_create_satellite('dv.sat_login', 'login', 'dv.hub_login');
    PERFORM cdc_create_pit('dv.pit_login', 'dv.hub_login', filter => $$name = 'bo'$$);
    PERFORM cdc_create_dimension('dw.dim_login', 'dv.sat_login', effective_time => 'at', time_zone => 'Asia/Tokyo',
        attributes => ARRAY[$$state = 'on' AS is_on$$, $$name = 'bo' AS is_bo$$, 'price'], filter => $$at > '2020-01-02 02:00'$$);
    PERFORM cdc_create_fact('dw.fact_login', 'dv.hub_login', '{dw.dim_login(name)}', ARRAY[$$(state = 'on')::int AS lit$$],
        lookups => '{dv.sat_login ON sat_login.login_key = hub_login.login_key}');
END $f$;
CREATE FUNCTION logins() RETURNS TABLE (name text, is_on boolean, is_bo boolean, price numeric, lit int, start timestamptz,
                                        in_pit boolean) LANGUAGE sql AS $$
    SELECT d.name, is_on, is_bo, price, lit, start_date,
           EXISTS (SELECT FROM dv.pit_login JOIN dv.hub_login h USING (login_key) WHERE h.name = d.name)
    FROM dw.dim_login d JOIN dw.fact_login USING (login_key) ORDER BY start_date $$;
SET TimeZone = 'Asia/Tokyo';
SELECT declare_login();
SELECT settled();
SELECT * FROM logins();
ALTER TABLE login ALTER name TYPE citext, ALTER state TYPE citext, ALTER at TYPE timestamptz, ALTER price TYPE int USING price * 100;
SELECT settled();
SELECT * FROM logins();
SELECT declare_login();

-- The old type may be gone before the next apply
BEGIN;
ALTER TABLE login ALTER name TYPE text, ALTER state TYPE text;
DROP EXTENSION citext;
COMMIT;
SELECT settled();
SELECT * FROM logins();
RESET TimeZone;
SELECT count(cdc_drop(name, drop_data => true)) FROM unnest('{dw.fact_login, dw.dim_login, dv.pit_login}'::text[]) name;

-- A CASCADE that takes a key's type is refused while the table is captured, and afterwards drops no history
CREATE EXTENSION citext;
CREATE TABLE account (mail citext PRIMARY KEY, plan text);
CREATE TABLE phone (id int PRIMARY KEY, kind citext, number int);
INSERT INTO account VALUES ('Ann', 'a');
INSERT INTO phone VALUES (1, 'Home', 1);
SELECT cdc_create_hub('dv.hub_account', 'account', key_style => 'sequence'),
       cdc_create_satellite('dv.sat_account', 'account', 'dv.hub_account'),
       cdc_create_dimension('dw.dim_account', 'account'),
       cdc_create_hub('dv.hub_phone', 'phone'),
       cdc_create_satellite('dv.sat_phone', 'phone', 'dv.hub_phone', multi_active_key => '{kind}');
UPDATE account SET plan = 'b';
UPDATE phone SET number = 2;
SELECT settled();
SELECT refusal('DROP EXTENSION citext CASCADE');
SELECT cdc_disable_table('account');
SET client_min_messages = error;
DROP EXTENSION citext CASCADE;
SELECT FROM cdc_apply();
CREATE VIEW kept AS
SELECT (SELECT string_agg(mail || plan, ' ' ORDER BY plan) FROM ods.account_history) AS store,
       (SELECT string_agg(mail || plan, ' ' ORDER BY plan) FROM dw.dim_account) AS dimension,
       (SELECT string_agg(mail || plan, ' ' ORDER BY plan)
        FROM dv.hub_account_history JOIN dv.sat_account_history USING (account_key)) AS vault,
       (SELECT string_agg(kind || number, ' ' ORDER BY number) FROM dv.sat_phone_history) AS multi_active;
TABLE kept;

-- Nor does one that takes its operator class
CREATE EXTENSION citext;
CREATE TABLE tag (name citext PRIMARY KEY, uses int);
INSERT INTO tag VALUES ('a', 1);
SELECT cdc_create_dimension('dw.dim_tag', 'tag');
UPDATE tag SET uses = 2;
SELECT FROM cdc_apply('dw.dim_tag');
ALTER EXTENSION citext DROP OPERATOR CLASS citext_ops USING btree;
DROP OPERATOR CLASS citext_ops USING btree CASCADE;
SELECT cdc_disable_table('tag');
DROP OPERATOR CLASS citext_ops USING btree CASCADE;
SELECT (SELECT count(*) FROM ods.tag_history) AS store, (SELECT count(*) FROM dw.dim_tag) AS dimension;
