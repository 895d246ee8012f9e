/*
 * damage.c
 *	  The error for stored bytes that cannot be right.
 *
 * Code at this level sees only bytes.  Whoever read them from a page has set an
 * error context that names the index and the block.
 */
#include "postgres.h"

#include "types/damage.h"

/* Raises that error, with a sentence on what is wrong as its detail. */
void
zm_summary_damaged(const char *what)
{
	ereport(ERROR,
			(errcode(ERRCODE_INDEX_CORRUPTED),
			 errmsg("zonemap index contains a damaged summary"),
			 errdetail_internal("%s", what), errhint("Please REINDEX it.")));
}
