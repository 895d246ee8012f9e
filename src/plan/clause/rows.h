/*
 * rows.h
 *	  What can be evaluated on batches of rows, and on a stripe's copies of their values.
 */
#ifndef ZM_CLAUSE_ROWS_H
#define ZM_CLAUSE_ROWS_H

#include "exec/plans.h"
#include "plan/clause/match.h"

extern bool zm_asks_about_storage(Node *expr);
extern bool zm_follows_values(Node *expr);
extern bool zm_needs_tuple(Node *expr);
extern bool zm_suits_batches(Node *expr);
extern Node *zm_find_unindexed(const ZmMatch *match, Node *expr,
							   uint32 *columns);
extern uint32 zm_tested_columns(const ZmMatch *match);
extern void zm_note_stepwise(ZmMatch *match, Node *expr, ZmRowsPlan *rows);
extern List *zm_stored_quals(const ZmMatch *match, ZmRisk most_risk);
extern void zm_plan_rows(ZmMatch *match, List *stored_quals, ZmRowsPlan *rows);
extern int zm_constant_limit(const Query *query);
extern int zm_rows_kept(const PlannerInfo *root);

#endif /* ZM_CLAUSE_ROWS_H */
