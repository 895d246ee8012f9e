# For random values of every type: the summaries are in the type's B-tree order,
# do not depend on how rows are ordered or grouped, and lose no row.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(load_zonemap scale seed_sql start_node);
use Test::More;

my $node = start_node('properties');
load_zonemap($node, 'postgres');

sub one_of { return 'one_of(' . join(', ', @_) . ')'; }

sub literals
{
	return one_of(map { "'$_'" } @_);
}

# Few choices at each step, so that values tie and share prefixes.
my $small = 'below(7) - 3';
my $int = "(($small) * 2::numeric ^ below(%d))::numeric(30)";
my $float = one_of("($small)::text", "((random() - 0.5) * 10 ^ (below(60) - 30))::text",
	literals(qw(-0 NaN Infinity -Infinity)));
my $numeric = one_of($float, "($small) || '.0'", "'1.' || string_of('{0,5,9}', 170)");
my $byte = '{00,01,7f,80,ff}';
my $text = q{string_of('{a,b," ",é,Z}', %d)};
my $date = one_of("('2000-01-01'::date + ($small) * 3 ^ below(11) * interval '1 day')::text",
	"('2000-01-01'::date + ($small) * interval '1 microsecond')::text", literals(qw(infinity -infinity)));
my $time = "'12:00'::time + ($small) * 10 ^ below(10) * interval '1 microsecond'";
my $uuid = "'000000000000' || bytes_of('$byte', 10)";

sub list_of
{
	my ($element, $most) = @_;
	return "shaped(ARRAY(SELECT CASE WHEN below(12) > 0 THEN ($element)::text END"
	  . " FROM generate_series(1, below($most + 1) + 0 * n)))";
}

my %values = (
	bool => 'below(2) = 0',
	'"char"' => '(below(256) - 128)::"char"',
	int2 => sprintf($int, 14),
	int4 => sprintf($int, 30),
	int8 => sprintf($int, 62),
	oid => 'below(16)::bigint << 28',
	xid8 => 'below(16) * 1152921504606846976.0::numeric(30)',
	money => sprintf($int, 50),
	float4 => $float,
	float8 => $float,
	numeric => $numeric,
	date => $date,
	timestamp => $date,
	timestamptz => $date,
	time => $time,
	timetz => "($time) || " . literals(qw(+00 +01 -01 +14)),
	interval => "format('%s mons %s days %s hours', $small, ($small) * 15, ($small) * 24)",
	uuid => $uuid,
	macaddr => "bytes_of('$byte', 6)",
	macaddr8 => "bytes_of('$byte', 8)",
	pg_lsn => "bytes_of('$byte', 4) || '/' || bytes_of('$byte', 4)",
	tid => "format('(%s,%s)', below(8)::bigint << below(30), below(4) << 14)",
	inet => one_of("format('%s.0.0.%s/%s', below(3) * 100, below(3), below(33))",
		"format('%s::%s/%s', below(3), below(3), below(129))"),
	bytea => "'\\x' || string_of('$byte', 70)",
	'bit(12)' => "below(4096)::bit(12)",
	varbit => one_of("string_of('{0,1}', 18)", "string_of('{0,1}', 600)"),
	'text COLLATE "C"' => sprintf($text, 80),
	'varchar COLLATE "C"' => sprintf($text, 4),
	'char(5) COLLATE "C"' => sprintf($text, 5),
	name => sprintf($text, 30),
	rank => literals(qw(first second third fourth fifth)),
	level => $small,
	oidvector => q{string_of('{"1 ","2 ","4000000000 "}', 4)},
	int4range => "int4range(nullif($small, 0), 3 + nullif(below(4), 1))",
	nummultirange => "nummultirange(numrange($small, 4), numrange(5, 5 + below(4)))",
	jsonb => one_of("($small)::text", "jsonb_build_array($small, 'a')::text", "jsonb_build_object('k', $small)::text"),
	tsvector => q{string_of('{"a ","b:1 ","ab "}', 3)},
	tsquery => "'a' || string_of('{&b,|c,&!a}', 3)",
	'bool[]' => list_of('below(2) = 0', 70),
	'int2[]' => list_of($small, 4),
	'int4[]' => list_of('below(2) - 1', 20),
	'int8[]' => list_of('below(2) * 4294967296', 10),
	'float4[]' => list_of($float, 3),
	'float8[]' => list_of(literals(qw(-0 0 NaN -1)), 10),
	'uuid[]' => list_of($uuid, 5),
	'date[]' => list_of($date, 3),
	'timestamptz[]' => list_of($date, 3),
	'timetz[]' => list_of(literals(qw(12:00+00 13:00+01 01:00-05)), 7),
	'macaddr[]' => list_of("'0000000000' || bytes_of('$byte', 1)", 12),
	'numeric[]' => list_of($numeric, 4),
	'rank[]' => list_of(literals(qw(first second third)), 4),
	'text[] COLLATE "C"' => list_of(sprintf($text, 2), 30));

$node->safe_psql(
	'postgres', q{
	CREATE TYPE rank AS ENUM ('first', 'fifth');
	ALTER TYPE rank ADD VALUE 'third' AFTER 'first';
	ALTER TYPE rank ADD VALUE 'second' AFTER 'first';
	ALTER TYPE rank ADD VALUE 'fourth' AFTER 'third';
	CREATE DOMAIN level AS int CHECK (VALUE < 10);

	CREATE FUNCTION below(n int) RETURNS int LANGUAGE sql RETURN floor(random() * n);
	CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE plpgsql
		AS 'BEGIN RETURN choices[1 + below(cardinality(choices))]; END';
	CREATE FUNCTION bytes_of(pieces text[], length int) RETURNS text LANGUAGE sql
		RETURN array_to_string(ARRAY(SELECT one_of(VARIADIC pieces) FROM generate_series(1, length)), '');
	CREATE FUNCTION string_of(pieces text[], most int) RETURNS text LANGUAGE sql
		RETURN bytes_of(pieces, below(most + 1));

	-- Now and then, another lower bound or a second dimension.
	CREATE FUNCTION shaped(list text[]) RETURNS text LANGUAGE sql RETURN CASE
		WHEN list = '{}' OR below(6) > 0 THEN list::text
		WHEN below(2) = 0 THEN ARRAY[list]::text
		ELSE format('[0:%s]=%s', cardinality(list) - 1, list) END;

	-- Zones of about three rows, so that most values are some zone's bound.
	CREATE PROCEDURE load(type text, value text) LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE format('CREATE TEMP TABLE t (v %s, padding char(200) DEFAULT '''') WITH (fillfactor = 10)', type);
		EXECUTE format('CREATE TEMP TABLE pool AS SELECT (%s)::text::%s AS v FROM generate_series(1, 150) n', value, type);
		INSERT INTO t SELECT v FROM pool ORDER BY v;
		CREATE INDEX t_map ON t USING zonemap (v) WITH (pages_per_zone = 1);
		-- With a locator, inserts may stretch a bound beyond the rows until the zone is sealed.
		CREATE INDEX t_tight ON t USING zonemap (v) WITH (pages_per_zone = 1, locator = off);
		INSERT INTO t SELECT CASE WHEN below(20) > 0 THEN v END FROM pool, generate_series(1, 2) ORDER BY random();
	END $$;

	-- Counts the exact bounds, and those that are not what ORDER BY puts first or last.
	CREATE FUNCTION check_order(index regclass, type text, OUT exact int, OUT wrong int) LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE format($q$
			WITH ends AS (
				SELECT DISTINCT (ctid::text::point)[0] AS zone, first_value(v) OVER w AS least, last_value(v) OVER w AS greatest
				FROM t WHERE v IS NOT NULL
				WINDOW w AS (PARTITION BY (ctid::text::point)[0] ORDER BY v ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING))
			SELECT count(*), count(*) FILTER (WHERE ((fields->'v'->>side)::%s = wanted) IS NOT TRUE)
			FROM zonemap_zones($1) JOIN ends USING (zone),
				LATERAL (VALUES ('min', ends.least), ('max', ends.greatest)) s(side, wanted)
			WHERE NOT fields->'v' ? (side || '_is')$q$, type) INTO exact, wrong USING index;
	END $$;

	-- The same rows in one zone, in three orders: all at once, and one at a time.
	CREATE FUNCTION summaries_by_order() RETURNS SETOF text LANGUAGE plpgsql AS $$
	DECLARE
		ordering text;
	BEGIN
		FOREACH ordering IN ARRAY '{v, v DESC, random()}'::text[] LOOP
			CREATE TEMP TABLE one AS SELECT v FROM t LIMIT 0;
			CREATE INDEX inserted ON one USING zonemap (v) WITH (pages_per_zone = 128, locator = off);
			EXECUTE 'INSERT INTO one SELECT v FROM t ORDER BY ' || ordering;
			CREATE INDEX built ON one USING zonemap (v) WITH (pages_per_zone = 128);
			RETURN QUERY SELECT bounds(fields->'v') FROM unnest('{inserted, built}'::text[]) i, zonemap_zones(i::regclass);
			DROP TABLE one;
		END LOOP;
	END $$;

	-- The same rows in zones of several sizes must have the table's own extremes and NULLs.
	CREATE FUNCTION check_grouping(type text) RETURNS bool LANGUAGE plpgsql AS $$
	DECLARE
		same bool;
	BEGIN
		CREATE INDEX by_7 ON t USING zonemap (v) WITH (pages_per_zone = 7);
		CREATE INDEX whole ON t USING zonemap (v) WITH (pages_per_zone = 1000);
		EXECUTE format($q$
			SELECT bool_and(s.min::%1$s IS NOT DISTINCT FROM w.min::%1$s AND s.max::%1$s IS NOT DISTINCT FROM w.max::%1$s
				AND (s.min_exact, s.max_exact, s.nulls_exact) = (w.min_exact, w.max_exact, true)
				AND s.nulls = (SELECT count(*) - count(v) FROM t)
				AND NOT EXISTS (SELECT FROM t WHERE v < s.min::%1$s OR v > s.max::%1$s))
			FROM unnest('{t_map, by_7}'::regclass[]) i, zonemap_stats(i) s, zonemap_stats('whole') w$q$, type) INTO same;
		DROP INDEX by_7, whole;
		RETURN same;
	END $$;

	-- Counts the searches that our node ran.  A wrong answer is an error.
	CREATE FUNCTION check_answers(type text) RETURNS bigint LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM zonemap_verify('t_map');
		RETURN (
			SELECT count(zones_read('t', format(replace(cond, '?', '%L::' || type), a, b)))
			FROM unnest('{v = ?, v < ?, v <= ?, ? < v, v >= ? AND v < ?, "v IN (?, ?)", v <> ?}'::text[]) cond,
				LATERAL (SELECT max(v::text) FILTER (WHERE n = 1), max(v::text) FILTER (WHERE n = 2)
					FROM (SELECT v, row_number() OVER (ORDER BY random(), cond) FROM pool) p(v, n)) q(a, b));
	END $$;
});

for my $type (sort keys %values)
{
	my $cast = $type =~ s/ COLLATE.*//r;
	my $round = qq{
		CALL load(\$\$$type\$\$, \$\$$values{$type}\$\$);
		SELECT 'order', exact > 30, wrong FROM check_order('t_tight', '$cast');
		DROP INDEX t_tight;
		SELECT 'searches', check_answers('$cast');
		DELETE FROM t WHERE below(5) = 0;
		VACUUM t;
		SELECT 'order', exact > 30, wrong FROM check_order('t_map', '$cast');
		SELECT 'searches', check_answers('$cast');
		SELECT 'summaries', count(*), count(DISTINCT s) FROM summaries_by_order() s;
		SELECT 'grouping', check_grouping('$cast');
		DROP TABLE t, pool;};
	my $wanted = "order|t|0\nsearches|7\n" x 2 . "summaries|6|1\ngrouping|t\n";

	my (undef, $got, $errors) = $node->psql('postgres',
		'SET client_min_messages = warning;' . seed_sql() . $round x scale());
	is("$got\n$errors", $wanted x scale(), $type);
}

done_testing();
