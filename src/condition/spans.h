/*
 * spans.h
 *	  The ranges of the locator's keys in which a condition's rows lie.
 */
#ifndef ZM_SPANS_H
#define ZM_SPANS_H

#include "condition/condition.h"
#include "types/normkey.h"

/* The keys from those that start with "first" to those that start with "last". */
typedef struct ZmKeySpan
{
	ZmNormKey first;
	ZmNormKey last;
} ZmKeySpan;

/* Sorted and disjoint. */
typedef struct ZmKeySpans
{
	int count;
	ZmKeySpan *items;
	bool points;	/* each is one value of some leading columns */
	uint32 columns; /* those that they were made from */
} ZmKeySpans;

extern bool zm_cond_spans(const ZmCond *cond, const ZmColumn *columns,
						  int nkeys, ZmKeySpans *spans);
extern bool zm_cond_points(const ZmCond *cond, const ZmColumn *columns,
						   int nkeys, ZmKeySpans *spans);
extern ZmKeySpans zm_spans_intersect(const ZmKeySpans *a, const ZmKeySpans *b);
extern void zm_spans_pass(ZmKeySpans *spans, const ZmNormKey *prefix,
						  bool backward);
extern void zm_spans_behind(ZmKeySpans *whole, const ZmNormKey *prefix,
							const ZmKeySpans *later, const ZmColumn *column);
extern int zm_cond_count_spans(const ZmCond *cond, const ZmColumn *column);
extern uint32 zm_cond_columns(const ZmCond *cond);

#endif /* ZM_SPANS_H */
