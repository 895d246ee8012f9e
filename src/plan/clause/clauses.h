/*
 * clauses.h
 *	  Matches a query's clauses to an index.
 */
#ifndef ZM_CLAUSES_H
#define ZM_CLAUSES_H

#include "plan/clause/operands.h"

extern ZmIndex *zm_plan_open(const IndexOptInfo *info);
extern void zm_plan_close(ZmIndex *index);
extern ZmMatch *zm_match_clauses(PlannerInfo *root, IndexOptInfo *info,
								 ZmIndex *index, List *rinfos);
extern List *zm_match_code(const ZmMatch *match);

#endif /* ZM_CLAUSES_H */
