/*
 * page.h
 *	  Reading, checking and allocating the index's pages, of whatever type.
 */
#ifndef ZM_PAGE_H
#define ZM_PAGE_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "storage/format.h"

/* While this is in force, errors that report damage name the page. */
typedef struct ZmBlame
{
	Relation rel;
	BlockNumber block;
	ErrorContextCallback context;
} ZmBlame;

/* Where the pages that were last read lie among the buffers.  Zero it to start. */
typedef struct ZmBufferLine
{
	int64 offset; /* of the last one's buffer from its block */
	bool holds;	  /* the one before had the same */
} ZmBufferLine;

extern void zm_corrupt(Relation rel, BlockNumber block,
					   const char *detail) pg_attribute_cold;
extern void zm_blame_begin(ZmBlame *blame, Relation rel, BlockNumber block);
extern void zm_blame_end(ZmBlame *blame);
extern void zm_page_init(Page page, ZmPageType type, Size used);
extern void zm_tree_page_init(Page page, ZmPageOpaque opaque);
extern Buffer zm_new_page(Relation rel, ForkNumber fork);
extern BlockNumber zm_clamp_to_length(Relation rel, BlockNumber end);
extern bool zm_has_block(Relation rel, BlockNumber block);
extern Buffer zm_read_in_line(Relation rel, BlockNumber block,
							  ZmBufferLine *line);
extern Buffer zm_read_next_page(Relation rel, BlockNumber block,
								ZmPageType type, bool exclusive,
								ZmBufferLine *line);

/* The same for a page on its own. */
static inline Buffer
zm_read_page(Relation rel, BlockNumber block, ZmPageType type, bool exclusive)
{
	return zm_read_next_page(rel, block, type, exclusive, NULL);
}

#endif /* ZM_PAGE_H */
