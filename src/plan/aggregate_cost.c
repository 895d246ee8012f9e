/*
 * aggregate_cost.c
 *	  The cost of the aggregate node, and how many groups it will emit.
 *
 * The planner takes date_trunc('day', ts) to have as many values as ts.  We look
 * at some zones instead, and see how many lie in one group.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "plan/aggregates.h"
#include "predicate/grouping.h"

#define GROUPING_SAMPLES 16
#define MIN_ZONES_TO_SAMPLE 4

/* In units of cpu_operator_cost. */
#define ZONE_SUMMARY_COST 0.02 /* mostly its bits of the visibility map */
#define ROW_COST 1.0
#define ROW_OUTPUT_COST 0.4
#define ROW_KEY_COST 2.0
#define STATE_COST 10.0

static ZmGroupKey *
constant_keys(const ZmMatch *match, const List *encoded)
{
	ZmGroupKey *keys = palloc(sizeof(ZmGroupKey) * list_length(encoded));
	Node **values = palloc(sizeof(Node *) * list_length(match->arguments));
	const ZmClause *last = match->clauses ? llast(match->clauses) : NULL;

	if (!zm_reduce_arguments(match, last ? last->end_argument : 0,
							 list_length(match->arguments), values))
		return NULL;
	for (int i = 0; i < list_length(encoded); i++)
		zm_group_key_init(&keys[i], list_nth(encoded, i), match->index->columns,
						  zm_fetch_constant, values);
	return keys;
}

/* The share of zones that lie in one group, which is never quite all. */
static double
share_in_one_group(const ZmMatch *match, const List *encoded, ZmZone heap_zones)
{
	ZmGroupKey *keys =
		zm_may_probe(match) ? constant_keys(match, encoded) : NULL;
	int nsamples = (int) Min(heap_zones, GROUPING_SAMPLES);
	ZmVisit *visit;
	int count = 0;

	if (keys == NULL)
		return 0.5;

	visit = zm_visit_create(match->index, true);
	for (int i = 0; i < nsamples; i++)
	{
		NullableDatum group;
		ZmSpan span;
		ZmBlame blame;
		bool one = true;

		if (!zm_sample_zone(match->index, visit, i, nsamples, heap_zones,
							&span))
			continue;
		zm_blame_begin(&blame, match->index, span.page.block);
		for (int k = 0; one && k < list_length(encoded); k++)
			one = zm_group_of_entry(&keys[k], zm_layout(match->index, 0),
									span.entry, &group);
		zm_blame_end(&blame);
		count += one;
	}
	pfree(visit->entries);
	return count / (nsamples + 0.5);
}

/* Sets the path's rows and costs.  ngroups is the planner's own estimate. */
void
zm_cost_aggregation(Path *path, const ZmMatch *match,
					const ZmAggregation *aggregation,
					const ZmSearchCost *search, double ngroups)
{
	double zones = Max(search->estimate.zones, 1);
	double summarized = search->estimate.whole_zones;
	int noutputs = list_length(aggregation->outputs);
	Cost row_cost =
		cpu_operator_cost * (ROW_COST + ROW_OUTPUT_COST * noutputs +
							 ROW_KEY_COST * list_length(aggregation->keys));
	double read_share;
	QualCost residual;

	summarized *= Min(match->info->rel->allvisfrac,
					  zm_overlap_read(match->index).sealed_share);
	if (match->unmatched != NIL)
		summarized = 0;
	if (aggregation->may_be_inexact)
		summarized /= 2;

	path->rows = 1;
	if (aggregation->keys != NIL)
	{
		double share = summarized >= MIN_ZONES_TO_SAMPLE
						   ? share_in_one_group(match, aggregation->keys,
												(ZmZone) search->heap_zones)
						   : 0;

		summarized *= share;
		path->rows = clamp_row_est(
			share > 0 ? Min(ngroups, zones * (1 - share) + 1) : ngroups);
	}

	read_share = 1 - summarized / zones;
	cost_qual_eval(&residual, match->residual, match->root);
	if (match->residual != NIL)
		residual.per_tuple += cpu_tuple_cost / 2;

	path->startup_cost =
		search->startup + residual.startup + search->filter +
		summarized * ZONE_SUMMARY_COST * cpu_operator_cost +
		read_share * (search->index + search->heap_io +
					  search->rows * residual.per_tuple +
					  Min(search->rows, match->info->rel->rows) * row_cost);
	path->total_cost = path->startup_cost +
					   path->rows * (cpu_tuple_cost +
									 noutputs * STATE_COST * cpu_operator_cost);
}
