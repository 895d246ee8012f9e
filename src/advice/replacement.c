/*
 * replacement.c
 *	  Finds the zonemap that could replace a B-tree or a BRIN, or the reason to keep that.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"

#include "advice/replacement.h"
#include "advice/statement.h"
#include "compat.h"
#include "heap/members.h"
#include "maintain/guard.h"

/* Why a unique B-tree must stay, or NULL. */
static const char *
reason_to_keep_key(Relation index, const ZmProposal *proposal, List *members)
{
	for (int i = 0; i < proposal->info->ii_NumIndexKeyAttrs; i++)
	{
		ZmColumn column = zm_proposed_column(proposal, i);

		if (!zm_can_be_unique(&column))
			return "a zonemap_unique cannot have these columns as its key";
	}
	if (!index->rd_index->indimmediate)
		return "a unique zonemap cannot be deferred, though an exclusion constraint can";
	if (ZM_HAVE_UNIQUE_AM)
		return NULL;
	if (zm_foreign_keys_to(RelationGetRelid(index)) != NIL)
		return "before PostgreSQL 18, a foreign key cannot refer to a zonemap";
	if (index->rd_index->indisreplident)
		return "before PostgreSQL 18, a zonemap cannot be the replica identity";
	if (index->rd_index->indnullsnotdistinct ||
		!list_member_oid(members, index->rd_index->indrelid))
		return "before PostgreSQL 18, a zonemap cannot enforce such a key";
	return NULL;
}

/* Why a B-tree must stay, whatever the table holds, or NULL. */
static const char *
reason_to_keep(Relation index, const ZmProposal *proposal, List *members)
{
	ListCell *cell;

	foreach(cell,
			find_all_inheritors(RelationGetRelid(index), AccessShareLock, NULL))
	{
		if (get_index_isclustered(lfirst_oid(cell)))
			return psprintf(
				"%s is clustered on it, and CLUSTER cannot use a zonemap",
				lfirst_oid(cell) == RelationGetRelid(index) ? "the table"
															: "a partition");
	}
	if (index->rd_index->indisexclusion)
		return "it backs an exclusion constraint";
	return index->rd_index->indisunique
			   ? reason_to_keep_key(index, proposal, members)
			   : NULL;
}

static int64
total_bytes(Relation table, Relation index, List *members)
{
	int64 pages = 0;

	for (int i = 0; i < list_length(members); i++)
	{
		Oid member = zm_member_index(table, index, list_nth_oid(members, i));
		Relation rel = OidIsValid(member)
						   ? try_relation_open(member, AccessShareLock)
						   : NULL;

		if (rel == NULL)
			continue;
		pages += RelationGetNumberOfBlocks(rel);
		relation_close(rel, AccessShareLock);
	}
	return pages * BLCKSZ;
}

/* Fills in the forecast, and the statement and the advice if it can be replaced.  Otherwise returns why not. */
static const char *
try_to_replace(ZmReplacement *replacement, Relation index, List *members)
{
	bool is_btree = index->rd_rel->relam == BTREE_AM_OID;
	ZmForecast *forecast = &replacement->forecast;
	ZmDefinition *zonemap = &replacement->zonemap;
	ZmProposal proposal;
	const char *reason;

	*zonemap = replacement->existing;
	if (!zm_change_method(zonemap, get_index_am_oid(index->rd_index->indisunique
														? "zonemap_unique"
														: "zonemap",
													false)))
		return "zonemap has no operator class like its own; zonemap_add_type() makes those of an extension's type";
	proposal = zm_propose(zonemap);
	if (is_btree &&
		(reason = reason_to_keep(index, &proposal, members)) != NULL)
		return reason;

	*forecast = zm_forecast(&proposal, members);
	if (is_btree && !forecast->has_locator &&
		forecast->zone_share > ZM_GOOD_SHARE)
		return "a zonemap on it would have no locator, and its first column is not in the table's order";
	if (is_btree && forecast->bytes >= replacement->bytes)
		return "a zonemap would be no smaller";

	if (is_btree)
		replacement->losses = zm_find_losses(index, zonemap, forecast, members);
	replacement->advice =
		is_btree
			? psprintf("A zonemap can replace it.%s",
					   zm_describe_losses(replacement->losses.all))
			: "A zonemap can replace it, and also serves ORDER BY and aggregates. To have one as small, give it pages_per_range.";
	replacement->statement =
		zonemap->unique && !ZM_HAVE_UNIQUE_AM
			? psprintf("ALTER TABLE %s ADD %s;",
					   zm_qualified_name(zonemap->table),
					   zm_exclusion_clause(zonemap))
			: zm_create_index(zonemap, zonemap->table, NULL, ZM_CREATE_PLAINLY);
	return NULL;
}

typedef struct Attempt
{
	ZmReplacement *replacement;
	Relation table;
	Relation index;
	List *members;
} Attempt;

/* This runs the index's expressions, and their failure must not cost the other advice. */
static void
make_attempt(void *arg)
{
	Attempt *attempt = arg;

	attempt->replacement->bytes =
		total_bytes(attempt->table, attempt->index, attempt->members);
	attempt->replacement->objection =
		try_to_replace(attempt->replacement, attempt->index, attempt->members);
}

/*
 * Returns a ZmReplacement for each valid B-tree and BRIN of the table, and leaves them locked.  An
 * attached index is a part of one on the table's parent.
 */
List *
zm_replacements(Relation table, List *members, bool with_attached)
{
	List *replacements = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_index->indisvalid &&
			(with_attached || !index->rd_rel->relispartition) &&
			(index->rd_rel->relam == BTREE_AM_OID ||
			 index->rd_rel->relam == BRIN_AM_OID))
		{
			ZmReplacement *replacement = palloc(sizeof(ZmReplacement));
			Attempt attempt = {replacement, table, index, members};
			ErrorData *error;

			*replacement = (ZmReplacement){zm_definition_of(table, index),
										   .forecast.pages = -1};
			error = zm_in_subtransaction(
				"while trying a zonemap in the place of an index", make_attempt,
				&attempt);
			if (error != NULL)
			{
				replacement->objection =
					psprintf("no zonemap could be tried (%s)", error->message);
				replacement->advice =
					psprintf("No zonemap could be tried: %s.", error->message);
			}
			else if (replacement->objection != NULL)
				replacement->advice =
					psprintf("Keep it: %s.", replacement->objection);
			replacements = lappend(replacements, replacement);
		}
		index_close(index, NoLock);
	}
	return replacements;
}
