/*
 * ordered_path.c
 *	  Paths and plans for the Zonemap Ordered Scan node.
 *
 * The node sorts by as many of the query's leading keys as are indexed.  Core's
 * incremental sort sees to the rest.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "partitioning/partbounds.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "exec/nodes.h"
#include "plan/paths.h"

/* Of queueing a row and fetching it again, in units of cpu_operator_cost. */
#define ROW_ORDERING_COST 6.0

/*
 * In the same units: more than the descent of any B-tree.  We spread our startup
 * cost over ordered partitions and a B-tree does not, so without this floor we would
 * take ORDER BY ... LIMIT from it, and be several times slower at it.
 */
#define LEAST_STARTUP_COST 300.0

/* With this many zones open at once, rows come from all over the heap. */
#define SCATTERING_ZONES 64.0

static Expr *
column_expr(const ZmMatch *match, int column)
{
	return list_nth_node(TargetEntry, match->info->indextlist, column)->expr;
}

/* Bounds are values of rows, and the scan compares those of hidden rows too. */
static bool
compares_without_leaks(const ZmColumn *column)
{
	const ZmType *type =
		column->order == ZM_ORDER_LIST ? &column->element : &column->type;

	return type->key != ZM_KEY_NONE || column->string != ZM_STRING_NONE ||
		   get_func_leakproof(type->compare->fn_oid);
}

/* Encoded as exec/nodes.h says, or NIL if the column does not give this order. */
static List *
match_key(const ZmMatch *match, const PathKey *pathkey, const ZmColumn *column)
{
	EquivalenceClass *eclass = pathkey->pk_eclass;
	EquivalenceMember *member;
	ZmInstruction comparison;
	Oid opno;

	/* A partial index's expression may fail on the other rows of its zones. */
	if (eclass->ec_has_volatile ||
		(match->index->partial && column->heap_attno == InvalidAttrNumber))
		return NIL;
	member = find_ec_member_matching_expr(
		eclass, column_expr(match, column->number), match->info->rel->relids);
	if (member == NULL)
		return NIL;

	opno = get_opfamily_member(
		pathkey->pk_opfamily, member->em_datatype, member->em_datatype,
		zm_pathkey_descends(pathkey) ? BTGreaterStrategyNumber
									 : BTLessStrategyNumber);
	if (!zm_match_operator(match, column, opno, eclass->ec_collation,
						   &comparison) ||
		!zm_comparison_is_exact(column, comparison.type) ||
		(!zm_query_hides_no_rows(match) && !compares_without_leaks(column)))
		return NIL;
	return list_make4_int(
		column->number,
		comparison.strategy == BTLessStrategyNumber ? ZM_LOWER : ZM_UPPER,
		pathkey->pk_nulls_first, (int) opno);
}

/* The leading keys of the query's order that the index can give, or NIL. */
List *
zm_match_order(const ZmMatch *match)
{
	List *keys = NIL;
	ListCell *cell;

	/*
	 * A join clause can prove the predicate too, but then the scan returns rows
	 * that the index has not seen, wherever it meets them.
	 */
	if (!predicate_implied_by(match->info->indpred,
							  match->info->rel->baserestrictinfo, false))
		return NIL;

	foreach(cell, match->root->query_pathkeys)
	{
		List *key = NIL;

		for (int i = 0; i < match->index->ncolumns && key == NIL; i++)
			key = match_key(match, lfirst(cell), &match->index->columns[i]);
		if (key == NIL || list_length(keys) == INDEX_MAX_KEYS)
			break;
		keys = lappend(keys, key);
	}
	return keys;
}

static Plan *
plan_ordered(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
			 List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	CustomScan *plan = zm_make_plan(match, &zm_ordered_methods, tlist);
	List *keys = lsecond(path->custom_private);
	List *exprs = NIL;
	ListCell *cell;

	foreach(cell, keys)
		exprs = lappend(
			exprs, copyObjectImpl(column_expr(
					   match, list_nth_int(lfirst(cell), ZM_SORT_COLUMN))));
	plan->scan.plan.qual = extract_actual_clauses(match->residual, false);
	plan->custom_private = list_concat(
		plan->custom_private,
		list_make2(keys, makeBoolean(!zm_query_hides_no_rows(match))));
	plan->custom_exprs = lappend(plan->custom_exprs, exprs);
	zm_plan_close(match->index);
	return &plan->scan.plan;
}

static const CustomPathMethods ordered_path_methods = {
	.CustomName = "Zonemap Ordered Scan",
	.PlanCustomPath = plan_ordered,
};

static bool
compares_column(const ZmMatch *match, int column)
{
	uint32 columns = 0;
	ListCell *cell;

	foreach(cell, match->clauses)
		columns |= ((ZmClause *) lfirst(cell))->columns;
	return (columns >> column & 1) != 0;
}

/*
 * The first row waits for every zone that overlaps it.  But if the scan starts
 * at the column's very end, where the bounds are, a few rows take only about a
 * zone each, however the zones overlap.
 */
static double
zones_before_first_row(const ZmMatch *match, const ZmSearchCost *search,
					   int column, double overlap)
{
	const RelOptInfo *rel = match->info->rel;
	double wanted = match->root->limit_tuples;
	double rows_read = rel->tuples * search->share;

	if (wanted <= 0 || compares_column(match, column) ||
		bms_membership(match->root->all_baserels) != BMS_SINGLETON)
		return overlap;
	return Min(overlap, 2 * wanted * Max(rows_read / rel->rows, 1));
}

/* Of a partition and its siblings, how many will be read one after another? */
static int
partitions_in_sequence(const ZmMatch *match, int column)
{
	PlannerInfo *root = match->root;
	const AppendRelInfo *link =
		root->append_rel_array ? root->append_rel_array[match->info->rel->relid]
							   : NULL;
	RelOptInfo *parent =
		link ? find_base_rel(root, (int) link->parent_relid) : NULL;
	const Var *key;

	if (parent == NULL || !IS_PARTITIONED_REL(parent) ||
		!partitions_are_ordered(parent->boundinfo, parent->live_parts))
		return 1;
	key = linitial(parent->partexprs[0]);
	if (!IsA(key, Var) ||
		!equal(list_nth(link->translated_vars, key->varattno - 1),
			   column_expr(match, column)))
		return 1;
	return Max(bms_num_members(parent->live_parts), 1);
}

/* The scan opens a zone at a time, and each seek is to another zone. */
static double
count_zones(const ZmMatch *match, const ZmEstimate *estimate)
{
	return Max(estimate->pages / match->index->pages_per_zone, estimate->seeks);
}

/* Offers a scan in the order of these keys, which zm_match_order() gave. */
void
zm_add_ordered_path(const ZmMatch *match, List *keys,
					const ZmSearchCost *search)
{
	RelOptInfo *rel = match->info->rel;
	CustomPath *custom = zm_make_path(match, &ordered_path_methods, NULL);
	Path *path = &custom->path;
	double zones = count_zones(match, &search->estimate);
	int column = list_nth_int(linitial(keys), ZM_SORT_COLUMN);
	double overlap = zm_column_overlap(match, column);
	double waiting_share = Min(overlap / zones, 1);
	double scatter = Min(Max(Min(overlap, zones) - 2, 0) / SCATTERING_ZONES, 1);
	double first_share =
		Min(zones_before_first_row(match, search, column, overlap) / zones, 1);
	Cost reading;
	Cost refetching;

	custom->custom_private = lappend(custom->custom_private, keys);
	path->pathkeys = list_truncate(list_copy(match->root->query_pathkeys),
								   list_length(keys));
	zm_cost_scan(path, match, search);

	reading = path->total_cost - path->startup_cost +
			  search->rows * cpu_operator_cost *
				  (ROW_ORDERING_COST +
				   2 * scatter * log2(search->rows * waiting_share + 1));
	refetching =
		scatter * (search->rows * cpu_tuple_cost +
				   random_page_cost *
					   index_pages_fetched(search->rows,
										   (BlockNumber) search->estimate.pages,
										   match->info->pages, match->root));
	path->total_cost = path->startup_cost + reading + refetching;
	path->startup_cost +=
		Max(first_share * reading, waiting_share * search->index);

	/* The first page is a seek, however many follow it. */
	path->startup_cost =
		Min(path->startup_cost + random_page_cost, path->total_cost);

	/* An ordered Append starts one partition, but core charges it for them all. */
	path->startup_cost =
		Max(path->startup_cost / partitions_in_sequence(match, column),
			Min(path->startup_cost, LEAST_STARTUP_COST * cpu_operator_cost));
	add_path(rel, path);
}
