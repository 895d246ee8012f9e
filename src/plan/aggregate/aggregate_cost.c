/*
 * aggregate_cost.c
 *	  The cost of the aggregate node, and how many groups it will emit.
 *
 * The planner takes date_trunc('day', ts) to have as many values as ts.  We look
 * at some zones instead, and see how many lie in one group.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"

#include "condition/grouping.h"
#include "plan/aggregate/aggregates.h"
#include "rollup/rolled.h"
#include "storage/spread.h"

#define GROUPING_SAMPLES 16
#define MIN_ZONES_TO_SAMPLE 4

/* The user is told why if more than this share of at least so many zones is to be read. */
#define MOSTLY 0.5
#define MIN_ZONES_TO_REPORT 16

/* In units of cpu_operator_cost. */
#define ZONE_SUMMARY_COST 0.02 /* mostly its bits of the visibility map */
#define ROW_COST 0.5		   /* of a heap row in a batch, or of a cohort */
#define ROW_COLUMN_COST 0.15   /* more for each key and aggregate */
#define STATE_COST 10.0
#define ROLLUP_COST 100.0 /* of finding and checking one */

/* A stripe's row takes about this share of the time of a heap row. */
#define STRIPE_ROW_SHARE 0.1

/* Testing a batch takes about this share of the time of testing its rows one by one. */
#define BATCH_TEST_SHARE 0.2

/* The pages in each sample of the visibility map. */
#define SAMPLED_PAGES 32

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
									match->info->rel->rows, NULL, NULL);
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

/* The share of the table's pages that stripes can answer the query for just now. */
static double
share_striped(const ZmMatch *match, const ZmAggregation *aggregation,
			  const ZmStripeStats *stats)
{
	BlockNumber nblocks = zm_heap_pages(match);
	int nsamples =
		(int) Min((nblocks - 1) / SAMPLED_PAGES + 1, GROUPING_SAMPLES);
	Buffer map = InvalidBuffer;
	Relation heap;
	double visible = 0;
	double tried = 0;

	if (stats->share == 0 ||
		(aggregation->stripe_columns & ~stats->columns) != 0)
		return 0;
	heap = table_open(match->index->rel->rd_index->indrelid, NoLock);
	for (int i = 0; i < nsamples; i++)
	{
		BlockNumber block = (BlockNumber) ((uint64) i * nblocks / nsamples);

		for (int n = 0; n < SAMPLED_PAGES && block < nblocks;
			 n++, block++, tried++)
			visible += VM_ALL_VISIBLE(heap, block, &map);
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
	table_close(heap, NoLock);
	return Min(stats->share, visible / tried);
}

/* Sets the share of the table that rollups are expected to answer for, and the cohorts in each. */
void
zm_estimate_rollups(const ZmMatch *match, ZmAggregation *aggregation)
{
	ZmRollupStats stats = {0};
	double share;

	if (aggregation->plan.suits_rollups && !IsolationIsSerializable())
		stats = zm_meta_read_tail(match->index->rel).rollup_stats;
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

/* The indexed expressions, and the filters that take the executor.  Mapped keys are worked out once for many rows. */
static List *
evaluated_on_rows(const ZmAggregation *aggregation)
{
	Evaluated evaluated = {aggregation->match};
	ListCell *cell;

	if (aggregation->match->info->indexprs != NIL)
	{
		collect_indexed_expressions((Node *) aggregation->key_exprs,
									&evaluated);
		foreach(cell, aggregation->plan.outputs)
			collect_indexed_expressions(
				(Node *) ((ZmOutputPlan *) lfirst(cell))->aggref, &evaluated);
	}
	foreach(cell, aggregation->plan.filters)
	{
		const ZmFilterPlan *filter = lfirst(cell);

		if (!filter->is_exact && !filter->is_of_categories)
			evaluated.exprs = lappend(evaluated.exprs, filter->clause);
	}
	return evaluated.exprs;
}

/* The likeliest reason why the node would read most of its rows.  "sealed" is a share of the zones. */
static ZmMiss
diagnose(const ZmMatch *match, const ZmAggregation *aggregation,
		 const ZmSearchCost *search, const PathTarget *target, double sealed)
{
	List *keys = NIL;
	ListCell *cell;

	if (IsolationIsSerializable())
		return (ZmMiss){ZM_MISS_SERIALIZABLE};
	foreach(cell, match->unmatched)
	{
		Expr *clause = lfirst_node(RestrictInfo, cell)->clause;

		if (!list_member_ptr(aggregation->plan.category_quals, clause))
			return (ZmMiss){ZM_MISS_QUAL, clause};
	}
	if (sealed < MOSTLY ||
		aggregation->rolled_share < aggregation->stored_share * MOSTLY)
		return (ZmMiss){ZM_MISS_STALE};
	if (match->rinfos != NIL &&
		(match->unmatched != NIL ||
		 search->estimate.whole_pages < search->estimate.pages * MOSTLY))
		return (ZmMiss){
			ZM_MISS_SCATTERED_QUAL,
			make_ands_explicit(extract_actual_clauses(match->rinfos, false))};
	foreach(cell, target->exprs)
	{
		if (!IsA(lfirst(cell), Aggref))
			keys = lappend(keys, lfirst(cell));
	}
	if (aggregation->plan.keys != NIL)
		return (ZmMiss){ZM_MISS_SCATTERED_KEY, keys};
	if (aggregation->conditions != NIL)
		return (ZmMiss){ZM_MISS_SCATTERED_QUAL, aggregation->conditions};
	return (ZmMiss){ZM_NO_MISS};
}

/*
 * Sets the path's rows and costs.  ngroups is the planner's own estimate.  If the node would read
 * most of a large number of pages, returns why.
 */
ZmMiss
zm_cost_aggregation(Path *path, const ZmMatch *match,
					ZmAggregation *aggregation, const ZmSearchCost *search,
					double ngroups)
{
	double zones = search->estimate.pages / match->index->pages_per_zone;
	double summarized =
		search->estimate.whole_pages / match->index->pages_per_zone;
	int noutputs = list_length(aggregation->plan.outputs);
	Cost row_cost =
		cpu_operator_cost *
		(ROW_COST +
		 ROW_COLUMN_COST * (noutputs + list_length(aggregation->plan.keys)));
	double rolled = aggregation->rolled_share;
	double cohorts = aggregation->cohorts;
	double sealed = Min(match->info->rel->allvisfrac,
						zm_meta_read_overlap(match->index->rel).sealed_share);
	double segments = 0;
	ZmStripeStats stripes = {0};
	double read_share;
	double heap_share;
	Cost for_rows;
	QualCost residual;
	QualCost expressions;
	QualCost keys;

	summarized *= sealed;
	if (match->unmatched != NIL || IsolationIsSerializable())
		summarized = 0;
	if (aggregation->may_be_inexact || aggregation->conditions != NIL)
		summarized /= 2;

	if (aggregation->plan.keys != NIL)
		summarized *= summarized >= MIN_ZONES_TO_SAMPLE
						  ? estimate_groups(match, aggregation->plan.keys,
											search, &ngroups)
						  : 0;

	/* If rollups will answer, their segments are unchanged. */
	if (summarized >= MIN_ZONES_TO_REPORT && rolled < MOSTLY)
	{
		double unchanged = Min(sealed, share_unchanged(match, 1));

		summarized *= unchanged / sealed;
		sealed = unchanged;
	}

	read_share = 1 - summarized / zones;
	if ((rolled > 0 || read_share * zones >= MIN_ZONES_TO_REPORT) &&
		count_keys(match, aggregation->plan.keys, aggregation->key_exprs,
				   &ngroups) &&
		rolled > 0)
	{
		/* A window of time costs about a segment's pages at its edges. */
		segments = read_share * zones / match->index->zones_per_segment;
		segments = rolled * Max(segments - (match->clauses != NIL), 0);
		read_share -= segments * match->index->zones_per_segment / zones;
		ngroups =
			Min(ngroups, (segments + 1) * cohorts + read_share * search->rows);
	}
	path->rows = clamp_row_est(ngroups);

	/* A search that reads little of each segment does so from the heap. */
	aggregation->pages_read = read_share * search->estimate.pages;
	if (aggregation->suits_stripes && !IsolationIsSerializable() &&
		aggregation->pages_read >= MIN_ZONES_TO_REPORT)
		stripes = zm_meta_read_tail(match->index->rel).stripe_stats;
	if (search->estimate.pages >=
			search->estimate.seeks * (double) match->index->pages_per_zone ||
		search->share > stripes.size)
		aggregation->striped_share =
			share_striped(match, aggregation, &stripes);

	/* The changed pages are all among those that are read. */
	heap_share = Min(read_share, 1 - aggregation->striped_share);

	/* Rows go through a slot if anything has to be evaluated on them. */
	cost_qual_eval(&expressions, evaluated_on_rows(aggregation), match->root);
	if (expressions.per_tuple > 0)
		expressions.per_tuple += cpu_tuple_cost / 2;
	cost_qual_eval(&residual, match->residual, match->root);
	if (match->residual != NIL)
		residual.per_tuple += cpu_tuple_cost / 2;
	if (list_length(aggregation->plan.category_quals) +
			list_length(aggregation->plan.rows.stepwise) >=
		list_length(match->residual))
		residual.per_tuple =
			Min(residual.per_tuple, ROW_COLUMN_COST * cpu_operator_cost);
	for_rows = BATCH_TEST_SHARE * search->sifting +
			   Min(search->rows, match->info->rel->rows) *
				   (row_cost + expressions.per_tuple);
	aggregation->shared_cost =
		(heap_share + (read_share - heap_share) * STRIPE_ROW_SHARE) * for_rows +
		read_share * search->rows * residual.per_tuple;

	path->startup_cost =
		search->startup + residual.startup + aggregation->shared_cost +
		segments * (ROLLUP_COST * cpu_operator_cost + cohorts * row_cost) +
		summarized * ZONE_SUMMARY_COST * cpu_operator_cost +
		read_share * search->index +
		(heap_share + (read_share - heap_share) * stripes.size) *
			search->heap_io;

	/* The projection computes the query's keys from the node's own. */
	cost_qual_eval(&keys, aggregation->key_exprs, match->root);
	path->total_cost =
		path->startup_cost +
		path->rows *
			(cpu_tuple_cost +
			 Max(path->pathtarget->cost.per_tuple - keys.per_tuple, 0) +
			 noutputs * STATE_COST * cpu_operator_cost);
	if (heap_share <= MOSTLY || zones < MIN_ZONES_TO_REPORT)
		return (ZmMiss){ZM_NO_MISS};
	return diagnose(match, aggregation, search, path->pathtarget, sealed);
}
