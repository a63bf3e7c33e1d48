# The first apply after the update merges the keys that the earlier release split and mends its hashdiffs, also in rows
# that are older than the retained history. It changes no other hash.
use strict;
use warnings;

use lib 'test/update';
use CdcTest qw(sql);
use PostgreSQL::Test::Cluster;
use Release qw(start_current);
use Test::More;

my $release = start_current('release', install_path => $ENV{PG_CDC_RELEASE});
sql($release, <<'SQL');
CREATE EXTENSION citext;
CREATE TYPE tier AS ENUM ('basic');
CREATE TABLE person (mail citext PRIMARY KEY, name text);
CREATE TABLE ticket (id int PRIMARY KEY, mail citext, login text, price numeric, ship_date text, shipper text);
CREATE TABLE quota (tier tier PRIMARY KEY, seats int);
CREATE TABLE item (code int PRIMARY KEY);
INSERT INTO person VALUES ('Ann', 'a'), ('Bo', 'b');
INSERT INTO ticket VALUES (1, 'ann', 'ANN', 2.4, 'monday', 'ups'), (2, 'Bo', 'Bo', 2, 'friday', 'dhl'), (3, NULL, NULL, 2, NULL, NULL);
INSERT INTO quota VALUES ('basic', 1);
INSERT INTO item VALUES (2);
SELECT cdc_create_hub('dv.hub_person', 'person'), cdc_create_hub('dv.hub_ticket', 'ticket'),
       cdc_create_hub('dv.hub_login', 'person', key_style => 'sequence'),
       cdc_create_hub('dv.hub_parcel', 'ticket', hash_profile => 'automatedv'), cdc_create_hub('dv.hub_quota', 'quota'),
       cdc_create_link('dv.link_by', 'ticket', '{dv.hub_ticket(id), dv.hub_person(mail), dv.hub_login(login)}', driving_key => 'ticket'),
       cdc_create_satellite('dv.sat_person', 'person', 'dv.hub_person'),
       cdc_create_satellite('dv.sat_by', 'ticket', 'dv.link_by', '{shipper}'),
       cdc_create_satellite('dv.sat_parcel', 'ticket', 'dv.hub_parcel', '{ship_date, shipper}'),
       cdc_create_satellite('dv.sat_quota', 'quota', 'dv.hub_quota'),
       cdc_create_dimension('dw.dim_item', 'item'), cdc_create_fact('dw.fact_ticket', 'ticket', '{dw.dim_item(price)}'),
       cdc_create_dimension('dw.dim_mail', 'ticket', '{login}', '{}');
SELECT FROM cdc_apply();
UPDATE ticket SET mail = 'ANN', shipper = 'fedex' WHERE id = 1;
ALTER TYPE tier RENAME VALUE 'basic' TO 'starter';
UPDATE quota SET seats = 2;
SELECT FROM cdc_apply();
SELECT cdc_alter(name, 'retention', '0'), cdc_alter(name, 'history_retention', '0') FROM cdc.status WHERE name IN ('public_person', 'public_quota');
SELECT cdc_cleanup();
SQL

my $keys = q{SELECT string_agg(mail, ' ' ORDER BY mail::text COLLATE "C") FROM dv.hub_person_history};
my $sound = <<'SQL';
SELECT ticket_key FROM dv.hub_ticket UNION ALL SELECT parcel_key FROM dv.hub_parcel
UNION ALL SELECT person_key FROM dv.hub_person WHERE mail::text IN ('Ann', 'Bo') UNION ALL SELECT hashdiff FROM dv.sat_person
UNION ALL SELECT by_key FROM dv.link_by JOIN dv.hub_ticket USING (ticket_key) WHERE id > 1 ORDER BY 1
SQL
is(sql($release, $keys), 'ANN Ann Bo ann', 'the earlier release has split a key');
my $hashes = sql($release, $sound);
$release->stop;
$release->backup_fs_cold('data');

my $node = PostgreSQL::Test::Cluster->new('updated');
$node->init_from_backup($release, 'data');
$node->start;
sql($node, 'ALTER EXTENSION pg_cdc UPDATE');
sql($node, 'SET client_min_messages = error; SELECT FROM cdc_apply()');

is(sql($node, $keys),  'Ann Bo', 'the hub has one row for it');
is(sql($node, $sound), $hashes,  'the other hashes are as they were');
is(sql($node, <<'SQL'), "a|Ann|ups\na|Ann|fedex", 'a link has one row for it, with the rows of its satellites');
SELECT name, l.mail, shipper
FROM dv.link_by_history JOIN dv.sat_person_current USING (person_key) JOIN dv.hub_login l USING (login_key)
     JOIN dv.sat_by_history s USING (by_key) JOIN dv.hub_ticket USING (ticket_key)
WHERE id = 1 ORDER BY s.valid_from
SQL
is(sql($node, 'SELECT tier, seats FROM dv.hub_quota_history JOIN dv.sat_quota_history s USING (quota_key) ORDER BY s.valid_from'),
    "starter|1\nstarter|2", 'a renamed label is one key');
is(sql($node, q{SELECT bool_and(hashdiff = cdc_hashdiff(ARRAY[ship_date, shipper], 'automatedv')) FROM dv.sat_parcel_history}),
    't', 'hashdiffs take the attributes in lower-case order');
is(sql($node, q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM dw.fact_ticket}), '2 3', 'a rounded reference is taken back');
is(sql($node, q{SELECT name, state FROM cdc.status WHERE state <> 'streaming'}), 'dw.fact_ticket|error', 'and is bad data');
like(sql($node, q{SELECT detail FROM cdc.status WHERE name = 'dw.dim_mail'}), qr/1 source row is left out/, 'rows without a key are counted');
is(sql($node, 'SELECT name, v.* FROM cdc.status, cdc_verify(name) v'), '', 'every model verifies');

done_testing();
