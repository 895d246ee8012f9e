/*
 * replacement.c
 *	  Finds the zonemap that could replace a B-tree or a BRIN, or the reason to keep that.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_opclass.h"
#include "commands/defrem.h"
#include "storage/bufmgr.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "advice/replacement.h"
#include "advice/statement.h"
#include "compat.h"
#include "heap/members.h"
#include "maintain/guard.h"
#include "search/estimate.h"
#include "storage/expressions.h"

/* The method's class with the name and the type of another method's, or InvalidOid. */
static Oid
namesake_of(Oid opclass, Oid am)
{
	HeapTuple tuple = SearchSysCacheCopy1(CLAOID, ObjectIdGetDatum(opclass));
	Form_pg_opclass given = (Form_pg_opclass) GETSTRUCT(tuple);
	CatCList *list = SearchSysCacheList2(CLAAMNAMENSP, ObjectIdGetDatum(am),
										 NameGetDatum(&given->opcname));
	Oid found = InvalidOid;

	for (int i = 0; i < list->n_members; i++)
	{
		Form_pg_opclass form =
			(Form_pg_opclass) GETSTRUCT(&list->members[i]->tuple);

		if (form->opcintype == given->opcintype)
			found = form->oid;
	}
	ReleaseCatCacheList(list);
	return found;
}

/* Our class for one of the index's key columns, or InvalidOid. */
static Oid
class_for(Relation index, int i, Oid type, Oid am)
{
	Oid given = get_index_column_opclass(RelationGetRelid(index), i + 1);
	Oid usual = zm_default_class(type, am);

	/* BRIN may have borrowed its class too, and is then no better. */
	if (index->rd_rel->relam == BTREE_AM_OID && OidIsValid(usual) &&
		zm_class_is_borrowed(type, usual))
		return InvalidOid;

	/* The locator finds what BRIN needs a Bloom filter or several intervals for. */
	if (given == GetDefaultOpClass(type, index->rd_rel->relam) ||
		(index->rd_rel->relam == BRIN_AM_OID && i == 0 && OidIsValid(usual)))
		return usual;
	return namesake_of(given, am);
}

/* Returns false if some key column has no class. */
static bool
propose(ZmProposal *proposal, Relation table, Relation index)
{
	IndexInfo *info = zm_index_info(index);

	*proposal = (ZmProposal){table, info};
	info->ii_Am =
		get_index_am_oid(info->ii_Unique ? "zonemap_unique" : "zonemap", false);
	for (int i = 0; i < info->ii_NumIndexAttrs; i++)
	{
		FormData_pg_attribute attr = zm_proposed_attribute(proposal, i);
		bool is_key = i < info->ii_NumIndexKeyAttrs;

		if (is_key)
			proposal->options[i] = index->rd_indoption[i];
		proposal->collations[i] =
			is_key ? index->rd_indcollation[i] : attr.attcollation;
		proposal->opclasses[i] =
			is_key ? class_for(index, i, attr.atttypid, info->ii_Am)
				   : zm_default_class(attr.atttypid, info->ii_Am);
		if (is_key && !OidIsValid(proposal->opclasses[i]))
			return false;
	}
	return true;
}

static bool
is_target_of_foreign_key(Relation index)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	bool found;

	ScanKeyInit(&keys[0], Anum_pg_constraint_conindid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(RelationGetRelid(index)));
	ScanKeyInit(&keys[1], Anum_pg_constraint_contype, BTEqualStrategyNumber,
				F_CHAREQ, CharGetDatum(CONSTRAINT_FOREIGN));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, lengthof(keys),
							  keys);
	found = HeapTupleIsValid(systable_getnext(scan));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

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
	if (is_target_of_foreign_key(index))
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
	if (index->rd_index->indisclustered)
		return "the table is clustered on it, and CLUSTER cannot use a zonemap";
	if (index->rd_index->indisexclusion)
		return "it backs an exclusion constraint";
	return index->rd_index->indisunique
			   ? reason_to_keep_key(index, proposal, members)
			   : NULL;
}

static const char *
advice_on_btree(Relation index, const ZmProposal *proposal,
				const ZmForecast *forecast)
{
	ZmColumn first = zm_proposed_column(proposal, 0);
	StringInfo advice = makeStringInfo();

	appendStringInfoString(advice, "A zonemap can replace it.");
	if (!zm_normkey_traits(&first).ordered &&
		forecast->zone_share >= ZM_POOR_SHARE)
		appendStringInfoString(
			advice,
			" Keep it if queries sort by its first column or ask for ranges of it.");
	if (index->rd_index->indisprimary)
		appendStringInfoString(
			advice,
			" The table then has no PRIMARY KEY, which some tools look for, and needs another replica identity.");
	if (index->rd_index->indisunique && !ZM_HAVE_UNIQUE_AM)
		appendStringInfoString(
			advice,
			" Before PostgreSQL 18, ON CONFLICT DO UPDATE cannot use it.");
	else if (index->rd_index->indisunique && is_target_of_foreign_key(index))
		appendStringInfoString(
			advice, " The foreign keys that refer to it must be made again.");
	return advice->data;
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
try_to_replace(ZmReplacement *replacement, Relation table, Relation index,
			   List *members)
{
	bool is_btree = index->rd_rel->relam == BTREE_AM_OID;
	ZmForecast *forecast = &replacement->forecast;
	ZmProposal proposal;
	const char *reason;

	if (!propose(&proposal, table, index))
		return "zonemap has no operator class like its own; zonemap_add_type() makes those of an extension's type";
	if (is_btree &&
		(reason = reason_to_keep(index, &proposal, members)) != NULL)
		return reason;

	*forecast = zm_forecast(&proposal, members);
	if (is_btree && !forecast->has_locator &&
		forecast->zone_share > ZM_GOOD_SHARE)
		return "its first column cannot be a locator's key, and is not in the table's order";
	if (is_btree && forecast->bytes >= replacement->bytes)
		return "a zonemap would be no smaller";

	replacement->advice =
		is_btree
			? advice_on_btree(index, &proposal, forecast)
			: "A zonemap can replace it, and also serves ORDER BY and aggregates. To have one as small, give it pages_per_range.";
	replacement->statement = zm_replacing_statement(
		index, &proposal, proposal.info->ii_Unique && !ZM_HAVE_UNIQUE_AM);
	return NULL;
}

typedef struct Attempt
{
	ZmReplacement *replacement;
	Relation table;
	Relation index;
	List *members;
	const char *reason; /* to keep the index */
} Attempt;

/* This runs the index's expressions, and their failure must not cost the other advice. */
static void
make_attempt(void *arg)
{
	Attempt *attempt = arg;

	attempt->replacement->bytes =
		total_bytes(attempt->table, attempt->index, attempt->members);
	attempt->reason = try_to_replace(attempt->replacement, attempt->table,
									 attempt->index, attempt->members);
}

/* Returns a ZmReplacement for each valid B-tree and BRIN of the table. */
List *
zm_replacements(Relation table, List *members)
{
	List *replacements = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_index->indisvalid &&
			(index->rd_rel->relam == BTREE_AM_OID ||
			 index->rd_rel->relam == BRIN_AM_OID))
		{
			ZmReplacement *replacement = palloc(sizeof(ZmReplacement));
			Attempt attempt = {replacement, table, index, members};
			ErrorData *error;

			*replacement = (ZmReplacement){lfirst_oid(cell),
										   index->rd_index->indkey.values[0],
										   .forecast.pages = -1};
			error = zm_in_subtransaction(
				"while trying a zonemap in the place of an index", make_attempt,
				&attempt);
			if (error != NULL)
				replacement->advice =
					psprintf("No zonemap could be tried: %s.", error->message);
			else if (attempt.reason != NULL)
				replacement->advice = psprintf("Keep it: %s.", attempt.reason);
			replacements = lappend(replacements, replacement);
		}
		index_close(index, AccessShareLock);
	}
	return replacements;
}
