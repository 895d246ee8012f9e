/*
 * extremes.c
 *	  Tells the planner how far a column's values go beyond its histogram.
 *
 * The rows that came since the last ANALYZE lie beyond the histogram, and are the ones that queries
 * want most.  Core asks a B-tree for the column's real ends, and stretches the outer buckets to those.
 * It cannot ask us, so we give it a copy of the statistics with that done already.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "plan/clause/clauses.h"
#include "plan/clause/operands.h"
#include "plan/cost/extremes.h"
#include "plan/cost/rivals.h"
#include "tree/cursor.h"
#include "plan/cost/memo.h"

static bool
is_inequality(Oid opno)
{
	RegProcedure estimator = get_oprrest(opno);

	return estimator == F_SCALARLTSEL || estimator == F_SCALARLESEL ||
		   estimator == F_SCALARGTSEL || estimator == F_SCALARGESEL;
}

/* The table's clauses that set a limit to this expression. */
static List *
find_limits(const RelOptInfo *rel, const Expr *expr)
{
	List *limits = NIL;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		Expr *clause = lfirst_node(RestrictInfo, cell)->clause;

		if (is_opclause(clause) &&
			list_length(((OpExpr *) clause)->args) == 2 &&
			list_member(((OpExpr *) clause)->args, expr) &&
			is_inequality(((OpExpr *) clause)->opno))
			limits = lappend(limits, clause);
	}
	return limits;
}

/* Is the limit a constant outside the histogram?  Then the clause says the same of both its ends. */
static bool
lies_outside(PlannerInfo *root, const OpExpr *limit, const Expr *expr,
			 const AttStatsSlot *histogram)
{
	bool is_left = equal(linitial(limit->args), expr);
	Node *other =
		estimate_expression_value(root, list_nth(limit->args, is_left));
	bool results[2];

	if (!IsA(other, Const) || ((Const *) other)->constisnull)
		return false;
	for (int end = 0; end < 2; end++)
	{
		Datum arguments[2];

		arguments[is_left] = ((Const *) other)->constvalue;
		arguments[!is_left] =
			histogram->values[end ? histogram->nvalues - 1 : 0];
		results[end] = DatumGetBool(
			OidFunctionCall2Coll(get_opcode(limit->opno), limit->inputcollid,
								 arguments[0], arguments[1]));
	}
	return results[0] == results[1];
}

/* Core would check this before it let a function see the statistics.  A partition is read with its parent's rights. */
static bool
may_read_all(PlannerInfo *root, const RelOptInfo *rel)
{
	Index named = rel->relid;

	while (root->append_rel_array != NULL &&
		   root->append_rel_array[named] != NULL &&
		   OidIsValid(root->append_rel_array[named]->parent_reloid))
		named = root->append_rel_array[named]->parent_relid;
	return zm_query_hides_no_rows(root) &&
		   pg_class_aclcheck(planner_rt_fetch(named, root)->relid,
							 OidIsValid(rel->userid) ? rel->userid
													 : GetUserId(),
							 ACL_SELECT) == ACLCHECK_OK;
}

/* Moves the histogram's ends out to the column's bounds.  Only the tree's open right edge is descended. */
static void
stretch(ZmIndex *index, const ZmColumn *column, AttStatsSlot *histogram)
{
	Datum *ends[] = {[ZM_LOWER] = histogram->values,
					 [ZM_UPPER] = histogram->values + histogram->nvalues - 1};
	ZmCursor cursor;
	ZmHit hit;

	zm_cursor_init(&cursor, index, true);
	zm_cursor_start(&cursor, &zm_cond_true);
	while (zm_cursor_next(&cursor, &hit))
	{
		if (zm_entry_state(hit.entry) == ZM_OPEN)
		{
			zm_cursor_descend(&cursor, &hit);
			continue;
		}
		for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
		{
			ZmLimit limit;
			int order;

			if (!zm_entry_limit(zm_layout(index, hit.page.level), hit.entry,
								column, side, &limit) ||
				!zm_bound_is_exact(&limit.bound))
				continue;
			order =
				zm_key_compare(column->type.key, limit.key,
							   zm_key_of_datum(column->type.key, *ends[side]));
			if (side == ZM_LOWER ? order < 0 : order > 0)
				*ends[side] = zm_key_to_datum(column->type.key, limit.key);
		}
	}
}

/* A copy of a row of pg_statistic, with another histogram. */
static HeapTuple
with_histogram(HeapTuple statistics, const AttStatsSlot *histogram)
{
	const int16 *kinds = &((Form_pg_statistic) GETSTRUCT(statistics))->stakind1;
	Relation catalog = table_open(StatisticRelationId, AccessShareLock);
	int16 len;
	bool byval;
	char align;
	Datum array;
	int attno = Anum_pg_statistic_stavalues1;
	HeapTuple copy;

	while (*kinds++ != STATISTIC_KIND_HISTOGRAM)
		attno++;
	get_typlenbyvalalign(histogram->valuetype, &len, &byval, &align);
	array = PointerGetDatum(
		construct_array(histogram->values, histogram->nvalues,
						histogram->valuetype, len, byval, align));
	copy = heap_modify_tuple_by_cols(statistics, RelationGetDescr(catalog), 1,
									 &attno, &array, &(bool){false});
	table_close(catalog, AccessShareLock);
	return copy;
}

/* The statistics with their histogram stretched, or NULL if no limit lies outside it. */
static HeapTuple
stretched(const ZmMatch *match, int column, HeapTuple statistics,
		  const List *limits)
{
	const Expr *expr = zm_column_expr(match, column);
	const ZmColumn *described = &match->index->columns[column];
	AttStatsSlot histogram;
	bool is_needed = false;
	ListCell *cell;

	if (described->order != ZM_ORDER_KEY ||
		!get_attstatsslot(&histogram, statistics, STATISTIC_KIND_HISTOGRAM,
						  InvalidOid, ATTSTATSSLOT_VALUES))
		return NULL;
	foreach(cell, limits)
		is_needed = is_needed ||
					lies_outside(match->root, lfirst(cell), expr, &histogram);
	if (!is_needed)
		return NULL;
	stretch(match->index, described, &histogram);
	return with_histogram(statistics, &histogram);
}

/* Returns NULL if the statistics are good as they are. */
static HeapTuple
extended_statistics(PlannerInfo *root, IndexOptInfo *info, int column)
{
	ZmMatch match = {root, info};
	List *limits = find_limits(info->rel, zm_column_expr(&match, column));
	bool is_expression = info->indexkeys[column] == 0;
	HeapTuple statistics;
	HeapTuple copy = NULL;

	if (limits == NIL || info->indpred != NIL || info->hypothetical)
		return NULL;
	statistics = SearchSysCache3(
		STATRELATTINH,
		ObjectIdGetDatum(is_expression
							 ? info->indexoid
							 : planner_rt_fetch(info->rel->relid, root)->relid),
		Int16GetDatum(is_expression ? column + 1 : info->indexkeys[column]),
		BoolGetDatum(false));
	if (!HeapTupleIsValid(statistics))
		return NULL;
	match.index = zm_plan_open(info);
	if (!zm_rival_starts_with(&match, column) && may_read_all(root, info->rel))
		copy = stretched(&match, column, statistics, limits);
	zm_plan_close(match.index);
	ReleaseSysCache(statistics);
	return copy;
}

/* What has been made for one index.  Core asks again for each estimate of a range. */
typedef struct Extended
{
	ZmMemo base;
	const IndexOptInfo *info;
	uint32 known; /* a bit for each column */
	HeapTuple tuples[FLEXIBLE_ARRAY_MEMBER];
} Extended;

/* Core calls this when it is done with a tuple, which stays in the memo. */
static void
keep_tuple(HeapTuple tuple)
{
}

/*
 * Gives the planner the statistics of a zonemap's column, and returns true, if the query sets the column
 * a limit outside its histogram.  Otherwise the index is not read, and core is left to fetch them.
 */
bool
zm_extend_statistics(PlannerInfo *root, IndexOptInfo *info, int column,
					 VariableStatData *vardata)
{
	static ZmMemo *latest = NULL;
	Extended *made = (Extended *) latest;

	/* The genetic optimizer plans each join in a context of its own, and frees what was made there. */
	if (made == NULL || made->info != info ||
		GetMemoryChunkContext(made) != CurrentMemoryContext)
	{
		made = zm_new_memo(&latest, offsetof(Extended, tuples) +
										sizeof(HeapTuple) * info->ncolumns);
		made->info = info;
	}
	if (!(made->known >> column & 1))
		made->tuples[column] = extended_statistics(root, info, column);
	made->known |= (uint32) 1 << column;
	if (made->tuples[column] == NULL)
		return false;
	vardata->statsTuple = made->tuples[column];
	vardata->freefunc = keep_tuple;
	vardata->acl_ok = true;
	return true;
}
