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
	ZmAccess access = zm_access_open(PG_GETARG_OID(0), ZM_TO_MAINTAIN);
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	int64 zones =
		zm_seal(access.index, access.heap, ZM_SEALER_REFRESH, strategy, NULL);

	FreeAccessStrategy(strategy);
	zm_access_close(&access);
	PG_RETURN_INT64(zones);
}
