/*
 * key_locks.h
 *	  Predicate locks on the locator's keys, for serializable transactions.
 */
#ifndef ZM_KEY_LOCKS_H
#define ZM_KEY_LOCKS_H

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "condition/spans.h"
#include "locator/locator_page.h"

/* Is the index open for a search that must lock what it reads?  A key check need not. */
static inline bool
zm_takes_key_locks(const ZmIndex *index)
{
	return IsolationIsSerializable() && index->snapshot != NULL &&
		   IsMVCCSnapshot(index->snapshot);
}

extern bool zm_locks_at_once(const ZmKeySpan *span);
extern void zm_lock_keys(const ZmLocatorPage *leaf, const ZmKeySpan *span);
extern void zm_check_key_locks(const ZmIndex *index, BlockNumber leaf,
							   const ZmNormKey *key);

#endif /* ZM_KEY_LOCKS_H */
