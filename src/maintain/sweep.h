/*
 * sweep.h
 *	  Keeps the keys that the sealer reads, and trims the locator by them.
 */
#ifndef ZM_SWEEP_H
#define ZM_SWEEP_H

#include "locator/trim.h"

typedef struct ZmSweeper ZmSweeper;

extern ZmSweeper *zm_sweeper_create(const ZmIndex *index, Relation heap,
									bool for_vacuum);
extern bool zm_sweeper_wants_page(void *arg, BlockNumber block,
								  Size free_space);
extern void zm_sweeper_enter_leaf(ZmSweeper *sweeper, ZmAddress leaf);
extern void zm_sweeper_take_page(void *sweeper, BlockNumber block,
								 ZmPageKeys *keys);
extern bool zm_sweeper_is_full(const ZmSweeper *sweeper, Size other_memory);
extern void zm_sweep(ZmSweeper *sweeper);

#endif /* ZM_SWEEP_H */
