/*
 * problem.c
 *	  Puts an index's most pressing problem into words, with the statement that deals with it.
 *
 * A remedy is one statement, because VACUUM and a concurrent REINDEX cannot share a transaction
 * with another.  If it takes two, the second is the remedy of the problem that the first leaves.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "advice/health.h"
#include "advice/statement.h"
#include "am/am.h"
#include "condition/condition.h"
#include "heap/extensions.h"
#include "search/estimate.h"
#include "storage/meta.h"
#include "unique/unique.h"

/* So much of a table may always be waiting for VACUUM: a share, or some pages, or some segments. */
#define TOLERATED_SHARE 0.1
#define TOLERATED_PAGES 128
#define TOLERATED_SEGMENTS 2

/* No locator that is kept trimmed comes near this multiple of its table's size. */
#define BLOATED 4

/* An exclusion constraint's index cannot be rebuilt concurrently. */
ZmProblem
zm_problem_to_rebuild(Relation rel, const char *sentence)
{
	return (ZmProblem){
		sentence, psprintf("REINDEX INDEX %s%s;",
						   rel->rd_index->indisexclusion ? "" : "CONCURRENTLY ",
						   zm_qualified_name(rel))};
}

/* For an index that is not valid, and that nobody is building.  A REINDEX could fail as the build did. */
ZmProblem
zm_problem_of_invalid(Relation rel)
{
	return (ZmProblem){
		"It is left over from a concurrent build or drop that failed, and no query uses it.",
		psprintf("DROP INDEX CONCURRENTLY %s;", zm_qualified_name(rel))};
}

/*
 * The remedy is to call one of our functions on the index.  Without the cast, another role could
 * have the call go to a function of that name that takes text.
 */
ZmProblem
zm_problem_to_call(Relation rel, const char *function, const char *sentence)
{
	const char *schema =
		get_namespace_name(get_func_namespace(rel->rd_amhandler));

	return (ZmProblem){sentence,
					   psprintf("SELECT %s(%s::pg_catalog.regclass);",
								quote_qualified_identifier(schema, function),
								quote_literal_cstr(zm_qualified_name(rel)))};
}

/* Why the index should be built again, or NULL. */
static const char *
reason_to_rebuild(const ZmIndex *index, const ZmCheckup *checkup)
{
	ZmBuildOptions wanted = zm_build_options(index->rel);
	int nkeys = IndexRelationGetNumberOfKeyAttributes(index->rel);
	bool locator =
		wanted.locator && zm_count_key_columns(index->columns, nkeys) > 0;
	bool rollups = wanted.rollups && !index->partial &&
				   zm_can_roll_up(index->columns, index->ncolumns);

	if (index->unknown_kind != 0)
		return "It has summaries that this release does not know, so its table cannot be written to.";
	if (index->format == 1)
		return "It has the format of release 1.0.0, with no locator and no rollups.";
	if (index->format == 2 && zm_gets_stripes(index->rel, wanted))
		return "It has the format of release 2.0.0, with no stripes.";
	if (index->rehashed != 0)
		return zm_is_for_constraints(index->rel)
				   ? "A locale or a type has changed which of its keys are equal, so its table takes no new rows."
				   : "A locale or a type has changed which of its keys are equal, so searches by them read more.";
	if (index->format == 2 && locator &&
		zm_count_key_columns(index->columns, nkeys) > index->locator.nkeys)
		return "It has the format of release 2.0.0, whose locator takes fewer of its columns.";
	if (index->reordered != 0)
		return "An included column's type or order has changed, so its summaries, the rollups and the stripes go unused.";
	if (locator != zm_has_locator(index) || rollups != index->keeps_rollups ||
		zm_gets_stripes(index->rel, wanted) != index->keeps_stripes ||
		wanted.pages_per_zone != (int) index->pages_per_zone ||
		(locator &&
		 wanted.pages_per_lookup != index->locator.pages_per_lookup) ||
		(index->zones_per_segment > 0 && wanted.pages_per_rollup > 0 &&
		 (wanted.pages_per_rollup - 1) / index->pages_per_zone + 1 !=
			 index->zones_per_segment))
		return "Its options have changed since it was built.";
	if (checkup->locator_pages - checkup->free_locator_pages >
		BLOATED * (uint64) checkup->heap_pages + TOLERATED_PAGES)
		return "Its locator is mostly of keys that are gone.";
	return NULL;
}

static bool
is_much(const ZmCheckup *checkup, double share, double tolerated_pages)
{
	return share > TOLERATED_SHARE &&
		   share * checkup->heap_pages > tolerated_pages;
}

/* An index that only finds rows or enforces a key has no need of fresh totals. */
static bool
is_for_totals(const ZmIndex *index, const ZmCheckup *checkup)
{
	if (index->partial ||
		(index->ncolumns == 1 && zm_is_for_constraints(index->rel)))
		return false;
	for (const ZmColumn *column = index->columns;
		 column < index->columns + index->ncolumns; column++)
	{
		if (zm_sum_field(zm_layout(index, 0), column) != NULL ||
			zm_is_datetime_type(column->input_type))
			return true;
	}
	return checkup->rollup_pages > 0 || index->keeps_stripes;
}

/* Why the table should be vacuumed, or NULL. */
static const char *
reason_to_vacuum(const ZmIndex *index, const ZmCheckup *checkup)
{
	double segment_pages =
		(double) index->zones_per_segment * index->pages_per_zone;

	if (is_much(checkup, checkup->unpruned_share, 0))
		return psprintf(
			"A collation has changed, and %.0f%% of the zones cannot be pruned by its text.",
			100 * checkup->unpruned_share);
	if (!is_for_totals(index, checkup))
		return NULL;
	if (checkup->stripe_share >= 0)
		return is_much(checkup, 1 - checkup->stripe_share, TOLERATED_PAGES)
				   ? psprintf(
						 "Aggregates must read %.0f%% of the table, which VACUUM has not put in stripes since it changed.",
						 100 * (1 - checkup->stripe_share))
				   : NULL;
	if (checkup->summarized_share >= 0 &&
		is_much(checkup, 1 - checkup->summarized_share, TOLERATED_PAGES))
		return psprintf(
			"Aggregates must read %.0f%% of the table, which VACUUM has not summarized since it changed.",
			100 * (1 - checkup->summarized_share));
	if (is_much(checkup, checkup->stale_share,
				TOLERATED_SEGMENTS * segment_pages))
		return psprintf(
			"Totals by time or category must do without %.0f%% of the rollups, whose rows have changed since VACUUM.",
			100 * checkup->stale_share);
	return NULL;
}

/* Returns the first problem that the index has, if any. */
ZmProblem
zm_find_problem(const ZmIndex *index, Relation heap, const ZmCheckup *checkup)
{
	const ZmColumn *first = &index->columns[0];
	const char *reason = reason_to_rebuild(index, checkup);
	const char *borrowing = zm_borrowed_class(index->rel);
	ZmProblem lazy;

	/* A hypertable's own index is only the pattern for those of its chunks, and cannot be rebuilt alone. */
	if (checkup->heap_pages == 0 && heap->rd_rel->relhassubclass &&
		OidIsValid(zm_chunk_status_signal()))
		return (ZmProblem){0};
	if (borrowing != NULL && zm_enforces_key(index->rel->rd_index))
		return (ZmProblem){psprintf(
			"It admits duplicates of its key. %s Delete any duplicates, call zonemap_add_type() for the type, and create it again.",
			borrowing)};
	if (reason != NULL)
		return zm_problem_to_rebuild(index->rel, reason);

	if (checkup->has_other_icu)
		return (ZmProblem){
			"Text is not pruned until zonemap is rebuilt with the server's ICU library, and installed again."};

	reason = reason_to_vacuum(index, checkup);
	if (reason != NULL && is_much(checkup, checkup->unread_share, 0))
		return zm_problem_to_call(
			index->rel, "zonemap_refresh",
			psprintf(
				"In %.0f%% of the zones, VACUUM has passed over values that are stored out of line.",
				100 * checkup->unread_share));

	/* With stripes, it takes changes all over the table for autovacuum's usual pace to matter. */
	if (reason != NULL && checkup->stripe_share > 0 &&
		checkup->unpruned_share <= TOLERATED_SHARE &&
		(lazy = zm_autovacuum_problem(heap, true)).sentence != NULL)
		return lazy;
	if (reason != NULL)
		return (ZmProblem){reason, psprintf("VACUUM (INDEX_CLEANUP on) %s;",
											zm_qualified_name(heap))};

	if (!zm_has_locator(index) && zm_normkey_traits(first).exists &&
		first->hash == NULL &&
		checkup->pages_per_lookup >
			Max(ZM_POOR_SHARE * checkup->heap_pages, TOLERATED_PAGES) &&
		checkup->pages_per_lookup > 2.0 * index->pages_per_zone)
		return (ZmProblem){
			psprintf(
				"It has no locator, and a lookup by its first column reads about %.0f pages.",
				checkup->pages_per_lookup),
			psprintf("ALTER INDEX %s SET (locator = on);",
					 zm_qualified_name(index->rel))};

	if (borrowing != NULL)
		return (ZmProblem){psprintf(
			"It does not serve a column's own operators. %s Call zonemap_add_type() for the type, and create the index again.",
			borrowing)};

	if (is_for_totals(index, checkup) && zm_build_options(index->rel).rollups &&
		!index->keeps_stripes && checkup->heap_pages > TOLERATED_PAGES)
		return zm_autovacuum_problem(heap, false);
	return (ZmProblem){0};
}
