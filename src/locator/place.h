/*
 * place.h
 *	  Puts a new row's key in the locator.
 */
#ifndef ZM_PLACE_H
#define ZM_PLACE_H

#include "storage/itemptr.h"

#include "access/xlogdefs.h"

#include "locator/find.h"

/* The pages of the other rows that have a new row's key.  It is kept from one row to the next. */
typedef struct ZmKeyPages
{
	ZmBlocks blocks; /* zeroed for each row */

	/* While this leaf has this LSN, one run ends with this key, and no other reaches it. */
	BlockNumber leaf; /* 0 if none is known, as at first */
	XLogRecPtr lsn;
	ZmNormKey greatest;
} ZmKeyPages;

extern uint32 zm_locator_insert(ZmIndex *index, Relation heap,
								const ZmNormKey *key, ItemPointer tid,
								ZmKeyPages *others);

#endif /* ZM_PLACE_H */
