/*
 * refresh.c
 *	  zonemap_refresh(index): narrows and seals, as VACUUM does.
 */
#include "postgres.h"

#include "storage/bufmgr.h"

#include "api/access.h"
#include "maintain/maintain.h"

PG_FUNCTION_INFO_V1(zonemap_refresh);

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
