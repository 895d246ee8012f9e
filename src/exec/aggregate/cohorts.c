/*
 * cohorts.c
 *	  Sorts the cohorts of a rollup into groups, and adds them up there.
 *
 * A rollup answers if each cohort is wholly out, or wholly in and in one group, for every filter
 * too.  We first find that out for them all, and only then add any up, so a rollup is taken whole
 * or not at all.
 *
 * A condition on categories is evaluated by the executor, once for each combination of values,
 * on a row that has only those.  It sees a combination only if some cohort that has it meets the
 * condition, and filters see it only if the other quals pass.  So nothing is evaluated
 * here that a sequential scan would not evaluate.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "exec/aggregate/cohorts.h"

/* Each mapped key remembers the results of so many time slots: about six weeks of hours. */
#define KNOWN_SLOTS 1024

typedef struct KnownSlot
{
	int64 start;
	int64 length; /* 0 if this is unused */
	int64 sure;	  /* so many of its first values have this result */
	NullableDatum result;
} KnownSlot;

/* What a combination of values means to the query. */
typedef struct Combination
{
	bool is_known;
	bool passes;
	bool spans_groups; /* some key goes by bounds */
	uint64 filters; /* a bit for each that is tested by constants, and passes */
	NullableDatum *keys; /* those that go by bounds are its latest cohort's */
	ZmGroup *group;		 /* of that cohort, or NULL */
} Combination;

struct ZmCohortTaker
{
	ZmGrouper *grouper;
	ZmCohortPlan plan;
	void (*ready_keys)(void *arg);
	void *arg;
	MemoryContext memory; /* that lasts as long as the node */

	/* These are made when they are first needed. */
	ExprContext *context; /* whose row holds the constants */
	ExprState *quals;
	ExprState **filters;
	KnownSlot **known_slots; /* for each key */

	/* Of the rollup at hand. */
	const ZmRollup *rollup;
	ZmBatch batch;
	bool tests_quals;
	uint64 constant_filters; /* a bit for each that is tested by constants */
	Combination *combinations;
	ZmGroup **groups; /* by cohort; NULL if it is out */
	uint64 *passed;	  /* by cohort, a bit for each filter */
	ZmVerdict **
		filter_verdicts; /* by filter and cohort, unless it is tested by constants */
};

/* Makes a taker for the grouper.  "ready_keys" is called before its keys are needed. */
ZmCohortTaker *
zm_cohort_taker_create(ZmGrouper *grouper, ZmCohortPlan plan,
					   void (*ready_keys)(void *arg), void *arg)
{
	ZmCohortTaker *taker = palloc(sizeof(ZmCohortTaker));

	*taker =
		(ZmCohortTaker){grouper, plan, ready_keys, arg, CurrentMemoryContext};
	taker->known_slots = palloc0(sizeof(KnownSlot *) * grouper->groups.nkeys);
	return taker;
}

/* Call this as each search starts, since the keys' arguments may have changed. */
void
zm_cohort_taker_start(ZmCohortTaker *taker)
{
	for (int i = 0; i < taker->grouper->groups.nkeys; i++)
	{
		if (taker->known_slots[i] != NULL)
			pfree(taker->known_slots[i]);
		taker->known_slots[i] = NULL;
	}
}

static void
compile_expressions(ZmCohortTaker *taker)
{
	MemoryContext old = MemoryContextSwitchTo(taker->memory);
	const ZmGrouper *grouper = taker->grouper;
	PlanState *node = grouper->node;
	TupleTableSlot *slot = ExecInitExtraTupleSlot(
		node->state, grouper->scan->batches.slot->tts_tupleDescriptor,
		&TTSOpsVirtual);

	taker->context = CreateExprContext(node->state);
	taker->context->ecxt_scantuple = ExecStoreAllNullTuple(slot);
	if (taker->plan.quals != NIL)
		taker->quals =
			zm_compile_for_slot(node, slot, (Node *) taker->plan.quals);

	taker->filters = palloc0(sizeof(ExprState *) * grouper->nfilters);
	for (int i = 0; i < grouper->nfilters; i++)
	{
		if (grouper->filters[i].is_of_categories)
			taker->filters[i] = zm_compile_for_slot(
				node, slot, (Node *) grouper->filters[i].expr);
	}
	MemoryContextSwitchTo(old);
}

/* Is a cohort's group told by its bounds, rather than by its constants? */
static inline bool
goes_by_bounds(const ZmCohortTaker *taker, const ZmGroupKey *key)
{
	return key->mapped ||
		   !(taker->plan.key_categories >> key->column->number & 1);
}

/* Puts a combination's values of these columns in the row, and in "constants". */
static void
load_constants(ZmCohortTaker *taker, int number, uint32 columns,
			   NullableDatum *constants)
{
	TupleTableSlot *slot = taker->context->ecxt_scantuple;

	for (; columns != 0; columns &= columns - 1)
	{
		int c = pg_rightmost_one_pos32(columns);
		AttrNumber attno = taker->grouper->index->columns[c].heap_attno;

		constants[c] = zm_rollup_constant(taker->rollup, c, number);
		if (attno == InvalidAttrNumber)
			continue;
		slot->tts_values[attno - 1] = constants[c].value;
		slot->tts_isnull[attno - 1] = constants[c].isnull;
	}
}

static void
learn_combination(ZmCohortTaker *taker, int number)
{
	const ZmGrouper *grouper = taker->grouper;
	Combination *combination = &taker->combinations[number];
	uint32 columns = taker->plan.key_categories;
	NullableDatum constants[INDEX_MAX_KEYS];

	for (int i = 0; i < grouper->nfilters; i++)
		columns |= taker->constant_filters >> i & 1
					   ? grouper->filters[i].categories
					   : 0;
	if (taker->tests_quals)
		columns |= taker->plan.qual_categories;
	load_constants(taker, number, columns, constants);

	combination->is_known = true;
	combination->passes =
		!taker->tests_quals || ExecQual(taker->quals, taker->context);
	if (!combination->passes)
		return;

	taker->ready_keys(taker->arg);
	combination->keys = palloc0(sizeof(NullableDatum) * grouper->groups.nkeys);
	for (int i = 0; i < grouper->groups.nkeys; i++)
	{
		const ZmGroupKey *key = &grouper->groups.keys[i];

		if (goes_by_bounds(taker, key))
			combination->spans_groups = true;
		else
			combination->keys[i] = constants[key->column->number];
	}
	for (int i = 0; i < grouper->nfilters; i++)
	{
		NullableDatum passes = {.isnull = true};

		if (taker->constant_filters >> i & 1)
			passes.value =
				ExecEvalExpr(taker->filters[i], taker->context, &passes.isnull);
		combination->filters |=
			(uint64) (!passes.isnull && DatumGetBool(passes.value)) << i;
	}
}

/*
 * What a mapped key makes of the time slot that has this value.  Strays bring each segment the
 * same hours again, and working that out anew would be most of the query's time.
 */
static const KnownSlot *
know_slot(ZmCohortTaker *taker, int number, int64 time)
{
	ZmGroupKey *key = &taker->grouper->groups.keys[number];
	int64 length =
		zm_slot_length(key->column, Min(taker->rollup->unit, ZM_BY_DAY));
	int64 slot = zm_slot_of(time, length);
	KnownSlot *known;

	if (taker->known_slots[number] == NULL)
		taker->known_slots[number] = MemoryContextAllocZero(
			taker->memory, sizeof(KnownSlot) * KNOWN_SLOTS);
	known = &taker->known_slots[number][(uint64) slot % KNOWN_SLOTS];
	if (known->start != slot * length || known->length != length)
	{
		int64 start = slot * length;

		*known = (KnownSlot){start, length, length};
		if (zm_group_of_times(key, start, start + length - 1, &known->result))
			return known;
		known->sure = zm_slot_sure_length(length);
		if (!zm_group_of_times(key, start, start + known->sure - 1,
							   &known->result))
			known->sure = 0;
	}
	return known;
}

/* Gives the result of a key that goes by bounds for all of a cohort's rows, if they have just one. */
static bool
map_cohort(ZmCohortTaker *taker, int number, int cohort, const KnownSlot **last,
		   NullableDatum *result)
{
	ZmGroupKey *key = &taker->grouper->groups.keys[number];
	const ZmRollupColumn *column = &taker->rollup->columns[key->column->number];
	uint64 least = zm_packed_at(&column->least, cohort);
	int64 first = zm_key_to_int(least);
	int64 end = zm_key_to_int(least + zm_packed_at(&column->spread, cohort));
	const KnownSlot *known = *last;

	/* What follows are shortcuts for the many cohorts that have times and no NULLs. */
	if ((key->mapped && key->bucket.mapping == NULL) ||
		zm_packed_at(&column->nulls, cohort) > 0)
		return zm_group_of_summary(key, &taker->batch, cohort, result);
	if (key->mapped && zm_is_datetime_type(key->column->input_type) &&
		(known == NULL ||
		 (uint64) first - (uint64) known->start >= (uint64) known->length))
		known = *last = zm_time_is_ordinary(key->column->input_type, first)
							? know_slot(taker, number, first)
							: NULL;
	if (known != NULL &&
		(uint64) end - (uint64) known->start < (uint64) known->sure)
	{
		*result = known->result;
		return true;
	}
	if (first != end)
		return key->mapped && zm_group_of_times(key, first, end, result);

	/* The rows are in and have this very value, so it is mapped as theirs would be, even infinity. */
	*result = zm_group_of_key(key, least);
	return true;
}

/* The group of a cohort that is in, or NULL if its rows may be in several. */
static ZmGroup *
find_group(ZmCohortTaker *taker, int cohort, Combination *combination,
		   const KnownSlot **last_slots)
{
	ZmGroups *groups = &taker->grouper->groups;

	for (int i = 0; i < groups->nkeys; i++)
	{
		NullableDatum result;

		if (!goes_by_bounds(taker, &groups->keys[i]))
			continue;
		if (!map_cohort(taker, i, cohort, &last_slots[i], &result))
			return NULL;
		if (combination->group != NULL &&
			!zm_group_is(&groups->keys[i], result, combination->keys[i]))
			combination->group = NULL;
		combination->keys[i] = result;
	}
	if (combination->group == NULL)
		combination->group = zm_groups_find(groups, combination->keys);
	return combination->group;
}

static void
judge_filters(ZmCohortTaker *taker)
{
	const ZmGrouper *grouper = taker->grouper;
	const ZmRollup *rollup = taker->rollup;

	taker->constant_filters = 0;
	taker->filter_verdicts = palloc(sizeof(ZmVerdict *) * grouper->nfilters);
	for (int i = 0; i < grouper->nfilters; i++)
	{
		const ZmFilterClause *filter = &grouper->filters[i];

		if (filter->is_of_categories &&
			(filter->categories & ~rollup->split) == 0)
		{
			taker->constant_filters |= UINT64CONST(1) << i;
			continue;
		}
		taker->filter_verdicts[i] = palloc(rollup->ncohorts);
		memset(taker->filter_verdicts[i], ZM_SOME, rollup->ncohorts);
		zm_filter_judge(filter, &taker->batch, taker->filter_verdicts[i]);
	}
}

/*
 * Finds the group of each cohort that is in, or returns false.  A group that this makes has rows
 * in the segment, so it does no harm if they then come from the heap.
 */
static bool
place_cohorts(ZmCohortTaker *taker, const ZmVerdict *verdicts)
{
	const ZmRollup *rollup = taker->rollup;
	const KnownSlot **last_slots =
		palloc0(sizeof(KnownSlot *) * taker->grouper->groups.nkeys);
	uint64 judged_filters = 0;

	for (int f = 0; f < taker->grouper->nfilters; f++)
		judged_filters |= (UINT64CONST(1) << f) & ~taker->constant_filters;

	taker->combinations = palloc0(sizeof(Combination) * rollup->ncombinations);
	taker->groups = palloc0(sizeof(ZmGroup *) * rollup->ncohorts);
	taker->passed = palloc(sizeof(uint64) * rollup->ncohorts);
	for (int i = 0; i < rollup->ncohorts; i++)
	{
		Combination *combination;
		int number;

		if (verdicts[i] == ZM_NONE)
			continue;
		number = zm_cohort_combination(rollup, i);
		combination = &taker->combinations[number];
		if (unlikely(!combination->is_known))
			learn_combination(taker, number);
		if (!combination->passes)
			continue;

		taker->passed[i] = combination->filters;
		for (uint64 left = judged_filters; left != 0; left &= left - 1)
		{
			int f = pg_rightmost_one_pos64(left);

			if (taker->filter_verdicts[f][i] == ZM_SOME)
				return false;
			taker->passed[i] |=
				(uint64) (taker->filter_verdicts[f][i] == ZM_ALL) << f;
		}
		taker->groups[i] =
			combination->spans_groups || combination->group == NULL
				? find_group(taker, i, combination, last_slots)
				: combination->group;
		if (taker->groups[i] == NULL)
			return false;
	}
	return true;
}

/*
 * Adds up all of a rollup's rows that meet the search's condition and the other quals, or adds
 * none and returns false.  It allocates in the current memory context.
 */
bool
zm_take_cohorts(ZmCohortTaker *taker, const ZmRollup *rollup,
				const ZmCond *cond)
{
	const ZmCohortPlan *plan = &taker->plan;
	bool knows_quals = (plan->qual_categories & ~rollup->split) == 0;
	const ZmGrouper *grouper = taker->grouper;
	ZmBatch batch = zm_rollup_batch(rollup);
	ZmVerdict *verdicts;

	if ((plan->key_categories & ~rollup->split) != 0 ||
		!(knows_quals || plan->all_matched))
		return false;
	verdicts = palloc(rollup->ncohorts);
	memset(verdicts, ZM_SOME, rollup->ncohorts);
	taker->rollup = rollup;
	taker->batch = batch;
	batch.is_rechecked = knows_quals && plan->has_all_quals;
	zm_cond_judge(cond, &batch, verdicts);
	if (memchr(verdicts, ZM_SOME, rollup->ncohorts) != NULL ||
		zm_grouper_count_answering(grouper, batch) < batch.count)
		return false;

	if (taker->context == NULL)
		compile_expressions(taker);
	ResetExprContext(taker->context);
	taker->tests_quals = knows_quals && plan->quals != NIL;
	judge_filters(taker);
	if (!place_cohorts(taker, verdicts))
		return false;

	zm_accumulate(grouper->inputs, grouper->groups.ninputs, &batch,
				  &(ZmPlacement){0, batch.count, .groups = taker->groups,
								 .passed = taker->passed},
				  grouper->groups.context);
	return true;
}
