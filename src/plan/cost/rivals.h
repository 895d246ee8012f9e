/*
 * rivals.h
 *	  When a zonemap leaves a query to another way of reading the table.
 */
#ifndef ZM_RIVALS_H
#define ZM_RIVALS_H

#include "plan/clause/clauses.h"

/* What reading the table by some path comes to in the whole query. */
typedef struct ZmUse
{
	const Path *path; /* NULL if there is none to speak of */
	Cost cost;
	Cost
		time; /* the cost, less that of waiting for pages which are likely to be cached */
	double rows;
} ZmUse;

extern bool zm_rival_starts_with(const ZmMatch *match, int column);
extern bool zm_needs_one_match(const PlannerInfo *root, const RelOptInfo *rel);
extern void zm_note_waiting(PlannerInfo *root, Path *path, Cost waiting);
extern ZmUse zm_use_of(PlannerInfo *root, const Path *path);
extern ZmUse zm_find_rival(PlannerInfo *root, const RelOptInfo *rel);
extern bool zm_is_quick(ZmUse rival);
extern bool zm_leaves_table_alone(PlannerInfo *root, const RelOptInfo *rel);
extern void zm_yield(PlannerInfo *root, Path *path, Path *shared, ZmUse rival);

#endif /* ZM_RIVALS_H */
