/*
 * serializable.c
 *	  Keeps plans that were made for weaker isolation out of SERIALIZABLE.
 *
 * A serializable search by a zonemap takes predicate locks on the whole table, so
 * there the planner leaves a query to any other index that can serve it.  But the
 * plan cache knows nothing of isolation: a statement that was prepared under READ
 * COMMITTED would bring its plan along.
 *
 * So such a plan is recorded as depending on our access method's handler function,
 * which no other plan calls.  When this backend turns serializable, we tell its
 * own plan cache that the function has changed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "optimizer/planmain.h"
#include "utils/rel.h"

#include "exec/serializable.h"
#include "server/invalidation.h"

/* The handler, if some cached plan may depend on it. */
static Oid handler = InvalidOid;

/*
 * Marks the plan that is being made, so that it is dropped from the cache
 * before any serializable transaction can use it.
 */
void
zm_assume_weak_isolation(PlannerInfo *root, Relation index)
{
	Assert(!IsolationIsSerializable());
	handler = index->rd_amhandler;
	record_plan_function_dependency(root, handler);
}

/*
 * Drops the marked plans if this backend is serializable, or is by default.
 * Call this whenever the isolation level, or its default, may have changed.
 */
void
zm_notice_isolation(void)
{
	if (!OidIsValid(handler) || !(IsolationIsSerializable() ||
								  DefaultXactIsoLevel == XACT_SERIALIZABLE))
		return;
	zm_forget_plans_calling(handler);
	handler = InvalidOid;
}
