# For random ranges, networks and boxes, every operator of the type's class gives a
# sequential scan's answer: through the scan node, as a bitmap, negated, and counted
# from summaries.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(load_zonemap scale seed_sql start_node);
use Test::More;

my $node = start_node('containment');
load_zonemap($node, 'postgres');

sub one_of { return 'one_of(' . join(', ', map { "($_)::text" } @_) . ')'; }

# Few choices, so that ends meet often.
my $small = 'below(12) - 4';
my $rare = sub {
	my ($usual, @others) = @_;
	return "CASE WHEN below(12) > 0 THEN ($usual)::text ELSE " . one_of(map { "'$_'" } @others) . ' END';
};
my $float = $rare->("($small) / 2.0", qw(NaN Infinity -Infinity -0));
my $coordinate = $rare->("($small) + (below(5) - 2) * 0.0000006", qw(NaN Infinity -Infinity -0 1e150 -1e150));
my $network = one_of(
	"format('%s.0.0.%s/%s', below(2) * 255, below(2) * 252 + below(4), one_of('0', '1', '8', '30', '31', '32', '32'))",
	"format('%s::%s/%s', one_of('0', 'ffff'), below(4), one_of('0', '16', '64', '65', '127', '128', '128'))",
	q{one_of('255.255.255.255', 'ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff')});

# For a range type, its subtype and a value of that.
my %subtypes = (
	int4range => [ 'int4', $small ],
	int8range => [ 'int8', "($small) * 1000000000000000000" ],
	daterange => [ 'date', $rare->("date '2000-01-01' + ($small)", qw(infinity -infinity)) ],
	tstzrange => [ 'timestamptz', $rare->("timestamptz '2000-01-01' + ($small) * interval '1 us'", qw(infinity -infinity)) ],
	numrange => [ 'numeric', one_of($float, "1 + ($small) * 1e-40") ],
	floatrange => [ 'float8', $float ],
	coderange => [ 'text', q{repeat('a', below(2) * 20) || repeat('b', below(4))} ],
	inetrange => [ 'inet', $network ],
	uuidrange => [ 'uuid', q{one_of('0', '8', 'f') || repeat(one_of('0', 'f'), 30) || one_of('0', '1', 'e', 'f')} ]);

# For a type, a random value of it.
my %values = (
	inet => $network,
	cidr => "network(($network)::inet)",
	point => "format('(%s,%s)', $coordinate, $coordinate)",
	box => "format('(%s,%s),(%s,%s)', $coordinate, $coordinate, $coordinate, $coordinate)",
	circle => "format('<(%s,%s),%s>', $small, $coordinate, below(5))");

# For a column's type, the types that stand on the right of its operators.
my %arguments = (inet => ['inet'], cidr => ['inet'], box => [qw(box point)], point => [qw(point box circle)]);

for my $range (keys %subtypes)
{
	my ($subtype, $value) = @{ $subtypes{$range} };
	my $multirange = $range =~ s/range/multirange/r;
	my $one = "range_of('$range', ($value)::text::$subtype, ($value)::text::$subtype)::$range";

	$values{$subtype} //= $value;
	$values{$range} = $one;
	$values{$multirange} = "$multirange($one, $one) - $multirange($one)";
	$arguments{$_} = [ $range, $multirange, $subtype ] for $range, $multirange;
}

$node->safe_psql(
	'postgres', q{
	CREATE TYPE floatrange AS RANGE (subtype = float8);
	CREATE TYPE coderange AS RANGE (subtype = text, collation = "C");
	CREATE TYPE inetrange AS RANGE (subtype = inet);
	CREATE TYPE uuidrange AS RANGE (subtype = uuid);

	CREATE FUNCTION below(n int) RETURNS int LANGUAGE sql RETURN floor(random() * n);
	CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE plpgsql
		AS 'BEGIN RETURN choices[1 + below(cardinality(choices))]; END';
	CREATE FUNCTION range_of(type text, a anyelement, b anyelement) RETURNS text LANGUAGE plpgsql AS $$
	DECLARE
		result text;
	BEGIN
		EXECUTE format('SELECT %s(CASE WHEN below(9) > 0 THEN least($1, $2) END,
								  CASE WHEN below(9) > 0 THEN greatest($1, $2) END, $3)', type)
			INTO result USING a, b, one_of('[)', '(]', '[]', '()');
		RETURN result;
	END $$;

	-- Zones of three rows. In the first third they are alike, so that all of a zone can pass a test.
	CREATE PROCEDURE load(type text, value text) LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE format('CREATE TEMP TABLE t (v %s, padding char(200) DEFAULT '''') WITH (fillfactor = 10)', type);
		EXECUTE format('CREATE TEMP TABLE pool AS SELECT n, (%s)::text::%s AS v FROM generate_series(1, 60) n', value, type);
		INSERT INTO t SELECT v FROM pool, generate_series(1, 3) ORDER BY n;
		CREATE INDEX t_map ON t USING zonemap (v) WITH (pages_per_zone = 1, rollups = off);
		INSERT INTO t SELECT v FROM pool, generate_series(1, 2) ORDER BY v::text;
		INSERT INTO t SELECT CASE WHEN below(20) > 0 THEN v END FROM pool ORDER BY random();
	END $$;

	-- Tries each operator that takes an argument of the type. A wrong answer is an error.
	CREATE FUNCTION check_operators(type regtype, value text) RETURNS SETOF text LANGUAGE plpgsql AS $$
	DECLARE
		operator name;
		cond text;
	BEGIN
		FOR operator IN
			SELECT oprname FROM pg_index JOIN pg_opclass c ON c.oid = indclass[0]
				JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype AND amopstrategy > 5
				JOIN pg_operator o ON o.oid = amopopr, generate_series(1, 2)
			WHERE indexrelid = 't_map'::regclass AND oprright = (
				SELECT CASE WHEN typtype = 'r' THEN 'anyrange' WHEN typtype = 'm' THEN 'anymultirange'
							WHEN opcintype IN ('anyrange'::regtype, 'anymultirange'::regtype) THEN 'anyelement' ELSE type END
				FROM pg_type WHERE oid = type)
		LOOP
			EXECUTE format('SELECT format(''v %s %%L::%s'', %s)', operator, type, value) INTO cond;
			RETURN QUERY SELECT conditions('t', cond, 'NOT ' || cond);
			RETURN NEXT by_node('SELECT count(*) FROM t WHERE ' || cond);
		END LOOP;
	END $$;
});

for my $type (sort keys %arguments)
{
	my $check = q{SELECT zonemap_verify('t_map'),
		bool_or(line ~ 'Scan read' AND line !~ 'read (\d+) of \1\M'), bool_or(line ~ 'bitmap'), bool_or(line ~ 'summarized')
		FROM (} . join(' UNION ALL ', map { "SELECT check_operators('$_', \$\$$values{$_}\$\$)" } @{ $arguments{$type} }) . ') l(line);';
	my $round = qq{
		CALL load('$type', \$\$$values{$type}\$\$);
		$check
		DELETE FROM t WHERE below(5) = 0;
		VACUUM t;
		$check
		DROP TABLE t, pool;};

	my (undef, $got, $errors) = $node->psql('postgres', 'SET client_min_messages = warning;' . seed_sql() . $round x scale());
	is("$got\n$errors", "|t|t|f\n|t|t|t\n" x scale(), "$type: right; it prunes, makes bitmaps, and after VACUUM counts from summaries");
}

done_testing();
