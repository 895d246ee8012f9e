/*
 * refresh.c
 *	  zonemap_refresh(index): narrows and seals, as VACUUM does.
 *
 * Unlike VACUUM, it can read TOASTed values, and it lets an error in an index
 * expression reach the caller.
 */
#include "postgres.h"

#include "storage/bufmgr.h"

#include "api/access.h"
#include "maintain/maintain.h"

PG_FUNCTION_INFO_V1(zonemap_refresh);

/* Seals what it can, and returns the number of zones that were recomputed. */
Datum
zonemap_refresh(PG_FUNCTION_ARGS)
{
	List *members = zm_access_members(PG_GETARG_OID(0), ZM_TO_MAINTAIN);
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	int64 zones = 0;

	for (int i = 0; i < list_length(members); i++)
	{
		ZmAccess access =
			zm_access_member(list_nth_oid(members, i), ZM_TO_MAINTAIN);

		zones += zm_seal(access.index, access.heap, ZM_SEALER_REFRESH, strategy,
						 NULL);
		zm_access_close(&access);
	}
	FreeAccessStrategy(strategy);
	PG_RETURN_INT64(zones);
}
