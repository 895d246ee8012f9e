/*
 * scan_path.c
 *	  Paths and plans for the Zonemap Scan node: plain, parallel and for joins.
 *
 * Core would use a zonemap only through a bitmap, and test every row of its pages in
 * the executor.  So for each table that has one we offer paths of our own, which
 * compete with core's by cost.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "port/pg_bitutils.h"

#include "exec/nodes.h"
#include "plan/clause/rows.h"
#include "plan/cost/locator_guess.h"
#include "plan/cost/pages_read.h"
#include "plan/scan/paths.h"
#include "plan/cost/rivals.h"
#include "plan/cost/stripe_cost.h"
#include "search/choice.h"
#include "search/source.h"
#include "compat.h"

/* A smaller table is not worth a look at its stripes, unless there is a condition. */
#define LEAST_PAGES_FOR_STRIPES 64

static bool
is_only_table(const PlannerInfo *root)
{
	return bms_membership(root->all_baserels) == BMS_SINGLETON;
}

/* A scan that may be stopped must not call a user's function on a whole batch of rows. */
static List *
stored_quals(const ZmMatch *match)
{
	return zm_stored_quals(match, match->root->tuple_fraction > 0
									  ? ZM_RISK_CATCHABLE
									  : ZM_RISK_OPAQUE);
}

/* What the query keeps of the scan's rows, if they go straight to a sort with a LIMIT. */
static ZmLimitPlan
match_limit(const ZmMatch *match, const List *order, const List *quals)
{
	int count = zm_rows_kept(match->root);
	const ZmSortKeyPlan *key = order != NIL ? linitial(order) : NULL;

	if (key == NULL || count == 0 ||
		list_length(quals) < list_length(match->residual))
		return (ZmLimitPlan){0};
	return (ZmLimitPlan){count,
						 key->column,
						 key->start,
						 key->nulls_first,
						 key->sort_operator,
						 match->index->columns[key->column].collation};
}

/* Does this query, or one that it is part of, look at how values are stored? */
static bool
asks_about_storage(const PlannerInfo *root)
{
	for (; root != NULL; root = root->parent_root)
	{
		const Query *query = root->parse;

		if (zm_asks_about_storage(
				(Node *) list_make4(query->targetList, query->jointree,
									query->havingQual, query->returningList)))
			return true;
	}
	return false;
}

static void
plan_stripes(ZmMatch *match, ZmScanPlan *plan)
{
	const PlannerInfo *root = match->root;
	const Query *query = root->parse;

	plan->has_stripes = true;
	zm_plan_rows(match, stored_quals(match), &plan->rows);
	plan->stores_quals =
		list_length(plan->rows.stored_quals) == list_length(match->residual);
	plan->may_copy = !asks_about_storage(root);
	plan->may_be_current = is_only_table(root) && root->query_pathkeys == NIL &&
						   !query->hasAggs && !query->hasWindowFuncs;
	plan->limit =
		match_limit(match, root->limit_tuples > 0 ? zm_match_order(match) : NIL,
					plan->rows.stored_quals);
}

static bool
may_stop(const PlannerInfo *root, const Path *path)
{
	return (path->param_info != NULL &&
			zm_needs_one_match(root, path->parent)) ||
		   (root->tuple_fraction > 0 && root->query_pathkeys == NIL &&
			!root->parse->hasAggs);
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	ZmScanPlan plan = {.may_stop = may_stop(root, &path->path)};

	if (zm_has_stripes(match->index))
		plan_stripes(match, &plan);
	plan.search = zm_plan_search(match);
	return zm_finish_plan(zm_pack_scan(&plan), match, &zm_scan_methods, tlist);
}

static const CustomPathMethods scan_path_methods = {
	.CustomName = "Zonemap Scan",
	.PlanCustomPath = plan_scan,
};

/* Does the scan's output read only indexed columns?  Adds them to a set if so. */
static bool
is_index_only(const ZmMatch *match, uint32 *columns)
{
	const PlannerInfo *root = match->root;
	const RelOptInfo *rel = match->info->rel;

	/* The scan of a lone table is given the expressions to compute. */
	return zm_find_unindexed(match, (Node *) rel->reltarget->exprs, columns) ==
			   NULL ||
		   (rel->reloptkind == RELOPT_BASEREL && is_only_table(root) &&
			match->info->indexprs != NIL &&
			zm_find_unindexed(match,
							  (Node *) list_make2(root->processed_tlist,
												  root->parse->havingQual),
							  columns) == NULL);
}

/*
 * Prices the search with stripes, and sets *rows to those that the scan returns.  Returns false if stripes would gain nothing.
 */
static bool
price_with_stripes(ZmMatch *match, const List *order, ZmSearchCost *search,
				   double *rows)
{
	List *quals = stored_quals(match);
	ZmLimitPlan limit = match_limit(match, order, quals);
	uint32 tested = zm_tested_columns(match) | (uint32) (limit.count > 0)
												   << limit.key;
	uint32 output = 0;
	List *residual = extract_actual_clauses(match->residual, false);
	bool gives_rows =
		is_index_only(match, &output) &&
		zm_find_unindexed(match, (Node *) residual, &output) == NULL;
	bool tests_all = list_length(quals) == list_length(residual);
	double passing = tests_all ? Min(*rows, search->rows) : search->rows;
	ZmStripeCost stripes;
	ZmSearchCost stored;

	(void) zm_find_unindexed(match, (Node *) quals, &tested);
	stripes =
		zm_price_stripes(match, search, tested | (gives_rows ? output : 0));
	if (stripes.share == 0)
		return false;

	if (limit.count > 0)
		passing = zm_ever_among_best(passing, limit.count);
	stored = zm_price_stored(match, search, stripes, gives_rows ? 0 : passing);
	stored.sifting +=
		stripes.share * search->rows *
		(zm_batch_cost(match, quals) +
		 (limit.count > 0) * ZM_STRIPE_ROW_SHARE * cpu_operator_cost);
	if (gives_rows)
		stored.sifting +=
			stripes.share * passing * pg_popcount32(output) * cpu_operator_cost;
	stored.rows += stripes.share * (passing - stored.rows);
	if (stored.heap_io + stored.sifting + stored.rows * cpu_tuple_cost >=
		search->heap_io + search->sifting + search->rows * cpu_tuple_cost)
		return false;
	if (limit.count > 0)
		*rows = clamp_row_est(*rows + stripes.share * (passing - *rows));
	*search = stored;
	return true;
}

static Path *
plain_path(const ZmMatch *match, const ZmSearchCost *search, double rows,
		   int workers)
{
	Path *path = &zm_make_path(match, &scan_path_methods)->path;

	path->rows = rows;
	path->parallel_aware = workers > 0;
	path->parallel_workers = workers;
	zm_cost_scan(path, match, search);
	return path;
}

/* Of two scans, the quicker is better, unless it is so dear that it would lose to the table's other paths. */
static bool
is_better(PlannerInfo *root, const Path *path, const Path *other)
{
	ZmUse ours = zm_use_of(root, path);
	ZmUse theirs = zm_use_of(root, other);
	const List *paths = path->parent->pathlist;
	Path *cheapest = get_cheapest_path_for_pathkeys(
		unconstify(List *, paths), NIL, NULL, TOTAL_COST, false);

	if (cheapest != NULL && !zm_is_disabled(cheapest) &&
		Max(path->total_cost, other->total_cost) > cheapest->total_cost)
		return ours.cost < theirs.cost;
	return ours.time < theirs.time;
}

/* Has a choice consider the scan by a match. */
void
zm_consider_scan(ZmScanChoice *choice, ZmMatch *match, const List *order)
{
	RelOptInfo *rel = match->info->rel;
	bool prunes = match->clauses != NIL || match->index->partial;
	ZmSearchCost search;
	double rows = match->rows;
	int workers = 0;
	Path *path;
	Path *shared;
	bool is_stored;

	if (!prunes &&
		(!zm_has_stripes(match->index) || rel->pages < LEAST_PAGES_FOR_STRIPES))
		return;
	search = zm_cost_search(match, 1);
	is_stored = zm_has_stripes(match->index) &&
				zm_is_worth_a_stripe(
					search.estimate.pages,
					Min(rel->pages, match->index->zones_per_segment *
										match->index->pages_per_zone)) &&
				price_with_stripes(match, order, &search, &rows);
	if (!is_stored && !prunes)
		return;
	path = plain_path(match, &search, rows, 0);

	/* Core would give workers to a partition of any size. */
	if (rel->consider_parallel && (rel->reloptkind == RELOPT_BASEREL ||
								   search.estimate.pages > ZM_PAGES_PER_CLAIM))
		workers = compute_parallel_worker(rel, search.estimate.pages, -1,
										  max_parallel_workers_per_gather);
	shared = workers > 0 ? plain_path(match, &search, rows, workers) : NULL;
	if (shared != NULL && is_stored)
		zm_charge_for_workers(shared);
	zm_yield(match->root, path, shared, zm_find_rival(match->root, rel));
	if (choice->path == NULL || is_better(match->root, path, choice->path))
		*choice = (ZmScanChoice){path, shared};
}

/* As core does, assume a loop for each row of the smallest outer table. */
static double
count_loops(PlannerInfo *root, Relids outer)
{
	double loops = 0;

	for (int i = -1; (i = bms_next_member(outer, i)) >= 0;)
	{
		const RelOptInfo *rel =
			i < root->simple_rel_array_size ? root->simple_rel_array[i] : NULL;

		if (rel != NULL && rel->rows > 0 && (loops == 0 || rel->rows < loops))
			loops = rel->rows;
	}
	return Max(loops, 1);
}

/*
 * Core has listed the outer relations that give any index a key.  Add those of
 * join clauses that only we can use.
 */
static List *
parameterizations(const ZmMatch *base)
{
	RelOptInfo *rel = base->info->rel;
	ListCell *cell;

	foreach(cell, rel->joininfo)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (join_clause_is_movable_to(rinfo, rel) &&
			zm_match_clauses(base->root, base->info, base->index,
							 list_make1(rinfo))
					->clauses != NIL)
			get_baserel_parampathinfo(
				base->root, rel,
				bms_union(rel->lateral_relids,
						  bms_difference(rinfo->clause_relids, rel->relids)));
	}
	return rel->ppilist;
}

/* Does each clause fix one leading column of the locator?  Then a search that has no match reads next to nothing. */
static bool
is_by_keys_alone(const ZmMatch *match)
{
	int count = list_length(match->clauses);

	return zm_enable_locator && match->unmatched == NIL &&
		   count <= match->index->locator.nkeys &&
		   zm_guess_prefixes(match, count) > 0;
}

/*
 * Core knows that its own index scans end at once if there is no match.  It would charge ours for all
 * the rows of a usual key each time, so we price only the way to the first.
 */
static ZmSearchCost
price_first_match(ZmMatch *match, double loops)
{
	ZmEstimate estimate = zm_estimate_match(match);
	double share = 1 / match->rows;

	estimate.pages *= share;
	estimate.whole_pages *= share;
	estimate.seeks *= share;
	estimate.named_share = 0;
	estimate.index_pages =
		Min(estimate.index_pages, 2 + estimate.index_pages * share);
	match->rows = 1;
	return zm_price_search(match, estimate, loops);
}

static void
add_join_paths(const ZmMatch *base)
{
	RelOptInfo *rel = base->info->rel;
	List *candidates = parameterizations(base);
	ListCell *cell;

	foreach(cell, candidates)
	{
		ParamPathInfo *outer = lfirst(cell);
		ZmMatch *match = zm_match_clauses(
			base->root, base->info, base->index,
			list_concat_copy(rel->baserestrictinfo, outer->ppi_clauses));
		double loops = count_loops(base->root, outer->ppi_req_outer);
		ZmSearchCost search;
		Path *path;

		/* A lateral table has no paths but parameterized ones. */
		if (list_length(match->clauses) <= (bms_is_empty(rel->lateral_relids)
												? list_length(base->clauses)
												: 0))
			continue;
		match->outer = outer;
		match->rows = outer->ppi_rows;

		search = zm_needs_one_match(base->root, rel) && is_by_keys_alone(match)
					 ? price_first_match(match, loops)
					 : zm_cost_search(match, loops);
		path = &zm_make_path(match, &scan_path_methods)->path;
		zm_cost_scan(path, match, &search);
		zm_yield(base->root, path, NULL, zm_find_rival(base->root, rel));
		add_path(rel, path);
	}
}

/* Opening an index is much of the time that planning a partition takes. */
static bool
may_be_useful(PlannerInfo *root, const IndexOptInfo *info)
{
	const RelOptInfo *rel = info->rel;

	return rel->baserestrictinfo != NIL || info->indpred != NIL ||
		   rel->joininfo != NIL || rel->ppilist != NIL ||
		   root->query_pathkeys != NIL || rel->pages >= LEAST_PAGES_FOR_STRIPES;
}

/* Offers the scans and ordered scans of the table's usable zonemaps. */
void
zm_add_scan_paths(PlannerInfo *root, RelOptInfo *rel)
{
	List *indexes = zm_usable_indexes(root, rel);
	bool is_lateral = !bms_is_empty(rel->lateral_relids);
	List *matches = NIL;
	List *orders = NIL;
	ZmScanChoice choice = {0};
	ListCell *cell;

	if (indexes == NIL || zm_leaves_table_alone(root, rel))
		return;

	/* These paths go first, since they may be the rivals of a plain scan. */
	foreach(cell, indexes)
	{
		IndexOptInfo *info = lfirst(cell);
		ZmMatch *match;

		if (!may_be_useful(root, info))
			continue;
		match = zm_match_clauses(root, info, zm_plan_open(info),
								 rel->baserestrictinfo);
		matches = lappend(matches, match);
		orders = lappend(orders, zm_match_order(match));
		if (llast(orders) != NIL && !is_lateral)
			zm_add_ordered_paths(match, llast(orders));
		add_join_paths(match);
	}
	foreach(cell, matches)
	{
		ZmMatch *match = lfirst(cell);

		if (!is_lateral)
			zm_consider_scan(&choice, match,
							 list_nth(orders, foreach_current_index(cell)));
		zm_plan_close(match->index);
	}
	if (choice.path != NULL)
		add_path(rel, choice.path);
	if (choice.shared != NULL)
		add_partial_path(rel, choice.shared);
}
