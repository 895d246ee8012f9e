/*
 * update.h
 *	  Carrying changes up the tree.
 */
#ifndef ZM_UPDATE_H
#define ZM_UPDATE_H

#include "tree/page.h"

extern void zm_widen(const ZmIndex *index, ZmAddress leaf, ZmZone zone,
					 const ZmBatch *row);
extern void zm_close_page(const ZmIndex *index, ZmAddress address);
extern void zm_recompute_parent(const ZmIndex *index, ZmAddress address);

#endif /* ZM_UPDATE_H */
