/*
 * deform.h
 *	  Takes attributes out of a page's tuples, a column at a time.
 */
#ifndef ZM_DEFORM_H
#define ZM_DEFORM_H

#include "heap/raw.h"

/* Some tuples of a pinned page, and how far into them we have come. */
typedef struct ZmTuples
{
	Page page;
	int count;
	int natts;		/* that they all have */
	bool has_nulls; /* some tuple has */
	int reached; /* the attribute that each is at, or -1 if that is not set */
	uint16
		headers[MaxHeapTuplesPerPage]; /* these three are offsets in the page */
	uint16 starts[MaxHeapTuplesPerPage];
	uint16 at[MaxHeapTuplesPerPage];
} ZmTuples;

extern void zm_tuples_init(ZmTuples *tuples, Page page,
						   const OffsetNumber *offsets, int count);
extern bool zm_tuples_gather(ZmTuples *tuples, const ZmRawAttribute *attribute,
							 Datum *values, bool *nulls);

#endif /* ZM_DEFORM_H */
