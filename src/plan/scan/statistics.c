/*
 * statistics.c
 *	  Finds the zonemap that can add to a column's statistics.
 *
 * Core asks about every column that any query tests, so this must be quick to find none.  It does not
 * say which of the query's tables it means, and some of its callers leave "vardata" uninitialized.
 */
#include "postgres.h"

#include "plan/cost/extremes.h"
#include "plan/scan/bitmap_cost.h"
#include "plan/scan/paths.h"
#include "plan/scan/statistics.h"

/* Partitions are asked about in their order, so each search starts where the last one ended. */
static int last_found = 0;

static RelOptInfo *
next_rel(const PlannerInfo *root, int step)
{
	return root
		->simple_rel_array[(last_found + step) % root->simple_rel_array_size];
}

/* For get_relation_stats_hook. */
bool
zm_column_statistics(PlannerInfo *root, const RangeTblEntry *rte,
					 AttrNumber attno, VariableStatData *vardata)
{
	for (int step = 0; zm_enable && step < root->simple_rel_array_size; step++)
	{
		const RelOptInfo *rel = next_rel(root, step);
		ListCell *cell;

		if (rel == NULL || root->simple_rte_array[rel->relid] != rte)
			continue;
		last_found = (int) rel->relid;
		foreach(cell, rel->indexlist)
		{
			IndexOptInfo *info = lfirst(cell);

			for (int i = 0; zm_is_our_index(info) && info->indpred == NIL &&
							i < info->ncolumns;
				 i++)
			{
				if (info->indexkeys[i] == attno && attno > 0)
					return zm_extend_statistics(root, info, i, vardata);
			}
		}
		break;
	}
	return false;
}

/* For get_index_stats_hook. */
bool
zm_expression_statistics(PlannerInfo *root, Oid index, AttrNumber attno,
						 VariableStatData *vardata)
{
	for (int step = 0; zm_enable && step < root->simple_rel_array_size; step++)
	{
		const RelOptInfo *rel = next_rel(root, step);
		ListCell *cell;

		foreach(cell, rel != NULL ? rel->indexlist : NIL)
		{
			IndexOptInfo *info = lfirst(cell);

			if (info->indexoid != index)
				continue;
			last_found = (int) rel->relid;
			return zm_is_our_index(info) &&
				   zm_extend_statistics(root, info, attno - 1, vardata);
		}
	}
	return false;
}
