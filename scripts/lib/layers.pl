#!/usr/bin/env perl
# Checks the rules of src/README.md on what may use what. Run from the top directory.
#
#   1. A directory includes only those above it in the README's table.
#   2. Outside src/kinds, nothing names a kind or includes a kind's header.
#   3. Outside src/storage, nothing reads the metapage itself.
#   4. No two modules need each other, whether by a call or by an include. A module is a
#      source file with the header of the same name, or either one alone.
#   5. No two source files have one name. PGXS would keep the dependencies of only one.
use strict;
use warnings FATAL => 'all';

use File::Find qw(find);

my $problems = 0;

sub complain
{
	my ($message) = @_;
	print "$message\n";
	$problems++;
	return;
}

sub slurp
{
	my ($path) = @_;
	open my $file, '<', $path or die "could not read $path: $!\n";
	local $/ = undef;
	my $text = <$file>;
	close $file or die "could not read $path: $!\n";
	return $text;
}

# The text of each file without its comments, by its path below src.
sub read_sources
{
	my %code;
	my $read = sub {
		$code{ s{^src/}{}r } = slurp($_) =~ s{/\*.*?\*/}{}gsr if /\.[ch]$/;
	};
	find({ wanted => $read, no_chdir => 1 }, 'src');
	return \%code;
}

sub includes
{
	my ($code, $path) = @_;
	return grep { exists $code->{$_} } $code->{$path} =~ /^#include "(.+)"/mg;
}

sub check_layers
{
	my ($code) = @_;
	my @layers = slurp('src/README.md') =~ m{^\| `(\w+)/` \|}mg;
	my %rank = map { $layers[$_] => $_ } 0 .. $#layers;

	-d "src/$_" or complain("src/README.md lists $_/, which does not exist") for @layers;
	for my $path (grep { m{/} } sort keys %{$code})
	{
		my ($layer) = $path =~ m{^(\w+)/};
		if (!exists $rank{$layer})
		{
			complain("$path: src/README.md does not list $layer/");
			next;
		}
		for my $header (includes($code, $path))
		{
			my ($other) = $header =~ m{^(\w+)/} or next;
			complain("$path: includes $header, of a later layer")
			  if ($rank{$other} // 0) > $rank{$layer};
		}
	}
	return;
}

sub check_owners
{
	my ($code) = @_;
	my $kinds = join q{|}, $code->{'kinds/built_in.h'} =~ /\b(ZM_KIND_\w+|zm_\w+_kind)\b/g;

	for my $path (sort keys %{$code})
	{
		if ($path !~ m{^kinds/})
		{
			complain("$path: names the kind $_") for $code->{$path} =~ /\b($kinds)\b/g;
			complain("$path: includes $_")
			  for grep { m{^kinds/} && $_ ne 'kinds/kinds.h' } includes($code, $path);
		}
		complain("$path: reads the metapage")
		  if $path !~ m{^storage/(?:meta[.]c|format[.]h)$} && $code->{$path} =~ /\bZM_PAGE_META\b/;
	}
	return;
}

sub module
{
	my ($path) = @_;
	return $path =~ s/[.][ch]$//r;
}

# For each module, those that it includes or whose functions and objects it uses.
sub needs
{
	my ($code) = @_;
	my (%home, %needs);

	for my $path (keys %{$code})
	{
		$home{$_} = $path for $code->{$path} =~ /^(zm_\w+)\(/mg;
		$home{$_} = $path for $code->{$path} =~ /^(?!extern|static)\w[\w *]* \*?(zm_\w+) =/mg;
	}
	for my $path (keys %{$code})
	{
		my $uses = $code->{$path} =~ s/^extern\b.*?;//msgr;
		my @needed = (includes($code, $path), grep { defined } @home{ $uses =~ /\b(zm_\w+)/g });
		my $module = module($path);

		$needs{$module}{$_} = 1 for grep { $_ ne $module } map { module($_) } @needed;
	}
	return \%needs;
}

sub find_circles
{
	my ($needs, $visited, $module, @trail) = @_;

	if (my ($start) = grep { $trail[$_] eq $module } 0 .. $#trail)
	{
		complain('a circle: ' . join ' needs ', @trail[ $start .. $#trail ], $module);
	}
	return if $visited->{$module}++;
	find_circles($needs, $visited, $_, @trail, $module) for sort keys %{ $needs->{$module} };
	return;
}

sub check_names
{
	my ($code) = @_;
	my %first;

	for my $path (grep { /[.]c$/ } sort keys %{$code})
	{
		my $other = $first{ $path =~ s{.*/}{}r } //= $path;
		complain("src/$path has the name of src/$other") if $other ne $path;
	}
	return;
}

my $code = read_sources();
my $needs = needs($code);
my %visited;

check_layers($code);
check_owners($code);
check_names($code);
find_circles($needs, \%visited, $_) for sort keys %{$needs};
exit($problems > 0 ? 1 : 0);
