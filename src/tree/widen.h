/*
 * widen.h
 *	  Carrying changes up the tree.
 */
#ifndef ZM_WIDEN_H
#define ZM_WIDEN_H

#include "tree/tree_page.h"

/* What a new row did to the entry of its zone. */
typedef enum ZmWidening
{
	ZM_WIDENED_LITTLE, /* it was covered already, or is at the table's end */
	ZM_WIDENED_OLD_ZONE,
	ZM_STARTED_ZONE,
} ZmWidening;

extern ZmWidening zm_widen(const ZmIndex *index, ZmAddress leaf, ZmZone zone,
						   const ZmNewRows *row);
extern void zm_close_page(const ZmIndex *index, ZmAddress address);
extern void zm_recompute_parent(const ZmIndex *index, ZmAddress address);

#endif /* ZM_WIDEN_H */
