/*
 * cursor.h
 *	  Walks the entries that a condition does not rule out.
 */
#ifndef ZM_CURSOR_H
#define ZM_CURSOR_H

#include "condition/condition.h"
#include "tree/tree_page.h"

/* An entry as a visit to its page found it. */
typedef struct ZmHit
{
	ZmAddress page;
	int position;
	ZmVerdict verdict; /* never ZM_NONE */
	ZmParts parts;	   /* of a zone, those that can have matches; never none */
	BlockNumber child;

	/* A copy, if asked for.  It lasts until the next visit to its level. */
	const char *entry;
} ZmHit;

/* The entries of one page that a condition does not rule out. */
typedef struct ZmVisit
{
	ZmAddress page;
	int count;
	int next;
	struct ZmPackedHit
	{
		uint16 position;
		ZmVerdict verdict;
		ZmParts parts;
		BlockNumber child;
	} * matches;
	char *entries; /* a copy of them all, or NULL */
	int renewed;   /* for zm_renew_seals(): the position after its last copy */
} ZmVisit;

/* A depth-first walk of the tree. */
typedef struct ZmCursor
{
	ZmIndex *index;
	const ZmCond *cond;
	bool copy_entries;
	MemoryContext context;
	int depth; /* of the current visit: 0 at the root, -1 at the end */
	ZmVisit *visits[ZM_MAX_LEVELS];
} ZmCursor;

/* Returns the first zone under the entry. */
static inline ZmZone
zm_hit_first(const ZmIndex *index, const ZmHit *hit)
{
	return zm_position_zone(index, hit->page, hit->position);
}

/* Returns the zone after the last one under the entry. */
static inline ZmZone
zm_hit_end(const ZmIndex *index, const ZmHit *hit)
{
	return zm_position_zone(index, hit->page, hit->position + 1);
}

/* Passes over the next "count" matches, which must be on the current page. */
static inline void
zm_cursor_skip(ZmCursor *cursor, int count)
{
	Assert(cursor->depth >= 0 && count >= 0);
	cursor->visits[cursor->depth]->next += count;
}

extern ZmVisit *zm_visit_create(const ZmIndex *index, bool copy_entries);
extern void zm_visit(ZmVisit *visit, ZmIndex *index, const ZmCond *cond,
					 const ZmHit *parent);
extern ZmHit zm_visit_hit(const ZmVisit *visit, const ZmIndex *index, int i);

extern void zm_cursor_init(ZmCursor *cursor, ZmIndex *index, bool copy_entries);
extern void zm_cursor_reset(ZmCursor *cursor, const ZmCond *cond);
extern void zm_cursor_start(ZmCursor *cursor, const ZmCond *cond);
extern bool zm_cursor_next(ZmCursor *cursor, ZmHit *hit);
extern void zm_cursor_descend(ZmCursor *cursor, const ZmHit *hit);
extern bool zm_cursor_next_zone(ZmCursor *cursor, ZmHit *hit);

#endif /* ZM_CURSOR_H */
