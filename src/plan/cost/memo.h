/*
 * memo.h
 *	  Notes that last as long as the planner's memory does.
 */
#ifndef ZM_MEMO_H
#define ZM_MEMO_H

/* The first member of a struct that zm_new_memo() makes. */
typedef struct ZmMemo
{
	MemoryContextCallback callback;
	struct ZmMemo **latest;
} ZmMemo;

extern void *zm_new_memo(ZmMemo **latest, Size size);

#endif /* ZM_MEMO_H */
