-- zonemap_verify finds the rows that a build or an insert has left out.
SET client_min_messages = warning;
CREATE FUNCTION one_if_indexed(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
    AS $$ BEGIN RETURN (NOT n <@ current_setting('test.skipped')::int4range)::int; END $$;

-- Two rows fill a page.  The predicate makes the build skip some pages.
CREATE TEMP TABLE gappy WITH (fillfactor = 10) AS
    SELECT n, ''::char(300) AS pad FROM generate_series(0, 1199) n;
CREATE FUNCTION verdict_without(skipped int4range) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM set_config('test.skipped', skipped::text, true);
    CREATE INDEX gappy_ix ON gappy USING zonemap (n) WITH (pages_per_zone = 1) WHERE one_if_indexed(n) = 1;
    SET LOCAL test.skipped = 'empty';
    PERFORM zonemap_verify('gappy_ix'::text::regclass);
    DROP INDEX gappy_ix;
    RETURN 'sound';
EXCEPTION WHEN index_corrupted THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN substring(detail FROM 'does not.*');
END $$;
SELECT what AS left_out, verdict_without(skipped::int4range) AS verdict
FROM (VALUES ('nothing', 'empty'), ('the first page', '[0,2)'), ('a middle page', '[600,602)'),
             ('the last page', '[1198,)'), ('every page', '(,)')) v(what, skipped);

DROP TABLE gappy;
DROP FUNCTION one_if_indexed, verdict_without;
