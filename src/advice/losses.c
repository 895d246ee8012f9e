/*
 * losses.c
 *	  Finds what is lost when a zonemap with the same columns takes a B-tree's place.
 *
 * A B-tree has each row's key, in order, and a locator only the pages that have the key.  That
 * matters where a search leaves many rows.  So each prefix of the key is tried on the sample, to
 * see how many rows share a value of it and how they lie.  With (site, time, path):
 *
 *	- one site's rows lie on thousands of pages, which the B-tree need not read to count them, or
 *	  to test their paths;
 *	- one site and time have a row or two, so it is no loss that the locator has no order of paths.
 *
 * The advice names every loss, and the migration keeps a B-tree for any that has victims.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "catalog/dependency.h"
#include "utils/lsyscache.h"

#include "advice/losses.h"
#include "advice/statement.h"
#include "compat.h"
#include "maintain/maintain.h"
#include "search/estimate.h"

/* Reading so many rows to find a few takes several times as long as a whole query by a B-tree. */
#define MANY_ROWS 400

/* A lookup that reads no more pages than this gains little from a longer key. */
#define FEW_PAGES (2 * ZM_DEFAULT_PAGES_PER_LOOKUP)

static void
add_loss(ZmLosses *losses, ZmVictims victims, int column, const char *sentence)
{
	ZmLoss *loss = palloc(sizeof(ZmLoss));

	*loss = (ZmLoss){victims, column, sentence};
	losses->all = lappend(losses->all, loss);
}

/* Is it a time or an amount, of which queries ask for ranges, rather than an identifier? */
static bool
is_quantity(Oid type)
{
	char category;
	bool preferred;

	type = getBaseType(type);
	get_type_category_preferred(type, &category, &preferred);
	return category == TYPCATEGORY_DATETIME ||
		   category == TYPCATEGORY_TIMESPAN || type == FLOAT4OID ||
		   type == FLOAT8OID || type == NUMERICOID || type == MONEYOID;
}

/* The losses of a first column that is not in the table's order, so that the zones cannot help. */
static void
add_scatter_losses(ZmLosses *losses, const ZmDefinition *zonemap,
				   ZmNormKeyTraits traits, double zone_share)
{
	const char *name = zm_column_text(zonemap, 0);

	if (!traits.ordered)
		add_loss(
			losses, ZM_BY_ORDER, 0,
			psprintf(
				"Sorting by %s, and ranges of it, would read much of the table.",
				name));
	if (zone_share < ZM_POOR_SHARE)
		return;
	if (traits.ordered && is_quantity(zonemap->columns[0].type))
		add_loss(
			losses, ZM_INDEX_ONLY, 0,
			psprintf(
				"A range of %s lies on many pages, so index-only scans of it would be much slower.",
				name));
	add_loss(
		losses, ZM_NO_QUERIES, 0,
		"The key is scattered, so writes, VACUUM and merge joins would cost more.");
}

/* The losses within one value of the first "nkeys" columns, if some value has many rows. */
static void
add_prefix_losses(ZmLosses *losses, const ZmDefinition *zonemap, int nkeys,
				  const ZmNormKeyTraits *traits)
{
	const char *prefix = zm_key_text(zonemap, nkeys);
	const char *next = zm_column_text(zonemap, nkeys);
	bool follows_list = traits[nkeys - 1].ordered && traits[nkeys - 1].lossy;

	if (!traits[nkeys].exists)
		add_loss(losses, ZM_BY_COLUMN, nkeys,
				 psprintf("A search by %s would read all the rows of one (%s).",
						  next, prefix));
	else if (!traits[nkeys].ordered || follows_list)
		add_loss(
			losses, ZM_BY_ORDER, nkeys,
			psprintf(
				"Sorting by %s, and ranges of it, would read all the rows of one (%s).",
				next, prefix));
}

/* The losses of a value of the first "nkeys" columns that has many rows, each on a page of its own. */
static void
add_spread_losses(ZmLosses *losses, const ZmDefinition *zonemap, int nkeys)
{
	add_loss(
		losses, ZM_INDEX_ONLY, 0,
		psprintf(
			"The rows of one (%s) can lie on many pages, so index-only scans of them, such as counts, would be much slower.",
			zm_key_text(zonemap, nkeys)));

	/* The locator can search by the next column, but a B-tree tests even those after a range. */
	for (int i = nkeys + 1; i < zonemap->nkeys; i++)
		add_loss(
			losses, ZM_BY_COLUMN, i,
			psprintf(
				"Testing %s across many values of %s would read all their pages.",
				zm_column_text(zonemap, i), zm_column_text(zonemap, i - 1)));
}

/* Tries ever longer prefixes of the key, until one narrows a search to a few pages. */
static void
try_prefixes(ZmLosses *losses, const ZmDefinition *zonemap,
			 const ZmForecast *whole, const ZmNormKeyTraits *traits,
			 List *members)
{
	bool is_spread = false;

	for (int n = 1; n <= zonemap->nkeys && traits[n - 1].exists; n++)
	{
		ZmDefinition prefix = zm_key_prefix(zonemap, n);
		ZmForecast forecast =
			n == zonemap->nkeys ? *whole : zm_forecast_of(&prefix, members);

		if (!is_spread && forecast.slowdown > ZM_MUCH_SLOWER)
		{
			add_spread_losses(losses, zonemap, n);
			is_spread = true;
		}
		if (forecast.most_rows < MANY_ROWS && forecast.pages <= FEW_PAGES)
		{
			losses->needed_keys = n;
			return;
		}
		if (forecast.most_rows >= MANY_ROWS && n < zonemap->nkeys)
			add_prefix_losses(losses, zonemap, n, traits);
	}
}

/* The foreign keys that refer to the index or its partitions, without their own copies for partitions. */
List *
zm_foreign_keys_to(Oid index)
{
	List *indexes = find_all_inheritors(index, NoLock, NULL);
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *found = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);

		if (form->contype == CONSTRAINT_FOREIGN &&
			!OidIsValid(form->conparentid) &&
			list_member_oid(indexes, form->conindid))
			found = lappend_oid(found, form->oid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	list_sort(found, list_oid_cmp);
	return found;
}

/* What PostgreSQL does only for a unique B-tree, and what must be moved to the new key. */
static void
add_key_losses(ZmLosses *losses, Relation btree)
{
	const FormData_pg_index *form = btree->rd_index;

	add_loss(
		losses, ZM_NO_QUERIES, 0,
		"The planner could no longer leave out a LEFT JOIN whose columns go unused.");
	if (form->indisprimary)
		add_loss(
			losses, ZM_NO_QUERIES, 0,
			"The table then has no PRIMARY KEY, which frameworks and GROUP BY look for, and needs another replica identity.");
	else if (OidIsValid(get_index_constraint(form->indexrelid)))
		add_loss(
			losses, ZM_NO_QUERIES, 0,
			"The table then has no UNIQUE constraint, which frameworks and ON CONFLICT ON CONSTRAINT look for.");
	if (!ZM_HAVE_UNIQUE_AM)
		add_loss(
			losses, ZM_NO_QUERIES, 0,
			"Before PostgreSQL 18, ON CONFLICT DO UPDATE cannot use it, and its build blocks reads and writes.");
	if (form->indisreplident)
		add_loss(losses, ZM_NO_QUERIES, 0,
				 "The replica identity must be moved to it.");
	if (zm_foreign_keys_to(form->indexrelid) != NIL)
		add_loss(losses, ZM_NO_QUERIES, 0,
				 "The foreign keys that refer to it must be made again.");
}

/* "zonemap" has the B-tree's columns, and "forecast" is its own. */
ZmLosses
zm_find_losses(Relation btree, const ZmDefinition *zonemap,
			   const ZmForecast *forecast, List *members)
{
	ZmProposal proposal = zm_propose(zonemap);
	ZmLosses losses = {.needed_keys = zonemap->nkeys};
	ZmNormKeyTraits traits[INDEX_MAX_KEYS] = {{false}};

	for (int i = 0; i < zonemap->nkeys; i++)
	{
		ZmColumn column = zm_proposed_column(&proposal, i);

		traits[i] = zm_normkey_traits(&column);
	}

	try_prefixes(&losses, zonemap, forecast, traits, members);
	if (forecast->keys_are_cut && !zonemap->unique)
		add_loss(
			&losses, ZM_BY_COLUMN, 0,
			psprintf(
				"Many keys share their first %d bytes, so a lookup would read the pages of them all.",
				ZM_NORMKEY_BYTES));
	if (forecast->zone_share > ZM_GOOD_SHARE)
		add_scatter_losses(&losses, zonemap, traits[0], forecast->zone_share);
	if (zonemap->unique)
		add_key_losses(&losses, btree);
	return losses;
}

/* The losses' sentences, each after a space. */
char *
zm_describe_losses(List *losses)
{
	StringInfo text = makeStringInfo();
	ListCell *cell;

	foreach(cell, losses)
		appendStringInfo(text, " %s", ((ZmLoss *) lfirst(cell))->sentence);
	return text->data;
}
