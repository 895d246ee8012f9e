/*
 * aggregate_cost.c
 *	  The cost of the aggregate node, and how many groups it will emit.
 *
 * The planner takes date_trunc('day', ts) to have as many values as ts.  We look
 * at some zones instead, and see how many lie in one group.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"

#include "condition/grouping.h"
#include "plan/aggregate/aggregates.h"
#include "plan/cost/stripe_cost.h"
#include "rollup/rolled.h"
#include "storage/spread.h"
#include "plan/cost/rivals.h"
#include "plan/cost/prices.h"

#define GROUPING_SAMPLES 16
#define MIN_ZONES_TO_SAMPLE 4

/* The user is told why if more than this share of at least so many zones is to be read. */
#define MOSTLY 0.5
#define MIN_ZONES_TO_REPORT 16

/* Ranking a group takes about this share of the time of emitting it. */
#define RANKING_SHARE 0.1

/* About what a group takes, and what each key or aggregate adds. */
#define GROUP_BYTES 64
#define ACCUMULATOR_BYTES 96

/* With more groups than this open at once, a row's is found by hashing. */
#define MOST_CLASSES 30000

static ZmGroupKey *
constant_keys(const ZmMatch *match, const List *planned)
{
	ZmGroupKey *keys = palloc(sizeof(ZmGroupKey) * list_length(planned));
	ZmConstants *values = zm_constants_create(match);
	const ZmClause *last = match->clauses ? llast(match->clauses) : NULL;

	if (!zm_reduce_arguments(match, last ? last->end_argument : 0,
							 list_length(match->arguments), values))
		return NULL;
	for (int i = 0; i < list_length(planned); i++)
	{
		const ZmGroupKeyPlan *key = list_nth(planned, i);

		keys[i] = (ZmGroupKey){0};
		if (key->column >= 0)
			zm_group_key_init(&keys[i], &match->index->columns[key->column],
							  key->steps, values->arguments.fetch, values);
	}
	return keys;
}

/* What some zones from all over the table say of the groups. */
typedef struct Sample
{
	double
		share; /* of the zones that lie in one group, which is never quite all */
	int64 least; /* of the first key's times, if it is mapped */
	int64 greatest;
} Sample;

static void
note_times(Sample *sample, const ZmColumn *column, const ZmLayout *layout,
		   const char *entry)
{
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmLimit limit;
		int64 time;

		if (!zm_entry_limit(layout, entry, column, side, &limit) ||
			!zm_limit_is_value(column, &limit))
			return;
		time = zm_key_to_int(limit.key.high);
		if (zm_time_is_ordinary(column->input_type, time))
		{
			sample->least = Min(sample->least, time);
			sample->greatest = Max(sample->greatest, time);
		}
	}
}

static Sample
sample_zones(ZmIndex *index, ZmGroupKey *keys, int nkeys, ZmZone heap_zones)
{
	const ZmLayout *layout = zm_layout(index, 0);
	int nsamples = (int) Min(heap_zones, GROUPING_SAMPLES);
	ZmVisit *visit = zm_visit_create(index, true);
	Sample sample = {0, PG_INT64_MAX, PG_INT64_MIN};

	for (int i = 0; i < nsamples; i++)
	{
		NullableDatum group;
		ZmHit hit;
		ZmBlame blame;
		bool one = true;

		if (!zm_sample_zone(index, visit, i, nsamples, heap_zones, &hit))
			continue;
		zm_blame_begin(&blame, index->rel, hit.page.block);
		for (int k = 0; one && k < nkeys; k++)
			one = zm_group_of_summary(
				&keys[k], &(ZmBatch){ZM_ENTRIES, 1, layout, hit.entry}, 0,
				&group);
		if (keys->bucket.mapping != NULL)
			note_times(&sample, keys->column, layout, hit.entry);
		zm_blame_end(&blame);
		sample.share += one / (nsamples + 0.5);
	}
	pfree(visit->entries);
	return sample;
}

/*
 * Stray rows keep every zone from lying in one group, but the groups may still be
 * few.  Shortens a step until one of two neighboring ones fits in a bucket.
 */
static double
count_buckets(ZmBucket *bucket, const Sample *sample, double most)
{
	int64 span = sample->greatest - sample->least;
	int64 middle = sample->least + span / 2;
	int64 result;

	for (int64 count = 4; (double) count < most && count <= span; count *= 4)
	{
		if (zm_bucket_of(bucket, middle - span / count, middle, &result) ||
			zm_bucket_of(bucket, middle, middle + span / count, &result))
			return (double) count;
	}
	return most;
}

/* Lowers the planner's number of groups, and returns the share of zones in one. */
static double
estimate_groups(const ZmMatch *match, const List *planned,
				const ZmSearchCost *search, double *ngroups)
{
	ZmGroupKey *keys = zm_query_hides_no_rows(match->root)
						   ? constant_keys(match, planned)
						   : NULL;
	Sample sample = {.share = 0.5};

	if (keys != NULL)
		sample = sample_zones(match->index, keys, list_length(planned),
							  zm_heap_zones(match));

	/* A few zones of NULLs, or of one value, say nothing of how many values the others have. */
	if (sample.share >= MOSTLY ||
		(sample.share > 0 && sample.least < sample.greatest))
		*ngroups = Min(*ngroups, search->estimate.pages /
										 match->index->pages_per_zone *
										 (1 - sample.share) +
									 1);
	else if (list_length(planned) == 1 && sample.least < sample.greatest)
		*ngroups = count_buckets(&keys->bucket, &sample, *ngroups);
	return sample.share;
}

/* Do the sampled times' hours, or a date's days, mostly have one result each? */
static bool
keeps_hours_whole(ZmGroupKey *key, const Sample *sample)
{
	int64 hour = zm_slot_length(key->column, ZM_BY_HOUR);
	int64 start = zm_slot_of(sample->least, hour) * hour;
	int64 last = zm_slot_sure_length(hour) - 1;
	int64 result;

	return zm_bucket_of(&key->bucket, start, start + last, &result) ||
		   zm_bucket_of(&key->bucket, start + hour, start + hour + last,
						&result);
}

/*
 * The same where the zones have several groups each, so that we count the keys one by one.
 * Returns false if some key cuts time finer than cohorts do.
 */
static bool
count_keys(const ZmMatch *match, const List *planned, List *exprs,
		   double *ngroups)
{
	ZmGroupKey *keys = zm_query_hides_no_rows(match->root)
						   ? constant_keys(match, planned)
						   : NULL;
	double product = 1;
	bool suits_cohorts = true;

	for (int i = 0; keys != NULL && i < list_length(planned); i++)
	{
		Sample sample = {0};

		if (keys[i].bucket.mapping != NULL)
			sample =
				sample_zones(match->index, &keys[i], 1, zm_heap_zones(match));
		if (sample.least >= sample.greatest ||
			!zm_is_datetime_type(keys[i].column->input_type))
			product *=
				estimate_num_groups(match->root, list_make1(list_nth(exprs, i)),
									match->rows, NULL, NULL);
		else
		{
			suits_cohorts &= keeps_hours_whole(&keys[i], &sample);
			product *= count_buckets(&keys[i].bucket, &sample, *ngroups);
		}
	}
	if (keys != NULL)
		*ngroups = Min(*ngroups, product);
	return suits_cohorts;
}

/*
 * The share of some slices of so many zones that are all-visible just now.  The stored figure
 * dates from the last VACUUM or ANALYZE, and far fewer changes than start either can touch every
 * segment, or even every zone.
 */
static double
share_unchanged(const ZmMatch *match, int zones_each)
{
	const ZmIndex *index = match->index;
	Relation heap = table_open(index->rel->rd_index->indrelid, NoLock);

	/* The planner's length will do.  Measuring it again would take a system call for each partition. */
	BlockNumber nblocks = zm_heap_pages(match);
	uint64 nslices =
		(zm_zones_in_blocks(index, nblocks) + zones_each - 1) / zones_each;
	int nsamples = (int) Min(nslices, GROUPING_SAMPLES);
	int unchanged = 0;
	ZmVisibility visibility;

	zm_visibility_begin_within(&visibility, index, heap, nblocks);
	for (int i = 0; i < nsamples; i++)
	{
		ZmAddress zones = {.first_zone =
							   zm_spread(i, nsamples, nslices) * zones_each};

		unchanged +=
			zm_count_visible(&visibility, zones, 0, zones_each) == zones_each;
	}
	zm_visibility_end(&visibility);
	table_close(heap, NoLock);
	return (double) unchanged / Max(nsamples, 1);
}

/* Sets the share of the table that rollups are expected to answer for, and the cohorts in each. */
void
zm_estimate_rollups(const ZmMatch *match, ZmAggregation *aggregation)
{
	ZmRollupStats stats = {0};
	double share;

	if (aggregation->plan.suits_rollups && !IsolationIsSerializable())
	{
		ZmMetaTail tail = zm_meta_read_tail(match->index->rel);
		Relation heap =
			table_open(match->index->rel->rd_index->indrelid, NoLock);

		if (!zm_stripes_beat_rollups(match->index, heap, &tail))
			stats = tail.rollup_stats;
		table_close(heap, NoLock);
	}
	aggregation->cohorts = stats.cohorts;
	share =
		zm_rollup_share(match->index, &stats, aggregation->plan.needed_columns);
	aggregation->stored_share = share;
	aggregation->rolled_share =
		share > 0
			? Min(share,
				  share_unchanged(match, (int) match->index->zones_per_segment))
			: 0;
}

typedef struct Evaluated
{
	const ZmMatch *match;
	List *exprs;
} Evaluated;

static bool
collect_indexed_expressions(Node *node, void *arg)
{
	Evaluated *evaluated = arg;

	if (node == NULL || zm_match_column(evaluated->match, node) == NULL)
		return expression_tree_walker(node, collect_indexed_expressions, arg);
	evaluated->exprs = list_append_unique(evaluated->exprs, node);
	return false;
}

/* The cost of the indexed expressions in the target, which a heap row has to be put through. */
static Cost
cost_of_expressions(const ZmMatch *match, const PathTarget *target)
{
	Evaluated evaluated = {match};
	QualCost cost;

	if (match->info->indexprs != NIL)
		collect_indexed_expressions((Node *) target->exprs, &evaluated);
	cost_qual_eval(&cost, evaluated.exprs, match->root);
	return cost.per_tuple > 0 ? cost.per_tuple + cpu_tuple_cost / 2 : 0;
}

/* What summaries leave to be read. */
typedef struct Summarizing
{
	double zones;	   /* that the search meets */
	double summarized; /* of those */
	double segments;   /* that rollups answer for */
	double read_share; /* of the search's pages */
	double sealed;	   /* share of the table's zones */
} Summarizing;

/* Also lowers the planner's number of groups, where the zones know better. */
static Summarizing
estimate_summaries(const ZmMatch *match, const ZmAggregation *aggregation,
				   const ZmSearchCost *search, double *ngroups)
{
	const ZmIndex *index = match->index;
	const ZmAggregatePlan *plan = &aggregation->plan;
	double rolled = aggregation->rolled_share;
	Summarizing by = {search->estimate.pages / index->pages_per_zone,
					  .sealed =
						  Min(match->info->rel->allvisfrac,
							  zm_meta_read_overlap(index->rel).sealed_share)};

	if (match->unmatched == NIL && !plan->needs_rows &&
		!IsolationIsSerializable())
		by.summarized =
			by.sealed * search->estimate.whole_pages / index->pages_per_zone;
	if (aggregation->may_be_inexact || aggregation->conditions != NIL)
		by.summarized /= 2;
	if (plan->keys != NIL)
		by.summarized *=
			by.summarized >= MIN_ZONES_TO_SAMPLE
				? estimate_groups(match, plan->keys, search, ngroups)
				: 0;

	/* If rollups will answer, their segments are unchanged. */
	if (by.summarized >= MIN_ZONES_TO_REPORT && rolled < MOSTLY)
	{
		double unchanged = Min(by.sealed, share_unchanged(match, 1));

		by.summarized *= unchanged / by.sealed;
		by.sealed = unchanged;
	}

	by.read_share = 1 - by.summarized / by.zones;
	if ((rolled > 0 || by.read_share * by.zones >= MIN_ZONES_TO_REPORT) &&
		count_keys(match, plan->keys, aggregation->key_exprs, ngroups) &&
		rolled > 0)
	{
		/* A window of time costs about a segment's pages at its edges. */
		by.segments = by.read_share * by.zones / index->zones_per_segment;
		by.segments = rolled * Max(by.segments - (match->clauses != NIL), 0);
		by.read_share -= by.segments * index->zones_per_segment / by.zones;
		*ngroups = Min(*ngroups, (by.segments + 1) * aggregation->cohorts +
									 by.read_share * search->rows);
	}
	return by;
}

/* How many groups are open at a time.  A bucket's rows mostly lie together. */
static double
count_open_groups(const ZmMatch *match, const ZmAggregation *aggregation,
				  double ngroups)
{
	List *exprs = NIL;
	ListCell *cell;

	foreach(cell, aggregation->plan.keys)
	{
		const ZmGroupKeyPlan *key = lfirst(cell);

		if (key->steps == NIL)
			exprs = lappend(exprs, key->expr);
	}
	if (exprs == NIL || ngroups < MOST_CLASSES / 10.0)
		return 1;
	return Min(ngroups, estimate_num_groups(match->root, exprs, match->rows,
											NULL, NULL));
}

/* The rows that the node emits.  If its groups do not fit in memory, many are emitted again and again. */
static double
count_emitted(const ZmAggregation *aggregation, double ngroups,
			  double open_groups, double rows_read)
{
	const ZmAggregatePlan *plan = &aggregation->plan;
	double room = (double) get_hash_memory_limit() / 2 /
				  (GROUP_BYTES * (1 + list_length(plan->keys)) +
				   ACCUMULATOR_BYTES * list_length(plan->outputs));

	return open_groups > room
			   ? Max(ngroups, rows_read * (1 - room / open_groups / 2))
			   : ngroups;
}

/* The cost of hashing and of calls, for a row from any source.  Each takes as long as an operator. */
static Cost
cost_of_calls(const ZmMatch *match, const ZmAggregation *aggregation,
			  double open_groups)
{
	int ncalls = open_groups > MOST_CLASSES;
	ListCell *cell;

	foreach(cell, aggregation->plan.outputs)
		ncalls += ((ZmOutputPlan *) lfirst(cell))->is_distinct ||
				  ((ZmOutputPlan *) lfirst(cell))->type == ZM_AGG_OTHER;
	return ncalls * cpu_operator_cost +
		   zm_batch_cost(match, aggregation->computed);
}

/* The share of the search that is made, if only its first groups are wanted. */
static double
share_searched(const ZmMatch *match, const ZmAggregation *aggregation,
			   double ngroups)
{
	const ZmLimitPlan *limit = &aggregation->plan.limit;
	double nvalues = ngroups;

	if (limit->count == 0)
		return 1;
	(void) count_keys(
		match, list_make1(list_nth(aggregation->plan.keys, limit->key)),
		list_make1(list_nth(aggregation->key_exprs, limit->key)), &nvalues);
	return Min(2.0 * (limit->count + 1) / nvalues, 1);
}

/* The likeliest reason why the node would read most of its rows from the heap. */
static ZmMiss
diagnose(const ZmMatch *match, const ZmAggregation *aggregation,
		 const Summarizing *by)
{
	List *read = extract_actual_clauses(match->rinfos, false);
	ZmMiss miss;

	for (int i = 0; i < match->index->ncolumns; i++)
	{
		if (aggregation->stripe_columns >> i & 1)
			read = lappend(read, list_nth(aggregation->plan.rows.columns, i));
	}
	miss = zm_miss_of_stripes(match, (Node *) read);
	if (miss.reason == ZM_MISS_NO_STRIPES && !aggregation->plan.needs_rows &&
		(by->sealed < MOSTLY ||
		 aggregation->rolled_share < aggregation->stored_share * MOSTLY))
		return (ZmMiss){ZM_MISS_STALE};
	return miss.reason == ZM_NO_MISS && by->sealed < MOSTLY
			   ? (ZmMiss){ZM_MISS_STALE}
			   : miss;
}

/*
 * Sets the path's rows and costs.  ngroups is the planner's own estimate.  If the node would read
 * most of a large number of pages from the heap, returns why.
 */
ZmMiss
zm_cost_aggregation(Path *path, const ZmMatch *match,
					ZmAggregation *aggregation, const ZmSearchCost *search,
					double ngroups)
{
	const ZmAggregatePlan *plan = &aggregation->plan;
	int noutputs = list_length(plan->outputs);
	int nsums = 0;
	Cost row_cost = cpu_operator_cost *
					(ZM_ROW_COST +
					 ZM_ROW_COLUMN_COST * (noutputs + list_length(plan->keys)));
	Summarizing by = estimate_summaries(match, aggregation, search, &ngroups);
	double rows = Min(search->rows, match->rows);
	double open_groups = count_open_groups(match, aggregation, ngroups);
	double searched = share_searched(match, aggregation, ngroups);
	List *unstored =
		list_difference_ptr(plan->rows.residual, plan->rows.stored_quals);
	ZmStripeCost stripes = {0};
	double heap_share;
	QualCost residual;
	QualCost keys;
	Cost waiting;

	path->rows = aggregation->all_rows = clamp_row_est(
		searched *
		count_emitted(aggregation, ngroups, open_groups, by.read_share * rows));
	if (plan->best.count > 0 && path->rows <= ngroups + 1)
		path->rows = clamp_row_est(
			Min(path->rows, plan->best.count + ngroups * RANKING_SHARE));
	aggregation->pages_read = by.read_share * search->estimate.pages;
	if (unstored == NIL && aggregation->pages_read >= MIN_ZONES_TO_REPORT)
		stripes = zm_price_stripes(match, search,
								   aggregation->stripe_columns |
									   zm_tested_columns(match));
	aggregation->striped_share = stripes.share;

	/* The changed pages are all among those that are read. */
	heap_share = Min(by.read_share, 1 - stripes.share);
	cost_qual_eval(&residual, unstored, match->root);
	aggregation->shared_cost =
		heap_share * (ZM_BATCH_TEST_SHARE * search->sifting + rows * row_cost) +
		(by.read_share - heap_share) *
			(stripes.scanning + rows * row_cost * ZM_STRIPE_ROW_SHARE) +
		heap_share * rows * cost_of_expressions(match, path->pathtarget) +
		by.read_share *
			(rows * cost_of_calls(match, aggregation, open_groups) +
			 search->rows *
				 (zm_batch_cost(match, plan->rows.stored_quals) +
				  residual.per_tuple + (unstored != NIL) * cpu_tuple_cost / 2));

	waiting = by.read_share * search->index_io + heap_share * search->heap_io +
			  (by.read_share - heap_share) * stripes.reading;
	path->startup_cost =
		search->startup + residual.startup +
		searched * (aggregation->shared_cost +
					by.segments * (ZM_ROLLUP_COST * cpu_operator_cost +
								   aggregation->cohorts * row_cost) +
					by.summarized * ZM_ZONE_SUMMARY_COST * cpu_operator_cost +
					by.read_share * search->index + waiting);

	for (int i = 0; i < noutputs; i++)
		nsums += zm_aggregate_sums(
			((const ZmOutputPlan *) list_nth(plan->outputs, i))->type);

	/* The projection computes the query's keys from the node's own. */
	cost_qual_eval(&keys, aggregation->key_exprs, match->root);
	path->total_cost =
		path->startup_cost +
		path->rows *
			(cpu_tuple_cost +
			 Max(path->pathtarget->cost.per_tuple - keys.per_tuple, 0) +
			 (noutputs + nsums * ZM_STATE_COST) * cpu_operator_cost);
	zm_note_waiting(match->root, path, searched * waiting);
	if (heap_share <= MOSTLY || by.zones * searched < MIN_ZONES_TO_REPORT ||
		!zm_wants_misses())
		return (ZmMiss){ZM_NO_MISS};
	return diagnose(match, aggregation, &by);
}
