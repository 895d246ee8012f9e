/*
 * to_zonemaps.c
 *	  Decides which of a table's B-trees go, and which zonemaps take their place.
 *
 * The advice says whether a zonemap can replace a B-tree, and what would be lost.  A B-tree stays if
 * it is unique, or if a loss may make queries much slower and no B-tree that stays serves them too.
 *
 * The others are merged.  (a) goes into (a, b).  (a, b, c) and (a, b, d) become (a, b) INCLUDE (c, d),
 * provided that a and b narrow a search to a few pages.  Then one zonemap gets further columns for
 * totals, out of the space that was saved.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "advice/replacement.h"
#include "advice/statement.h"
#include "am/am.h"
#include "heap/members.h"
#include "migration/extra_columns.h"
#include "migration/lineage.h"
#include "migration/migration.h"

/* The zonemaps may take this share of what their B-trees took.  The rest is for a forecast's error. */
#define MOST_SHARE 0.8

/* A zonemap, and the B-trees that it replaces. */
typedef struct Merger
{
	ZmDefinition zonemap;
	List *btrees; /* of ZmReplacement */
	int64 btree_bytes;
	bool
		is_settled; /* the definition is that of a zonemap that the table has */
	Oid existing;	/* that one, if it is valid */
	const char *remarks; /* on its extra columns */
} Merger;

/* Puts a B-tree before any that it could cover. */
static int
compare_widths(const ListCell *a, const ListCell *b)
{
	const ZmDefinition *x = &((ZmReplacement *) lfirst(a))->existing;
	const ZmDefinition *y = &((ZmReplacement *) lfirst(b))->existing;

	if (x->nkeys != y->nkeys)
		return y->nkeys - x->nkeys;
	if (x->ncolumns != y->ncolumns)
		return y->ncolumns - x->ncolumns;
	if (x->unique != y->unique)
		return x->unique ? -1 : 1;
	return x->source < y->source ? -1 : x->source > y->source;
}

static bool
is_covered(const ZmReplacement *btree, List *kept)
{
	ListCell *cell;

	foreach(cell, kept)
	{
		if (zm_covers(&((ZmReplacement *) lfirst(cell))->existing,
					  &btree->existing))
			return true;
	}
	return false;
}

/* Why the B-tree stays, or NULL.  "kept" has the wider ones that do. */
static const char *
reason_to_stay(const ZmReplacement *btree, List *kept,
			   const ZmWorkload *workload)
{
	List *grave = NIL;
	ListCell *cell;

	if (btree->existing.unique)
		return "it enforces a key, for which frameworks, ON CONFLICT and the planner look for a B-tree.";
	if (btree->objection != NULL)
		return psprintf("%s.", btree->objection);
	if (is_covered(btree, kept))
		return NULL;
	foreach(cell, btree->losses.all)
	{
		if (zm_may_have_victims(workload, &btree->existing, lfirst(cell)))
			grave = lappend(grave, lfirst(cell));
	}
	return grave != NIL ? psprintf("a zonemap would slow some queries.%s",
								   zm_describe_losses(grave))
						: NULL;
}

/* The B-tree's zonemap, with a shorter key if that lets it merge with another's. */
static ZmDefinition
mergeable_form(const ZmReplacement *btree, List *btrees)
{
	const ZmDefinition *whole = &btree->zonemap;
	ZmDefinition shorter = zm_key_prefix(whole, btree->losses.needed_keys);
	bool has_partner = false;
	ListCell *cell;

	foreach(cell, btrees)
	{
		const ZmReplacement *other = lfirst(cell);

		has_partner |= other != btree &&
					   zm_common_keys(&other->zonemap, whole) >= shorter.nkeys;
	}
	for (int i = shorter.nkeys; i < whole->ncolumns; i++)
	{
		if (!has_partner || !zm_is_plain_column(whole, i))
			return *whole;
		zm_include(&shorter, whole->columns[i].attno);
	}
	return shorter;
}

/* Makes "zonemap" cover "other" as well, if one's key starts with the other's and there is room. */
static bool
merge(ZmDefinition *zonemap, const ZmDefinition *other)
{
	bool other_is_longer = other->nkeys > zonemap->nkeys;
	const ZmDefinition *shorter = other_is_longer ? zonemap : other;
	ZmDefinition merged = other_is_longer ? *other : *zonemap;

	if (zm_common_keys(zonemap, other) < shorter->nkeys ||
		zonemap->tablespace != other->tablespace)
		return false;
	for (int i = shorter->nkeys; i < shorter->ncolumns; i++)
	{
		if (merged.ncolumns >= ZM_MOST_COLUMNS)
			return false;
		zm_include(&merged, shorter->columns[i].attno);
	}
	*zonemap = merged;
	return true;
}

static List *
merge_all(List *btrees)
{
	List *mergers = NIL;
	ListCell *cell;

	foreach(cell, btrees)
	{
		ZmReplacement *btree = lfirst(cell);
		ZmDefinition zonemap = mergeable_form(btree, btrees);
		Merger *merger = NULL;

		for (int i = 0; i < list_length(mergers) && merger == NULL; i++)
		{
			if (merge(&((Merger *) list_nth(mergers, i))->zonemap, &zonemap))
				merger = list_nth(mergers, i);
		}
		if (merger == NULL)
		{
			merger = palloc(sizeof(Merger));
			*merger = (Merger){zonemap, .remarks = ""};
			mergers = lappend(mergers, merger);
		}
		merger->btrees = lappend(merger->btrees, btree);
		merger->btree_bytes += btree->bytes;
	}
	return mergers;
}

/* Can this zonemap be searched by its key?  An invalid one is judged by what REINDEX would make of it. */
static bool
serves_lookups(Relation table, Relation zonemap, List *members)
{
	Relation member;
	bool has_locator;

	if (!zonemap->rd_index->indisvalid || members == NIL)
		return zonemap->rd_rel->relkind == RELKIND_INDEX &&
			   zonemap->rd_options == NULL;
	member = index_open(zm_member_index(table, zonemap, linitial_oid(members)),
						AccessShareLock);
	has_locator = zm_has_locator(zm_index_open(member));
	index_close(member, NoLock);
	return has_locator;
}

/* If the table's own zonemap will do for the merger, the merger uses it. */
static bool
follow_whole(Merger *merger, const ZmDefinition *zonemap)
{
	if (OidIsValid(merger->existing) || !zm_covers(zonemap, &merger->zonemap))
		return false;
	if (get_index_isvalid(zonemap->source))
		merger->existing = zonemap->source;
	merger->zonemap = *zonemap;
	return true;
}

/* If a partition's zonemap differs from the merger's only by including more, the merger follows it. */
static bool
follow_part(Merger *merger, const ZmDefinition *part)
{
	ZmDefinition whole = zm_key_prefix(&merger->zonemap, merger->zonemap.nkeys);

	if (merger->is_settled || part->nkeys != whole.nkeys)
		return false;
	for (int i = part->nkeys; i < part->ncolumns; i++)
		zm_include(&whole,
				   get_attnum(RelationGetRelid(whole.table),
							  get_attname(RelationGetRelid(part->table),
										  part->columns[i].attno, false)));
	if (!zm_covers(&whole, &merger->zonemap) ||
		strcmp(zm_index_clause(&whole), zm_index_clause(part)) != 0)
		return false;
	merger->zonemap = whole;
	return true;
}

/* Did a run that stopped build this zonemap on a partition?  Only its name tells it from the user's own. */
static bool
is_started_part(Relation zonemap)
{
	return strstr(RelationGetRelationName(zonemap), "_zonemap") != NULL &&
		   zonemap->rd_options == NULL && !zonemap->rd_rel->relispartition;
}

/*
 * Has the mergers use the zonemaps that the table has, or failing that those that a stopped run left on
 * its partitions.  Choosing the extra columns afresh could give others, and then all would be built again.
 * Returns true if the table will have one of these that stores columns.
 */
static bool
use_existing(List *mergers, Relation table, List *members)
{
	Oid method = get_index_am_oid("zonemap", false);
	List *holders = list_make1_oid(RelationGetRelid(table));
	bool stores_columns = false;
	ListCell *holder_cell;
	ListCell *cell;

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		holders = list_concat(holders, members);
	foreach(holder_cell, holders)
	{
		Relation holder = table_open(lfirst_oid(holder_cell), NoLock);
		bool is_whole = holder == table;

		foreach(cell, RelationGetIndexList(holder))
		{
			Relation index = index_open(lfirst_oid(cell), AccessShareLock);

			if (index->rd_rel->relam == method &&
				(is_whole ? serves_lookups(table, index, members)
						  : is_started_part(index)))
			{
				ZmDefinition zonemap = zm_definition_of(holder, index);
				bool counts = is_whole;

				for (int i = 0; i < list_length(mergers); i++)
				{
					Merger *merger = list_nth(mergers, i);

					if (is_whole ? follow_whole(merger, &zonemap)
								 : follow_part(merger, &zonemap))
						counts = merger->is_settled = true;
				}
				stores_columns |= counts && zonemap.ncolumns > zonemap.nkeys;
			}
			index_close(index, NoLock);
		}
		table_close(holder, NoLock);
	}
	return stores_columns;
}

static bool
has_time_in_key(const ZmDefinition *zonemap)
{
	for (int i = 0; i < zonemap->nkeys; i++)
	{
		Oid type = getBaseType(zonemap->columns[i].type);

		if (type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID)
			return true;
	}
	return false;
}

/* Is this the better one to get the extra columns?  Most totals are over a period of time. */
static bool
suits_totals_better(const Merger *merger, const Merger *other)
{
	if (has_time_in_key(&merger->zonemap) != has_time_in_key(&other->zonemap))
		return has_time_in_key(&merger->zonemap);
	return merger->btree_bytes > other->btree_bytes;
}

/* Gives one of the new zonemaps the columns for totals.  Returns false if none can have them. */
static bool
provide_for_totals(List *mergers, List *members, const ZmWorkload *workload)
{
	Merger *best = NULL;
	int64 room = 0;
	ListCell *cell;

	/* A partial index keeps no totals. */
	foreach(cell, mergers)
	{
		Merger *merger = lfirst(cell);

		if (!merger->is_settled && merger->zonemap.predicate == NULL &&
			(best == NULL || suits_totals_better(merger, best)))
			best = merger;
	}
	if (best == NULL)
		return false;

	foreach(cell, mergers)
	{
		Merger *merger = lfirst(cell);

		if (merger->is_settled)
			continue;
		room += (int64) (MOST_SHARE * (double) merger->btree_bytes);
		if (merger != best)
			room -= zm_forecast_of(&merger->zonemap, members).bytes;
	}
	best->remarks =
		zm_add_extra_columns(&best->zonemap, members, workload, room);
	return true;
}

static char *
pretty_size(int64 bytes)
{
	return TextDatumGetCString(
		DirectFunctionCall1(pg_size_pretty, Int64GetDatum(bytes)));
}

/* What is lost with the B-trees that go, each loss once.  "kept" are the table's that stay. */
static char *
describe_losses(const Merger *merger, List *kept)
{
	StringInfo text = makeStringInfo();
	bool has_victims = false;
	ListCell *cell;

	foreach(cell, merger->btrees)
	{
		const ZmReplacement *btree = lfirst(cell);

		for (int i = 0; i < list_length(btree->losses.all); i++)
		{
			const ZmLoss *loss = list_nth(btree->losses.all, i);

			if (loss->victims != ZM_NO_QUERIES && is_covered(btree, kept))
				continue;
			has_victims |= loss->victims != ZM_NO_QUERIES;
			if (strstr(text->data, loss->sentence) == NULL)
				appendStringInfo(text, " %s", loss->sentence);
		}
	}
	if (has_victims)
		appendStringInfoString(
			text,
			" But pg_stat_statements has no query that would be much slower.");
	return text->data;
}

static void
add_steps(ZmScript *script, const Merger *merger, List *kept, List *members)
{
	List *btrees = NIL;
	const char *size = "";
	ZmBuilt *built;
	ListCell *cell;

	foreach(cell, merger->btrees)
		btrees = lappend_oid(btrees,
							 ((ZmReplacement *) lfirst(cell))->existing.source);
	if (!merger->is_settled)
		size = psprintf(
			", in about %s instead of %s",
			pretty_size(zm_forecast_of(&merger->zonemap, members).bytes),
			pretty_size(merger->btree_bytes));
	built = OidIsValid(merger->existing)
				? zm_existing_index(script, merger->existing)
				: zm_add_build(script, &merger->zonemap, NULL,
							   psprintf("Replaces %s%s.%s", zm_names_of(btrees),
										size, merger->remarks));
	foreach(cell, merger->btrees)
	{
		const ZmReplacement *btree = lfirst(cell);

		built->comment = zm_record_ancestor(
			built->comment, &merger->zonemap,
			&(ZmAncestor){get_rel_name(btree->existing.source),
						  btree->zonemap});
	}
	zm_add_drops(
		script, merger->zonemap.table, btrees, list_make1(built),
		psprintf("COMMENT ON INDEX %s IS %s;",
				 zm_name_in_schema(built->table, built->name),
				 quote_literal_cstr(built->comment)),
		psprintf(
			"If %s is valid, gives up %s, and notes that for the way back.%s",
			quote_identifier(built->name), zm_names_of(btrees),
			describe_losses(merger, kept)));
}

/* "members" are as for zm_forecast().  A table must come before its partitions. */
void
zm_migrate_to_zonemaps(ZmScript *script, Relation table, List *members,
					   const ZmWorkload *workload)
{
	List *btrees = zm_replacements(table, members, false);
	List *kept = NIL;
	List *going = NIL;
	List *mergers;
	ListCell *cell;

	list_sort(btrees, compare_widths);
	foreach(cell, btrees)
	{
		ZmReplacement *btree = lfirst(cell);
		const char *reason;

		if (btree->existing.method != BTREE_AM_OID)
			continue;
		reason = reason_to_stay(btree, kept, workload);
		if (reason == NULL)
		{
			going = lappend(going, btree);
			continue;
		}
		zm_keep(script, btree->existing.source, reason);
		kept = lappend(kept, btree);
	}

	if (going == NIL)
		return;
	mergers = merge_all(going);
	if (!use_existing(mergers, table, members) &&
		!list_member_oid(script->with_totals, RelationGetRelid(table)) &&
		provide_for_totals(mergers, members, workload))
		script->with_totals = list_concat(
			script->with_totals,
			find_all_inheritors(RelationGetRelid(table), NoLock, NULL));
	foreach(cell, mergers)
		add_steps(script, lfirst(cell), kept, members);
}
