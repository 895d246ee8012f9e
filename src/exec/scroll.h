/*
 * scroll.h
 *	  Lets a cursor go back over the rows that a scan has returned.
 */
#ifndef ZM_SCROLL_H
#define ZM_SCROLL_H

#include "executor/executor.h"

typedef struct ZmScroll ZmScroll;

extern ZmScroll *zm_scroll_create(ScanState *node, ExecScanAccessMtd find_next);
extern TupleTableSlot *zm_scroll_step(ZmScroll *scroll);
extern void zm_scroll_rewind(ZmScroll *scroll);
extern void zm_scroll_clear(ZmScroll *scroll);

#endif /* ZM_SCROLL_H */
