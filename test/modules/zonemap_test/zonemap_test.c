/*
 * zonemap_test.c
 *	  What the TAP tests cannot do from SQL.  The install script describes it.
 */
#include "postgres.h"

#include <sys/resource.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "storage/meta.h"

PG_MODULE_MAGIC;

/* As docs/format.md has them. */
#define NFIELDS_OFFSET 38
#define FIELDS_OFFSET 308
#define NULL_COUNT_KIND 2

PG_FUNCTION_INFO_V1(lookalike_handler);
PG_FUNCTION_INFO_V1(limit_file_size);
PG_FUNCTION_INFO_V1(field_offsets);
PG_FUNCTION_INFO_V1(page_level);
PG_FUNCTION_INFO_V1(counted_cmp);
PG_FUNCTION_INFO_V1(take_comparisons);

static int64 comparisons = 0;
static int64 cancel_at = 0;

Datum
lookalike_handler(PG_FUNCTION_ARGS)
{
	static TableAmRoutine routine;

	routine = *GetHeapamTableAmRoutine();
	PG_RETURN_POINTER(&routine);
}

/* The server ignores SIGXFSZ, so a write beyond the limit just fails. */
Datum
limit_file_size(PG_FUNCTION_ARGS)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) != 0)
		elog(ERROR, "could not get the file size limit: %m");
	limit.rlim_cur =
		PG_ARGISNULL(0) ? limit.rlim_max : (rlim_t) PG_GETARG_INT64(0);
	if (setrlimit(RLIMIT_FSIZE, &limit) != 0)
		elog(ERROR, "could not set the file size limit: %m");
	PG_RETURN_VOID();
}

static Page
copy_page(Oid index, BlockNumber block)
{
	Relation rel = index_open(index, AccessShareLock);
	Buffer buffer = ReadBuffer(rel, block);
	Page page = palloc(BLCKSZ);

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	memcpy(page, BufferGetPage(buffer), BLCKSZ);
	UnlockReleaseBuffer(buffer);
	index_close(rel, AccessShareLock);
	return page;
}

Datum
field_offsets(PG_FUNCTION_ARGS)
{
	Page page = copy_page(PG_GETARG_OID(0), 0);
	int nfields = *(const uint16 *) ((char *) page + NFIELDS_OFFSET);
	const ZmStoredField *fields =
		(const ZmStoredField *) ((char *) page + FIELDS_OFFSET);
	int column = PG_GETARG_INT32(1);

	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	for (int i = 0; i < nfields; i++)
	{
		const ZmStoredField *field = &fields[i];
		Datum values[] = {
			Int32GetDatum((const char *) &field->kind - (const char *) page),
			Int32GetDatum(ZM_CONTENTS_OFFSET + field->offset[0]),
			Int32GetDatum(ZM_CONTENTS_OFFSET + field->offset[1]),
		};
		bool nulls[lengthof(values)] = {0};

		if (field->column == column && field->kind != NULL_COUNT_KIND)
			return HeapTupleGetDatum(heap_form_tuple(desc, values, nulls));
	}
	elog(ERROR, "column %d has no such field", column);
}

Datum
page_level(PG_FUNCTION_ARGS)
{
	const ZmPageOpaque *opaque =
		zm_page_opaque(copy_page(PG_GETARG_OID(0), PG_GETARG_INT32(1)));

	if (opaque->type != ZM_PAGE_TREE)
		PG_RETURN_NULL();
	PG_RETURN_INT32(opaque->level);
}

Datum
counted_cmp(PG_FUNCTION_ARGS)
{
	int32 a = PG_GETARG_INT32(0);
	int32 b = PG_GETARG_INT32(1);

	if (++comparisons == cancel_at)
		QueryCancelPending = InterruptPending = true;
	PG_RETURN_INT32((a > b) - (a < b));
}

Datum
take_comparisons(PG_FUNCTION_ARGS)
{
	int64 count = comparisons;

	comparisons = 0;
	cancel_at = PG_GETARG_INT64(0);
	PG_RETURN_INT64(count);
}
