/*
 * condition.c
 *	  Builds conditions, simplifying as it goes.
 *
 * Tests on one key column are folded into one set of ranges.  That is not only
 * faster: a range that falls into a gap, or two ranges that together cover a
 * zone, can only be judged as a whole.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "predicate/condition.h"
#include "summary/bloom.h"

const ZmCond zm_cond_true = {.type = ZM_COND_TRUE};

ZmCond *
zm_cond_make(ZmCondType type, const ZmColumn *column)
{
	ZmCond *cond = palloc0(sizeof(ZmCond));

	cond->type = type;
	cond->test.column = column;
	return cond;
}

#define ST_SORT sort_ranges
#define ST_ELEMENT_TYPE ZmKeyRange
#define ST_COMPARE(a, b) \
	((int) zm_key_less((b)->first, (a)->first) - \
	 (int) zm_key_less((a)->first, (b)->first))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Does a range that starts at "first" overlap or continue the one before? */
static bool
adjoins(const ZmKeyRange *before, ZmKey first)
{
	return !zm_key_less(before->last, first) ||
		   (before->last.low == PG_UINT64_MAX && first.low == 0 &&
			before->last.high + 1 == first.high);
}

/* The union of the ranges, which are taken over. */
ZmCond *
zm_cond_keys(const ZmColumn *column, ZmKeyRange *ranges, int nranges)
{
	ZmCond *cond;
	int kept = 0;

	if (nranges == 0)
		return zm_cond_make(ZM_COND_FALSE, NULL);

	sort_ranges(ranges, nranges);
	for (int i = 1; i < nranges; i++)
	{
		if (!adjoins(&ranges[kept], ranges[i].first))
			ranges[++kept] = ranges[i];
		else if (zm_key_less(ranges[kept].last, ranges[i].last))
			ranges[kept].last = ranges[i].last;
	}

	cond = zm_cond_make(ZM_COND_TEST, column);
	cond->test.keys = ranges;
	cond->test.nranges = kept + 1;
	zm_bloom_prepare(&cond->test);
	return cond;
}

static ZmCond *
fold_keys(ZmCondType type, const ZmTest *a, const ZmTest *b)
{
	ZmKeyRange *ranges = MemoryContextAllocHuge(
		CurrentMemoryContext, sizeof(ZmKeyRange) * (a->nranges + b->nranges));
	int count = 0;

	if (type == ZM_COND_OR)
	{
		memcpy(ranges, a->keys, sizeof(ZmKeyRange) * a->nranges);
		memcpy(ranges + a->nranges, b->keys, sizeof(ZmKeyRange) * b->nranges);
		return zm_cond_keys(a->column, ranges, a->nranges + b->nranges);
	}

	for (int i = 0, j = 0; i < a->nranges && j < b->nranges;)
	{
		ZmKeyRange both = a->keys[i];

		if (zm_key_less(both.first, b->keys[j].first))
			both.first = b->keys[j].first;
		if (zm_key_less(b->keys[j].last, both.last))
			both.last = b->keys[j++].last;
		else
			i++;
		if (!zm_key_less(both.last, both.first))
			ranges[count++] = both;
	}
	return zm_cond_keys(a->column, ranges, count);
}

static bool
can_fold(const ZmCond *a, const ZmCond *b)
{
	return a->type == ZM_COND_TEST && b->type == ZM_COND_TEST &&
		   a->test.column == b->test.column && a->test.keys != NULL;
}

static ZmCond *
combine(ZmCondType type, ZmCond *a, ZmCond *b)
{
	ZmCondType decisive = type == ZM_COND_AND ? ZM_COND_FALSE : ZM_COND_TRUE;
	ZmCondType neutral = type == ZM_COND_AND ? ZM_COND_TRUE : ZM_COND_FALSE;
	ListCell *cell;

	if (a->type == decisive || b->type == neutral)
		return a;
	if (b->type == decisive || a->type == neutral)
		return b;
	if (can_fold(a, b))
		return fold_keys(type, &a->test, &b->test);

	if (b->type == type)
	{
		foreach(cell, b->children)
			a = combine(type, a, lfirst(cell));
		return a;
	}
	if (a->type != type)
	{
		ZmCond *parent = zm_cond_make(type, NULL);

		parent->children = list_make2(a, b);
		return parent;
	}

	foreach(cell, a->children)
	{
		ZmCond *child = lfirst(cell);

		if (can_fold(child, b))
		{
			lfirst(cell) = child = fold_keys(type, &child->test, &b->test);
			return child->type == decisive ? child : a;
		}
	}
	a->children = lappend(a->children, b);
	return a;
}

ZmCond *
zm_cond_and(ZmCond *a, ZmCond *b)
{
	return combine(ZM_COND_AND, a, b);
}

ZmCond *
zm_cond_or(ZmCond *a, ZmCond *b)
{
	return combine(ZM_COND_OR, a, b);
}

/*
 * Stands for a condition that we cannot express, but that "sure" implies and
 * that implies "possible".  "sure" may be NULL.
 */
ZmCond *
zm_cond_between(ZmCond *sure, ZmCond *possible)
{
	ZmCond *doubt = zm_cond_make(ZM_COND_MAYBE, NULL);

	return zm_cond_and(possible, sure ? zm_cond_or(sure, doubt) : doubt);
}
