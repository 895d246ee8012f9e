# The types and collations that rounds choose from.
#
# A type has:
#   class     the prefix of its operator classes' names
#   options   key, bounds or text: the options that its default class takes
#   variants  its other operator classes
#   values    expressions that turn an integer, #, into a value, mostly in order;
#             @ is that many steps from a change of the clocks, in Unix time
#   extremes  literals
#   kin       the other types that it can be compared with
#   derived   expressions over a value, #, and their types
#   probes    the operators for containment, by the type on their right
#   traits    loose: equal values can look different
#             extreme, sum, avg, standard_sum: the aggregates that it has
#             category: a rollup can be split by it
#             like, collated, time, nested (has no array of its own)
package Differential::Types;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';

our @EXPORT_OK = qw(%collations %measures %shapes %types @clock_changes);

our %collations = (
	bytewise => 'FROM "C"',
	posix => 'FROM "POSIX"',
	builtin => q{(provider = builtin, locale = 'C.UTF-8')},
	libc_c => q{(locale = 'C.UTF-8')},
	libc_en => q{(locale = 'en_US.utf8')},
	libc_cs => q{(locale = 'cs_CZ.utf8')},
	libc_th => q{(locale = 'th_TH.utf8')},
	icu_en => q{(provider = icu, locale = 'en')},
	icu_cs => q{(provider = icu, locale = 'cs')},
	icu_th => q{(provider = icu, locale = 'th')},
	icu_numeric => q{(provider = icu, locale = 'en-u-kn')},
	icu_shifted => q{(provider = icu, locale = 'en-u-ka-shifted')},
	caseless =>
	  q{(provider = icu, locale = 'und-u-ks-level1', deterministic = false)});

# A time zone, and a moment near which its clocks change.
our @clock_changes = (
	[ 'America/St_Johns', 1257042660 ],    # back across midnight
	[ 'America/St_Johns', 1236483060 ],
	[ 'America/New_York', 1615705200 ],
	[ 'America/New_York', 1636264800 ],
	[ 'America/New_York', -2717650800 ],    # from local mean time
	[ 'America/New_York', 16731471600 ],    # by rule, centuries ahead
	[ 'America/Sao_Paulo', 1541300400 ],    # skips midnight
	[ 'America/Havana', 1636261200 ],       # has midnight twice
	[ 'America/Juneau', -3225223727 ],      # has a day twice
	[ 'Pacific/Apia', 1325239200 ],         # skips a day
	[ 'Australia/Lord_Howe', 1617462000 ],
	[ 'Asia/Kathmandu', 504901800 ],
	[ 'Europe/Moscow', 1414274400 ],
	[ 'UTC', 946684800 ],
	[ 'UTC', -62135596800 ]);

my @both = qw(minmax_multi bloom);
my @integers = qw(int2 int4 int8);
my @times = qw(date timestamp timestamptz);
my @time_extremes = (
	'infinity', '-infinity', '4714-11-25 BC', '2000-01-01',
	'1999-12-31 23:59:59.999999', '294276-12-31 12:00', '2000-01-01 BC');
my @float_extremes = qw(NaN Infinity -Infinity -0 0 1e-45 3.4e38 -3.4e38 0.1);
my $padded = q{lpad((#)::text, 5, '0')};

my %strings = (
	options => 'text',
	variants => [qw(bloom pattern)],
	values => [
		$padded,
		q{'n' || (#)},
		"repeat('common ', 6) || $padded",
		"repeat('/directory', 12 + (#) / 150 % 2 * 12) || $padded",
		"translate($padded, '0123456789', 'aAáchH -zž')",
		"translate($padded, '0123456789', 'กขเแไา่้๑ฮ') || repeat('เก', 9)",
		"translate($padded, '0123456789', 'e’€яЯ中😀ßé_') || repeat('ch', (#) % 40)"
	],
	extremes => [
		q{}, q{ }, 'a ', "a\t", 'A', 'ch', '%', '\\', "\xf4\x8f\xbf\xbf" x 20,
		"\xef\xbf\xbf", "e\xcc\x81", 'é', 'z' x 300
	]);

sub integer
{
	my ($name, $bits, @values) = @_;
	my $most = (1 << ($bits - 1)) - 1;

	return (
		class => $name,
		options => 'key',
		variants => \@both,
		values => [ '#', '(#) - 300', '(#) * 3', @values ],
		extremes => [ $most, $most - 1, -$most, -$most - 1, 0, -1 ],
		kin => \@integers,
		derived => [ [ '(# / 2)::int8', 'int8' ] ],
		traits => 'extreme sum avg standard_sum');
}

sub float
{
	my ($name, @extremes) = @_;
	return (
		class => $name,
		options => 'key',
		variants => \@both,
		values => [ '((#) - 300) / 4.0', '#' ],
		extremes => [ @float_extremes, @extremes ],
		kin => [qw(float4 float8)],
		traits => 'loose extreme sum avg standard_sum');
}

sub time_type
{
	my ($name, $value, @extremes) = @_;
	return (
		class => $name,
		options => 'key',
		variants => \@both,
		values => [$value],
		extremes => [ @time_extremes, @extremes ],
		kin => \@times,
		traits => 'extreme time');
}

sub plain
{
	my ($class, $options, $variants, $traits, $values, @extremes) = @_;
	return (
		class => $class,
		options => $options,
		variants => $variants,
		traits => $traits,
		values => $values,
		extremes => \@extremes);
}

#<<<
our %types = (
	int2 => { integer('int2', 16) },
	int4 => { integer('int4', 32, '(#) * 100000') },
	int8 => { integer('int8', 64, '(#) * 900000000000000') },
	quantity => { integer('int8', 64) },
	float4 => { float('float4') },
	float8 => { float('float8', qw(5e-324 1.7e308 -1.7e308 16777217)) },
	date => { time_type('date', q{to_timestamp(@) AT TIME ZONE 'UTC'}, '5874897-12-31') },
	timestamp => { time_type('timestamp', q{to_timestamp(@) AT TIME ZONE 'UTC'}),
		derived => [ [ '#::date', 'date' ], [ q{# AT TIME ZONE 'UTC'}, 'timestamptz' ] ] },
	timestamptz => { time_type('timestamptz', 'to_timestamp(@)'),
		derived => [ [ q{# AT TIME ZONE 'UTC'}, 'timestamp' ] ] },
	text => { %strings, class => 'text', kin => [qw(text name)], traits => 'loose extreme like collated',
		derived => [ [ 'max_code_point(#)', 'int4' ], [ 'length(#)', 'int4' ] ] },
	varchar => { %strings, class => 'text', traits => 'loose extreme like collated' },
	name => { %strings, variants => ['bloom'], class => 'name', kin => [qw(text name)], traits => 'loose like collated' },
	bpchar => { %strings, class => 'bpchar', traits => 'loose extreme like collated' },
	'char(12)' => { %strings, class => 'bpchar', traits => 'loose extreme like collated' },
	numeric => { plain('numeric', 'bounds', \@both, 'loose extreme sum avg standard_sum',
		[ '#', '((#) - 300) * 0.125', 'round((#) / 8, (#) % 4)', '(#) * 1e33', '(#) / 7.0 + 1e-60' ],
		qw(NaN Infinity -Infinity 0 0.000 1e200 -1e200 1e-200), '9' x 38, '-' . '9' x 150) },
	bool => { plain('bool', undef, [], q{}, [ '(#) > 200', '(#) / 40 % 2 = 0' ], qw(t f)) },
	'"char"' => { plain('char', 'key', ['bloom'], q{}, ['(#) / 4 % 256 - 128'], q{}, '\377', '\200', '\177') },
	money => { plain('money', 'key', [], 'extreme sum', ['((#) - 300) * 0.25'], qw(0 90000000000000 -90000000000000)) },
	oid => { plain('oid', 'key', \@both, 'extreme', [ '#', '(#) + 2147483400::int8' ], qw(0 4294967295 2147483648)) },
	xid8 => { plain('xid8', 'key', [], 'extreme', ['(#)::text'], qw(0 18446744073709551615 9223372036854775808)) },
	pg_lsn => { plain('pg_lsn', 'key', \@both, 'extreme', [q{'0/FFFFFF00'::pg_lsn + (#)}], qw(0/0 FFFFFFFF/FFFFFFFF 80000000/0)) },
	tid => { plain('tid', 'key', \@both, 'extreme', [q{'(' || (#) / 9 || ',' || (#) % 9 || ')'}], '(0,0)', '(4294967295,65535)', '(65536,1)') },
	time => { plain('time', 'key', \@both, 'extreme', [q{time '00:00' + (#) * interval '37 s'}], qw(00:00 24:00 23:59:59.999999)) },
	timetz => { plain('timetz', undef, \@both, 'extreme', [q{timetz '00:00+03' + (#) * interval '37 s'}], qw(00:00+15:59 24:00-15:59 12:00+00 13:00+01)) },
	interval => { plain('interval', undef, \@both, 'loose extreme sum avg',
		[ 'make_interval(hours => #)', 'make_interval(months => (#) / 90, days => (#) % 90 - 30, secs => #)' ],
		'1 day', '24 hours', '1 mon', '30 days', '0', '10000 years', '-10000 years', '1 mon -30 days') },
	macaddr => { plain('macaddr', 'key', \@both, q{}, [q{lpad(to_hex((#) * 7000000000), 12, '0')}], '0' x 12, 'f' x 12, '800000000000') },
	macaddr8 => { plain('macaddr8', 'key', \@both, q{}, [q{lpad(to_hex((#) * 70000000000000), 16, '0')}], '0' x 16, 'f' x 16, '8' . '0' x 15) },
	uuid => { plain('uuid', 'key', \@both, q{},
		[ q{lpad(to_hex(#), 32, '0')}, q{md5((#)::text)}, q{lpad(to_hex((#) / 16), 16, '0') || left(md5((#)::text), 16)},
		  q{lpad(to_hex(1600000000000 + (#) * 60000::int8), 12, '0') || '70008' || left(md5((#)::text), 15)} ],
		'0' x 32, 'f' x 32, '8' . '0' x 31, '0' x 16 . 'f' x 16) },
	inet => { plain('inet', 'bounds', [ @both, 'inclusion' ], 'extreme', [ q{'10.0.0.0'::inet + (#)}, q{set_masklen('fe80::'::inet + (#), 120 + (#) % 9)},
		  q{set_masklen('10.0.0.0'::inet + (#) * 37, 17 + (#) % 16)} ],
		qw(0.0.0.0/0 255.255.255.255 ::/0 ::1 10.0.0.0/8 10.0.0.1/8)) },
	cidr => { plain('inet', 'bounds', [ @both, 'inclusion' ], q{},
		[ q{set_masklen('10.0.0.0'::inet + (#) * 16, 32 - (#) % 5 * 3)}, q{set_masklen('2001:db8::'::inet + (#) * 999, 128 - (#) % 7 * 3)} ],
		qw(0.0.0.0/0 255.255.255.255 ::/0 ::1 10.0.0.0/8 2001:db8::/33)) },
	mood => { plain('enum', undef, [], 'extreme', [q{('{a,b,d,e,f,h}'::mood[])[(#) / 60 % 6 + 1]}], qw(a h e)) },
	pair => { plain('record', undef, [], 'nested', [q{ROW((#) / 5, repeat('w', (#) % 5 * 20))}], '(,)', '(1,)', '(,a)') },
	bytea => { plain('bytea', 'bounds', ['bloom'], 'like', [ 'int4send(#)', q{repeat('\377', 70)::bytea || int4send(#)}, 'sha256(int4send(#))' ],
		q{}, '\x00', '\x0000', '\xff', '\x' . 'ff' x 300) },
	'bit(16)' => { plain('bit', 'bounds', [], q{}, ['(#)::int4'], '0' x 16, '1' x 16) },
	varbit => { plain('varbit', 'bounds', [], q{}, [ '(#)::int4::bit(13)', '(#)::int4::bit(700)' ], q{}, qw(0 00 1), '1' x 3000) },
	jsonb => { plain('jsonb', 'bounds', [], 'loose', [ '(#)::text', q{'{"k": ' || (#) || ', "p": "' || repeat('x', (#) % 90) || '"}'} ],
		'null', '[]', '{}', '1.0', '1', 'true', '"a"', '[[]]') },
	oidvector => { plain('oidvector', 'bounds', [], 'nested', [q{(#) / 9 || ' ' || (#) % 9}], q{}, '4294967295', '1 ' x 90) },
	tsvector => { plain('tsvector', 'bounds', [], q{}, ["'w' || $padded"], q{}, 'a:1 b:2', join q{ }, 1 .. 90) },
	tsquery => { plain('tsquery', 'bounds', [], q{}, ["'w' || $padded"], 'a & b', '!a', join ' | ', 1 .. 40) },
	int4range => { plain('range', 'bounds', ['inclusion'], q{}, ['int4range(#, (#) + (#) % 7)'], 'empty', '(,)', '(,0)', '[5,)') },
	numrange => { plain('range', 'bounds', ['inclusion'], 'loose', [q{numrange(#, (#) + 1.5, '(]')}], 'empty', '(,)', '[1.0,2]', '[1,2.00]') },
	int4multirange => { plain('multirange', 'bounds', ['inclusion'], q{}, ['int4multirange(int4range(#, (#) + 2), int4range(9000, 9000 + (#) % 3))'], '{}', '{(,)}') },
	citext => { plain('text', 'text', ['bloom'], 'loose extreme like category',
		[ "CASE (#) % 3 WHEN 0 THEN 'Key' WHEN 1 THEN 'KEY' ELSE 'key' END || lpad(((#) / 2)::text, 5, '0')", q{translate((#)::text, '0123456789', 'aAbB_zZ[mM')} ],
		q{}, qw(a A Z _), 'zZ' x 150),
		derived => [ [ '#::text', 'text' ], [ 'lower(#)', 'text' ] ] },
	'citext[]' => { plain('array', 'bounds', [], 'loose extreme nested', [q{ARRAY[CASE (#) % 2 WHEN 0 THEN 'T' ELSE 't' END, ((#) / 4)::text]}], '{}', '{NULL}', '{A}', '{a}') },
	ltree => { plain('ltree', 'bounds', [], q{}, [ q{'top.n' || (#) / 30 || '.' || (#)}, "repeat('deep.', 12) || $padded" ], q{}, qw(a a.a top), join '.', 1 .. 90) },
	cube => { plain('cube', 'bounds', [], q{}, [ 'cube(#)', 'cube(ARRAY[(#) / 20, (#) % 20])' ], '(0)', '(-1e30),(1e30)', '(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)') },
	'int8[]' => { plain('array', 'bounds', [], 'extreme nested',
		[ 'ARRAY[(#) / 20, (#) % 20]', 'array_fill(7, ARRAY[(#) % 3 * 20]) || (#)', 'ARRAY[(#) / 20, nullif((#) % 3, 0), #]' ],
		'{}', '{NULL}', '{1,2}', '[0:1]={1,2}', '{{1},{2}}', '{9223372036854775807,1}', '{-9223372036854775808}'),
		derived => [ [ 'list_sum(#)', 'int8' ], [ '#[1]', 'int8' ] ] },
	'int2[]' => { plain('array', 'bounds', [], 'extreme nested', ['ARRAY[(#) / 20 - 9, (#) % 20]'], '{}', '{NULL,1}', '{-32768}', '{{1,2},{3,4}}') },
	'float8[]' => { plain('array', 'bounds', [], 'loose extreme nested', ['ARRAY[(#) / 20 * 0.5, #]'], '{}', '{NaN}', '{-0,1}', '{0,1}', '{NULL}', '{-Infinity}') },
	'numeric[]' => { plain('array', 'bounds', [], 'loose extreme nested', ['ARRAY[(#) / 20 * 0.5, #]'], '{}', '{NaN}', '{1.0}', '{1}', '{NULL}') },
	'text[]' => { plain('array', 'bounds', [], 'loose extreme nested collated', ["ARRAY['t' || (#) / 50, $padded]"], '{}', '{""}', '{NULL}', '{A}', '{a}') },
);
#>>>

$types{$_}{traits} .= ' category'
  for @integers, qw(quantity bool "char" oid uuid mood text varchar name bpchar), 'char(12)';

my @range_operators = qw(&& @> <@ << >> &< &> -|-);

$types{$_}{probes} = { $_ => [qw(&& <<= >>= << >>)] } for qw(inet cidr);
$types{numrange}{probes} = { numrange => \@range_operators, numeric => ['@>'] };
$types{$_}{probes} = { int4range => \@range_operators, int4multirange => \@range_operators, int4 => ['@>'] }
  for qw(int4range int4multirange);

# These have no equality, so they are no column's type. An index has them as expressions.
our %shapes = (
	point => { plain('point', undef, [], q{}, ['point(#, (#) % 50)'], '(NaN,1)', '(Infinity,-Infinity)', '(-0,0)'),
		probes => { point => [qw(<< >> <<| |>> ~=)], box => ['<@'] } },
	box => { plain('box', undef, [], q{}, ['box(point(#, (#) % 50), point((#) + (#) % 7 * 9, 40))'],
		'(NaN,1),(2,3)', '(Infinity,Infinity),(-Infinity,-Infinity)', '(0,0),(0,0)'),
		probes => { box => [qw(&& @> <@ << >> &< &> <<| |>> &<| |&> ~=)], point => ['@>'] } });

$shapes{$_}{name} = $_ for keys %shapes;

$types{$_}{name} = $_ for keys %types;

# Types whose values are narrowed to those that a stripe stores in a way of its own, or leaves out.
# Floats with the trait "exact" add up alike in any order, even with their extremes.
# With the trait "distinct", each row is inserted with a value of its own.
my $decimal = 'extreme sum avg standard_sum';
#<<<
our %measures = (
	'decimals of one scale' => { %{ $types{numeric} }, traits => $decimal,
		values => [ '((#) - 300) * 0.37', '(#) % 9 * 0.25', '((#) - 300) * 9000000000000.01' ],
		extremes => [qw(0.00 -0.01 NaN 9999999999999999.99 92233720368547758.07 -92233720368547758.08)] },
	'decimals of mixed scales' => { %{ $types{numeric} },
		values => [ 'round((#) * 0.125, (#) / 500 % 4)', 'round((#) % 50, CASE (#) % 300 WHEN 7 THEN 3 ELSE 1 END)', 'round((#) * 1e-18, 17 + (#) / 900)' ] },
	(map { (
		"$_ in quarters" => { %{ $types{$_} }, traits => "loose exact $decimal",
			values => [ '((#) % 900 - 300) / 4.0', '(#) % 7' ], extremes => [qw(-0 -0 0 NaN Infinity -Infinity)] },
		"$_ in short decimals" => { %{ $types{$_} }, traits => 'loose extreme',
			values => [ '((#) - 300) * 0.01', '(#) * 1e-7', '(#) * 1e12 + 0.1', '(#) / 3.0' ] }) } qw(float4 float8)),
	'distinct values' => { %{ $types{text} }, traits => "$types{text}{traits} distinct" },
	'long values' => { %{ $types{text} },
		values => [q{'n' || (#) % 90 || repeat('x', CASE (#) % 450 WHEN 7 THEN 1000 WHEN 60 THEN 1100 WHEN 120 THEN 9000 ELSE 0 END)}] });
#>>>

$measures{$_}{feature} = s/^float\d/floats/r for keys %measures;

$_->{is} = { map { $_ => 1 } split q{ }, $_->{traits} } for values %types, values %measures;

1;
