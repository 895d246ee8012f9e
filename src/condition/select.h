/*
 * select.h
 *	  Tests a batch of rows against a condition.
 */
#ifndef ZM_SELECT_H
#define ZM_SELECT_H

#include "condition/condition.h"

/* What has been learned about codes.  Zero it, and set a context that lasts as long as the conditions. */
typedef struct ZmSelector
{
	MemoryContext context;
	List *memos;
} ZmSelector;

extern void zm_cond_select(ZmSelector *selector, const ZmCond *cond,
						   ZmBatch *batch, bool *mask);

#endif /* ZM_SELECT_H */
