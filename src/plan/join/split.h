/*
 * split.h
 *	  Splits a grouping into what one table computes below the joins, and what follows above them.
 */
#ifndef ZM_SPLIT_H
#define ZM_SPLIT_H

#include "nodes/pathnodes.h"

typedef struct ZmSplit
{
	PlannerInfo *root;
	RelOptInfo *rel;
	bool is_nullable; /* an outer join can make up rows of the table */

	/* Below the joins.  Each value is carried up as a Var or as a PlaceHolderVar of it. */
	List *keys;
	List *states;
	List *unnumbered; /* the Aggrefs of the states, with the query's numbers */
	int ntransitions;
	Node *
		fallible; /* one of those that must not be computed for a row that does not join, or NULL */

	List *
		above; /* the grouping's keys and states, from those and the other tables' columns */
	bool has_failed;
} ZmSplit;

extern bool zm_reads_other_tables(PlannerInfo *root, const RelOptInfo *rel,
								  Node *expr);
extern bool zm_passes_null(Node *expr);
extern Node *zm_choose(Node *condition, Node *state, Node *otherwise);
extern Node *zm_is_not_null(Node *expr);
extern bool zm_is_choice(const Aggref *aggref);
extern bool zm_split_grouping(ZmSplit *split, List *exprs);

#endif /* ZM_SPLIT_H */
