/*
 * prune.h
 *	  Has the server prune a heap page that it would have left alone.
 */
#ifndef ZM_PRUNE_H
#define ZM_PRUNE_H

#include "storage/block.h"
#include "utils/relcache.h"

extern bool zm_prune_page(Relation heap, BlockNumber block);

#endif /* ZM_PRUNE_H */
