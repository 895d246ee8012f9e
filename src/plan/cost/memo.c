/*
 * memo.c
 *	  Notes that last as long as the planner's memory does.
 *
 * Core asks the same question many times in a row, and has no place for an extension to keep the answer.
 */
#include "postgres.h"

#include "plan/cost/memo.h"

static void
forget(void *arg)
{
	ZmMemo *memo = arg;

	if (*memo->latest == memo)
		*memo->latest = NULL;
}

/* Returns a zeroed struct, which *latest points to until it is replaced or the current memory context is reset. */
void *
zm_new_memo(ZmMemo **latest, Size size)
{
	ZmMemo *memo = palloc0(size);

	*memo = (ZmMemo){{forget, memo}, latest};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &memo->callback);
	return *latest = memo;
}
