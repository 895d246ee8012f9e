/*
 * ordered_path.c
 *	  Paths and plans for the Zonemap Ordered Scan node.
 *
 * The node sorts by as many of the query's leading keys as are indexed.  Core's
 * incremental sort sees to the rest.
 *
 * The order comes from the locator if the first sort key is its first column, or follows
 * columns that the query fixes.  The zones can give the order of any column.  Beside the
 * locator they get a path only if they read clearly less: they can skip pages by other
 * columns, and never come back to one.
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
#include "utils/selfuncs.h"

#include "compat.h"
#include "exec/nodes.h"
#include "plan/scan/paths.h"
#include "search/choice.h"
#include "search/source.h"
#include "plan/clause/rows.h"
#include "plan/cost/rivals.h"
#include "plan/cost/prices.h"

/* With this many zones open at once, rows come from all over the heap. */
#define SCATTERING_ZONES 64.0

/* A column follows the table's order if a value falls in at most so many zones. */
#define TIDY_OVERLAP 2.0

/* A walk that reads this many times the table's pages comes back to a good many. */
#define REREADING 1.1

static const ZmSortKeyPlan *
key_at(const List *keys, int number)
{
	return list_nth(keys, number);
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

/* The column as a sort key, or NULL if it does not have this operator's order. */
ZmSortKeyPlan *
zm_match_sort_key(const ZmMatch *match, const ZmColumn *column, Oid opno,
				  Oid collation, bool nulls_first)
{
	ZmInstruction comparison;
	ZmSortKeyPlan *key;
	ZmSide start;

	if (!zm_match_operator(match, column, opno, collation, &comparison) ||
		!zm_comparison_is_exact(column, comparison.type) ||
		(!zm_query_hides_no_rows(match->root) &&
		 !compares_without_leaks(column)))
		return NULL;
	start = comparison.strategy == BTLessStrategyNumber ? ZM_LOWER : ZM_UPPER;
	key = palloc(sizeof(ZmSortKeyPlan));
	*key = (ZmSortKeyPlan){column->number,
						   zm_column_expr(match, column->number),
						   start,
						   nulls_first,
						   opno,
						   zm_goes_backward(column, start),
						   zm_moves_nulls(column, start, nulls_first)};
	return key;
}

/* Returns NULL if the column does not give this order. */
static ZmSortKeyPlan *
match_key(const ZmMatch *match, const PathKey *pathkey, const ZmColumn *column)
{
	EquivalenceClass *eclass = pathkey->pk_eclass;
	EquivalenceMember *member;
	Oid opno;

	/* A partial index's expression may fail on the other rows of its zones. */
	if (eclass->ec_has_volatile ||
		(match->index->partial && column->heap_attno == InvalidAttrNumber))
		return NULL;
	member = find_ec_member_matching_expr(eclass,
										  zm_column_expr(match, column->number),
										  match->info->rel->relids);
	if (member == NULL)
		return NULL;

	opno = get_opfamily_member(
		pathkey->pk_opfamily, member->em_datatype, member->em_datatype,
		zm_pathkey_descends(pathkey) ? BTGreaterStrategyNumber
									 : BTLessStrategyNumber);
	return zm_match_sort_key(match, column, opno, eclass->ec_collation,
							 pathkey->pk_nulls_first);
}

/* The leading keys of the query's order that the index can give, as ZmSortKeyPlans. */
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
		ZmSortKeyPlan *key = NULL;

		for (int i = 0; i < match->index->ncolumns && key == NULL; i++)
			key = match_key(match, lfirst(cell), &match->index->columns[i]);
		if (key == NULL || list_length(keys) == INDEX_MAX_KEYS)
			break;
		keys = lappend(keys, key);
	}
	return keys;
}

/*
 * Is the qual to be tested on every row that is read?  No function of a sort key may be given a row
 * that the qual hides.  And zones may overlap far more than we expect: under a LIMIT the scan then keeps
 * only the best rows so far, provided that it knows them to pass.  A user's function is not called
 * for that, since it may be slow or have effects.
 */
static bool
tests_early(const ZmMatch *match, const ZmOrderedPlan *plan)
{
	return !zm_query_hides_no_rows(match->root) ||
		   (plan->limit > 0 && plan->located == 0 &&
			zm_argument_risk(match->root, (Node *) extract_actual_clauses(
											  match->residual, false)) !=
				ZM_RISK_OPAQUE);
}

static Plan *
plan_ordered(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
			 List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	ZmOrderedPlan *plan = zm_unpack_ordered(llast(path->custom_private));

	plan->search = zm_plan_search(match);
	plan->limit = zm_rows_kept(root);
	plan->tests_early = tests_early(match, plan);
	for (int i = 0; plan->located > 0 && i < match->index->locator.nkeys; i++)
		plan->locator_keys =
			lappend(plan->locator_keys, zm_column_expr(match, i));
	return zm_finish_plan(zm_pack_ordered(plan), match, &zm_ordered_methods,
						  tlist);
}

static const CustomPathMethods ordered_path_methods = {
	.CustomName = "Zonemap Ordered Scan",
	.PlanCustomPath = plan_ordered,
};

/* Does the clause only say where a scan by this key ends, as "x > 5" does for ORDER BY x DESC? */
static bool
only_ends_scan(const ZmClause *clause, const ZmSortKeyPlan *key)
{
	ZmInstruction test = zm_instruction_decode(linitial(clause->program));

	if (test.opcode != ZM_OP_COMPARE || test.steps != NIL)
		return false;
	return key->start == ZM_LOWER
			   ? test.strategy == BTLessStrategyNumber ||
					 test.strategy == BTLessEqualStrategyNumber
			   : test.strategy == BTGreaterStrategyNumber ||
					 test.strategy == BTGreaterEqualStrategyNumber;
}

/*
 * The first row waits for every zone that overlaps it.  But if the scan starts at the column's very end,
 * where the bounds are, a few rows take only about a zone each, however the zones overlap.
 */
static double
zones_before_first_row(const ZmMatch *match, const ZmSearchCost *search,
					   const ZmSortKeyPlan *key, double overlap)
{
	PlannerInfo *root = match->root;
	const RelOptInfo *rel = match->info->rel;
	double rows_read = rel->tuples * search->share;
	List *ends = NIL;
	ListCell *cell;

	if (root->limit_tuples <= 0 ||
		bms_membership(root->all_baserels) != BMS_SINGLETON)
		return overlap;
	foreach(cell, match->clauses)
	{
		const ZmClause *clause = lfirst(cell);

		if ((clause->columns >> key->column & 1) == 0)
			continue;
		if (!only_ends_scan(clause, key))
			return overlap;
		ends = lappend(ends, clause->rinfo);
	}

	/* The first rows pass those clauses, however few others do. */
	rows_read *= zm_selectivity(match, ends);
	return Min(overlap, 2 * root->limit_tuples * Max(rows_read / rel->rows, 1));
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
	if (!IsA(key, Var) || key->varattno <= 0 ||
		!equal(list_nth(link->translated_vars, key->varattno - 1),
			   zm_column_expr(match, column)))
		return 1;
	return Max(bms_num_members(parent->live_parts), 1);
}

/* The scan opens a zone at a time, and each seek is to another zone. */
static double
count_zones(const ZmMatch *match, const ZmEstimate *estimate)
{
	return Max(estimate->pages / match->index->pages_per_zone, estimate->seeks);
}

/* The path carries the part of its plan that is known by now, for plan_ordered() to complete. */
static Path *
make_path(const ZmMatch *match, List *keys, int located,
		  const ZmSearchCost *search)
{
	CustomPath *custom = zm_make_path(match, &ordered_path_methods);
	ZmOrderedPlan plan = {.keys = keys, .located = located};

	custom->custom_private =
		lappend(custom->custom_private, zm_pack_ordered(&plan));
	custom->path.pathkeys = list_truncate(
		list_copy(match->root->query_pathkeys), list_length(keys));
	zm_cost_scan(&custom->path, match, search);
	return &custom->path;
}

/* Adds to the startup cost what is read before the first row. */
static void
add_wait(Path *path, const ZmMatch *match, int column, Cost wait)
{
	/* The first page is a seek, however many follow it. */
	path->startup_cost =
		Min(path->startup_cost + wait + random_page_cost, path->total_cost);

	/* An ordered Append starts one partition, but core charges it for them all. */
	path->startup_cost /= partitions_in_sequence(match, column);
}

static Path *
path_by_zones(const ZmMatch *match, List *keys, const ZmEstimate *estimate)
{
	ZmSearchCost search = zm_price_search(match, *estimate, 1);
	Path *path = make_path(match, keys, 0, &search);
	double zones = count_zones(match, &search.estimate);
	int column = key_at(keys, 0)->column;
	double overlap = zm_column_overlap(match, column);
	double waiting_share = Min(overlap / zones, 1);
	double scatter = Min(Max(Min(overlap, zones) - 2, 0) / SCATTERING_ZONES, 1);
	double first_share =
		Min(zones_before_first_row(match, &search, key_at(keys, 0), overlap) /
				zones,
			1);
	double first_rows = search.rows * first_share;
	int kept = zm_rows_kept(match->root);
	Cost reading = path->total_cost - path->startup_cost +
				   search.rows * cpu_operator_cost * ZM_ROW_ORDERING_COST;
	Cost per_waiting_row =
		cpu_operator_cost * 2 * scatter * log2(search.rows * waiting_share + 1);
	Cost refetching =
		scatter * random_page_cost *
		index_pages_fetched(search.rows, (BlockNumber) search.estimate.pages,
							match->info->pages, match->root);

	/* Under a LIMIT a row waits only if it is among the best so far. */
	if (kept > 0)
		first_rows = zm_ever_among_best(first_rows, kept);
	path->total_cost =
		path->startup_cost + reading + refetching +
		search.rows * (per_waiting_row + scatter * cpu_tuple_cost);
	zm_note_waiting(match->root, path,
					search.index_io + search.heap_io + refetching);
	add_wait(path, match, column,
			 Max(first_share * reading + first_rows * per_waiting_row,
				 waiting_share * (search.index + search.index_io)));
	return path;
}

/* How many of the leading sort keys the locator's order gives. */
int
zm_count_located_keys(const ZmMatch *match, List *keys)
{
	const ZmIndex *index = match->index;
	int fixed = key_at(keys, 0)->column;
	int count = 0;

	for (; count < list_length(keys) && fixed + count < index->locator.nkeys;
		 count++)
	{
		const ZmSortKeyPlan *key = key_at(keys, count);

		/* Values that share a lossy key are mixed up, in the order of the next column. */
		if (key->column != fixed + count ||
			!zm_normkey_traits(&index->columns[fixed + count]).ordered ||
			key->backward != key_at(keys, 0)->backward ||
			(count > 0 &&
			 (key->moves_nulls ||
			  zm_normkey_traits(&index->columns[key->column - 1]).lossy)))
			break;
	}

	/* The scan needs each row's whole key, but may evaluate only what the query does. */
	for (int i = 0; i < index->locator.nkeys; i++)
	{
		if (index->columns[i].heap_attno == InvalidAttrNumber &&
			(index->partial || i >= fixed + count))
			return 0;
	}
	return count;
}

/* Of the rows, the share that ties with the first on the located keys, and must be sorted. */
static double
tied_share(const ZmMatch *match, List *keys, int located, double rows)
{
	List *exprs = NIL;

	if (located == list_length(keys))
		return 0;
	for (int i = 0; i < located; i++)
		exprs = lappend(exprs, key_at(keys, i)->expr);
	return 1 / estimate_num_groups(match->root, exprs, rows, NULL, NULL);
}

/*
 * The share of a walk that comes before its first row.  Core takes the rows that pass a
 * filter to be spread evenly.  But if the zones rule most pages out, those rows lie in a few
 * stretches of the heap, and a walk that follows the heap's order must first get to one.
 */
static double
share_before_first_row(const ZmMatch *match, int column, const ZmWalk *walk,
					   const ZmEstimate *by_zones)
{
	double heap_pages = zm_heap_pages(match);
	double zones = heap_pages / match->index->pages_per_zone;
	double ruled_out =
		1 - by_zones->pages / Min(walk->estimate.pages, heap_pages);
	double in_order = 1 - zm_column_overlap(match, column) / zones;

	return Max(ruled_out, 0) * Max(in_order, 0) / (by_zones->seeks + 1);
}

/* "barren" is what share_before_first_row() gave, or 0. */
static Path *
path_by_locator(const ZmMatch *match, List *keys, int located, double prefixes,
				const ZmWalk *walk, double barren)
{
	ZmSearchCost search = zm_price_walk(match, walk);
	Path *path = make_path(match, keys, located, &search);
	double tied = tied_share(match, keys, located, search.rows);
	Cost reading =
		path->total_cost - path->startup_cost +
		search.rows * cpu_operator_cost *
			(ZM_ROW_ORDERING_COST + 2 * log2(search.rows * tied + prefixes));

	path->total_cost = path->startup_cost + reading;
	zm_note_waiting(match->root, path, search.index_io + search.heap_io);
	add_wait(path, match, key_at(keys, 0)->column,
			 reading *
				 (barren + Max(tied, (prefixes - 1) / walk->estimate.pages)));
	return path;
}

static void
offer(const ZmMatch *match, Path *path)
{
	zm_yield(match->root, path, NULL, zm_find_rival(match->root, path->parent));
	add_path(path->parent, path);
}

/* Offers scans in the order of these keys, which zm_match_order() gave. */
void
zm_add_ordered_paths(const ZmMatch *match, List *keys)
{
	int located = zm_enable_locator ? zm_count_located_keys(match, keys) : 0;
	int column = key_at(keys, 0)->column;
	double prefixes = located > 0 ? zm_guess_prefixes(match, column) : 0;
	double barren = 0;
	bool rereads;
	Path *by_locator;
	Path *by_zones = NULL;
	ZmEstimate estimate;
	ZmWalk walk = {0};

	if (prefixes > 0)
		walk = zm_guess_walk(match);

	/* Tidy zones give the order about as soon, and may skip more than we can foresee. */
	if (prefixes == 0 || (column == 0 && !walk.uses_all_clauses &&
						  zm_column_overlap(match, column) <= TIDY_OVERLAP))
	{
		estimate = zm_estimate_by_zones(match);
		offer(match, path_by_zones(match, keys, &estimate));
		return;
	}

	/* A scan that is wanted whole is better off reading each page once. */
	rereads = match->root->tuple_fraction <= 0 &&
			  walk.estimate.pages > REREADING * zm_heap_pages(match);
	if (!walk.uses_all_clauses || located < list_length(keys) || rereads ||
		zm_zones_win(zm_heap_pages(match), walk.estimate.pages, true))
	{
		estimate = zm_estimate_by_zones(match);
		by_zones = path_by_zones(match, keys, &estimate);
		if (!walk.uses_all_clauses)
			barren = share_before_first_row(match, column, &walk, &estimate);
	}
	by_locator = path_by_locator(match, keys, located, prefixes, &walk, barren);
	if (by_zones != NULL &&
		(rereads ||
		 zm_zones_win(by_zones->total_cost, by_locator->total_cost, true) ||
		 zm_zones_win(by_zones->startup_cost, by_locator->startup_cost, true)))
		offer(match, by_zones);
	offer(match, by_locator);
}
