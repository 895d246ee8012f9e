/*
 * scrolling.h
 *	  Keeps a cursor that is declared without SCROLL able to fetch backwards.
 */
#ifndef ZM_SCROLLING_H
#define ZM_SCROLLING_H

#include "nodes/pathnodes.h"

#define ZM_OPTIONS_UNKNOWN (-1)

extern int zm_cursor_options;

extern bool zm_scan_must_scroll(const PlannerInfo *root);
extern void zm_keep_cursor_scrolling(PlannerInfo *root, RelOptInfo *final_rel);

#endif /* ZM_SCROLLING_H */
