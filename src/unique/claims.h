/*
 * claims.h
 *	  Finds the rows of a heap page that have a key, and how firmly each has it.
 */
#ifndef ZM_CLAIMS_H
#define ZM_CLAIMS_H

#include "heap/raw.h"
#include "locator/find.h"
#include "maintain/key_reader.h"

typedef enum ZmStanding
{
	ZM_HELD,	 /* by a committed row or one of ours, or in an MVCC snapshot */
	ZM_ARRIVING, /* another transaction is inserting the row */
	ZM_LEAVING,	 /* another transaction is deleting or replacing it */
} ZmStanding;

/* A row version that has the key. */
typedef struct ZmClaim
{
	ZmStanding standing;
	ItemPointerData tid;
	ItemPointerData root; /* of its HOT chain */
	TransactionId xid;	  /* of the other transaction */
	uint32 token;		  /* if its insertion is speculative, or else 0 */
	bool is_unread; /* its key could not be worked out, and may be another */
} ZmClaim;

#define ZM_MAX_BARREN 64

/* What is looked for.  It is kept from one search to the next. */
typedef struct ZmProbe
{
	ZmIndex *index;
	ZmKeyReader reader;
	ZmRawAttribute *attributes; /* of the key columns, once they are needed */

	/* Set for each search: a whole key, or else a scan's tests. */
	const ZmRowKey *key;
	ScanKey tests;
	int ntests;
	Snapshot snapshot;		 /* NULL for a dirty one */
	ItemPointerData own_row; /* the root of a chain to pass over, or invalid */

	/* What the pages read since zm_probe_start() have shown. */

	/* Our own transaction seems to have deleted a row with it. */
	bool gave_up_key;

	/* The sum of a hash of each TID that others' updates seem to have moved a row with it from. */
	uint64 replaced;
	int nbarren;
	BlockNumber barren[ZM_MAX_BARREN]; /* these have no row with it */
	uint64 unpruned; /* a bit for each of those that still stores a dead one */
} ZmProbe;

extern void zm_probe_init(ZmProbe *probe, ZmIndex *index, Relation heap);
extern void zm_probe_start(ZmProbe *probe);
extern List *zm_claims_on_page(ZmProbe *probe, ZmNamed named, Buffer *pin);
extern void zm_probe_trim(ZmProbe *probe, const ZmNormKey *key);

#endif /* ZM_CLAIMS_H */
