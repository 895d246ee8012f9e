/*
 * invalidation.c
 *	  Has the server drop what it has cached, though no catalog has changed.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/sinval.h"
#include "storage/standby.h"
#include "utils/inval.h"
#include "utils/plancache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "server/invalidation.h"

/*
 * Has all backends and standbys drop what they have cached of a relation, and its plans.
 * An invalid OID stands for all.
 * This is for changes that stay even if the transaction is long or rolls back.
 */
void
zm_invalidate_now(Relation rel, Oid relid)
{
	SharedInvalidationMessage message = {.rc = {.id = SHAREDINVALRELCACHE_ID,
												.dbId = MyDatabaseId,
												.relId = relid}};

	SendSharedInvalidMessages(&message, 1);
	if (RelationNeedsWAL(rel) && XLogStandbyInfoActive())
		LogStandbyInvalidations(1, &message, false);
}

/*
 * A session keeps folded copies of domains' constraints, and of PL/pgSQL's casts to domains.
 * This has it load them again when they are next needed.
 */
void
zm_forget_inlined_code(void)
{
	CallSyscacheCallbacks(CONSTROID, 0);
	ResetPlanCache();
}
