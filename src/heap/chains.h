/*
 * chains.h
 *	  HOT chains, by whose roots the locator names rows.
 */
#ifndef ZM_CHAINS_H
#define ZM_CHAINS_H

#include "storage/bufpage.h"
#include "storage/itemptr.h"
#include "utils/relcache.h"

extern int zm_chain_tuples(Page page, OffsetNumber root, OffsetNumber *offsets);
extern bool zm_is_root(Page page, OffsetNumber offset);
extern OffsetNumber zm_root_of(Relation heap, ItemPointer tid);

#endif /* ZM_CHAINS_H */
