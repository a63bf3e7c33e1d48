# Checks the models of models.sql against the ledger and the sources, and then by cdc_verify.
package Models;

use strict;
use warnings;

use CdcTest qw(sql same_rows verifies);
use Exporter qw(import);

our @EXPORT_OK = qw(check_models);

sub check_models {
    my ($node) = @_;
    same_rows(
        $node,
        'SELECT id, band, version FROM dw.dim_savings',
        'TABLE expected_bands',
        'the dimension has a version for each change of band in the ledger'
    );
    same_rows(
        $node,
        'SELECT id, balance, transfer, memo_hash FROM dv.sat_checking JOIN dv.hub_account USING (account_key) WHERE transfer > 0',
        'SELECT checking_id, checking_balance, transfer, memo_hash FROM ledger',
        'the satellite has a row for each transfer'
    );
    same_rows(
        $node,
        'SELECT b.id, a.id FROM dv.link_owed_current JOIN dv.hub_bill b USING (bill_key) JOIN dv.hub_account a USING (account_key)',
        'SELECT id, payer FROM bills',
        'the link joins each bill to its payer'
    );
    same_rows(
        $node,
        'SELECT f.id, d.id, amount FROM dw.fact_bill f LEFT JOIN dw.dim_savings d USING (savings_key)',
        'SELECT id, payee, amount FROM bills',
        'the fact has each bill with its payee'
    );
    same_rows($node, sql($node, q{SELECT cdc_cube_sql('dw.billing', '{savings}')}),
        'SELECT payee, sum(amount), count(*), max(amount) FROM bills GROUP BY payee',
        'the cube has the bills of each payee');
    verifies($node, $_) for split /\n/, sql($node, q{SELECT name FROM cdc.status WHERE kind <> 'table' ORDER BY name});
    return;
}

1;
