/*
 * narrowing.h
 *	  What a join adds to the search of one of its tables.
 */
#ifndef ZM_NARROWING_H
#define ZM_NARROWING_H

#include "plan/clause/match.h"

/* All zeroes for a search by the table's own clauses. */
typedef struct ZmNarrowing
{
	List
		*key_lists; /* ZmKeyLists, in terms of the table that the query names */
	RelOptInfo *outer; /* the search is made for each row of this, or NULL */
	bool is_required;  /* rather than only a way to read less */
} ZmNarrowing;

extern Node *zm_for_member(PlannerInfo *root, const RelOptInfo *rel,
						   Node *expr);
extern ZmMatch *zm_match_narrowed(PlannerInfo *root, IndexOptInfo *info,
								  ZmIndex *index, const ZmNarrowing *narrowing);
extern void zm_charge_for_keys(Path *path, const ZmNarrowing *narrowing);
extern List *zm_plan_key_lists(PlannerInfo *root, const RelOptInfo *rel,
							   const List *key_lists);

#endif /* ZM_NARROWING_H */
