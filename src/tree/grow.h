/*
 * grow.h
 *	  Finding a zone's leaf, and growing the tree to reach it.
 */
#ifndef ZM_GROW_H
#define ZM_GROW_H

#include "tree/tree_page.h"

extern ZmAddress zm_leaf_for(ZmIndex *index, ZmZone zone, bool *created);
extern void zm_close_entries_before(const ZmIndex *index, ZmAddress address,
									int end_position);

#endif /* ZM_GROW_H */
