/*
 * buffer.h
 *	  Finding pages in the buffer cache, with few misses in the processor's.
 */
#ifndef ZM_BUFFER_H
#define ZM_BUFFER_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

extern BlockNumber zm_clamp_to_length(Relation rel, BlockNumber end);
extern Buffer zm_pin_page(Relation rel, BlockNumber block);
extern Buffer zm_pin_leaf(Relation rel, BlockNumber block);
extern void zm_expect_page(Relation rel, BlockNumber block);
extern const char *zm_expect_leaf(Relation rel, BlockNumber block);

#endif /* ZM_BUFFER_H */
