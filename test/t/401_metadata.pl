# META.json has what PGXN requires, and agrees with the control file and the scripts.
# The Makefile names what a build lacks.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename dirname);
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

my $root = dirname(__FILE__) . '/../..';
my $meta = decode_json(slurp_file("$root/META.json"));
my $provided = $meta->{provides}{zonemap};
my ($version) = slurp_file("$root/zonemap.control") =~ /^default_version = '(.*)'$/m;

ok($meta->{$_}, "it has the field $_")
  for qw(name abstract version maintainer license provides meta-spec);
is($meta->{name}, 'zonemap', 'the name is that of the archive');
is($meta->{'meta-spec'}{version}, '1.0.0', 'the specification is named');
like($version, qr/^\d+\.\d+\.\d+$/, 'the version is semantic');
is($meta->{version}, $version, q{the distribution has the control file's version});
is($provided->{version}, $version, 'and so has the extension');
ok(-f "$root/$provided->{$_}", "its $_ exists") for qw(file docfile);

# Follows the upgrade scripts, backwards, to one that installs.
my %from = map { basename($_) =~ /^zonemap--(.+)--(.+)\.sql$/ ? ($2 => $1) : () }
  glob "$root/sql/zonemap--*.sql";
$version = delete $from{$version} while $from{$version};
is($provided->{file}, "sql/zonemap--$version.sql", 'the scripts lead to that version');
is_deeply(\%from, {}, 'and every one is on the way');

command_fails_like(
	[ 'make', '--dry-run', '-C', $root, "includedir_server=$root/docs" ],
	qr/the server's headers are not in .*: install them/,
	'a build without the headers says what to install');

done_testing();
