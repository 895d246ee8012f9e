# META.json has what PGXN requires, and agrees with the control file and the scripts.
# The Makefile names what a build lacks, and refuses a server that is not supported.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename dirname);
use IPC::Run;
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

# Runs make in a copy of the sources, with the server's headers but for one value
# in pg_config.h. Returns its errors, and how many files it compiled.
sub make_with
{
	my ($macro, $value, @targets) = @_;
	my ($headers) = run_command([ 'pg_config', '--includedir-server' ]);
	my $copy = PostgreSQL::Test::Utils::tempdir();

	system_or_bail('cp', '-R', "$root/Makefile", "$root/src", $copy);
	unlink glob "$copy/src/*.o $copy/src/*/*.o";
	mkdir "$copy/include" or die "could not make a directory: $!";
	for my $name (grep { $_ ne 'pg_config.h' } map { basename($_) } glob "$headers/*")
	{
		symlink "$headers/$name", "$copy/include/$name" or die "could not link $name: $!";
	}
	append_to_file("$copy/include/pg_config.h",
		slurp_file("$headers/pg_config.h") =~ s/^#define $macro .*/#define $macro $value/mr);

	my ($output, $errors);
	my $succeeded = IPC::Run::run(
		[ 'make', '--jobs=2', '-C', $copy, "includedir_server=$copy/include", @targets ],
		'>', \$output, '2>', \$errors);
	my @objects = glob "$copy/src/*.o $copy/src/*/*.o";
	return ($succeeded ? 'accepted' : $errors, scalar @objects);
}

sub is_refused
{
	my ($macro, $value, $message) = @_;
	my ($errors, $compiled) = make_with($macro, $value);

	like($errors, qr/\Q$message\E/, "a build with $macro $value says what is supported");
	is($compiled, 0, 'before it compiles anything');
	return;
}

my ($oldest, $too_new) = $meta->{prereqs}{runtime}{requires}{PostgreSQL} =~
  /^>= (\d+)[.]0[.]0, < (\d+)[.]0[.]0$/;
my $newest = $too_new - 1;

is_refused('PG_VERSION_NUM', $_ * 10000, "zonemap supports only PostgreSQL $oldest to $newest")
  for $oldest - 1, $too_new;
is_refused('BLCKSZ', $_, 'zonemap supports only servers with the default block size of 8 kB')
  for 4096, 16384;
is((make_with('PG_VERSION_NUM', $oldest * 10000, 'check-server'))[0],
	'accepted', 'the oldest major in META.json is accepted');

done_testing();
