/*
 * stored_keys.h
 *	  Reads a heap tuple's normalized key from the tuple as it lies.
 */
#ifndef ZM_STORED_KEYS_H
#define ZM_STORED_KEYS_H

#include "heap/raw.h"
#include "storage/index.h"

/* Where an index's key columns are in its table's tuples. */
typedef struct ZmStoredKeys
{
	const ZmIndex *index;
	bool exist; /* as zm_keys_are_stored() says */
	ZmRawAttribute attributes[INDEX_MAX_KEYS];
	NullableDatum defaults
		[INDEX_MAX_KEYS]; /* for a tuple that is older than the column */
} ZmStoredKeys;

extern bool zm_keys_are_stored(const ZmIndex *index);
extern void zm_stored_keys_init(ZmStoredKeys *keys, const ZmIndex *index,
								Relation heap);
extern bool zm_read_stored_key(const ZmStoredKeys *keys, Page page,
							   OffsetNumber offset, ZmNormKey *normkey);

#endif /* ZM_STORED_KEYS_H */
