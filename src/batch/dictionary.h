/*
 * dictionary.h
 *	  Numbers the distinct values of a column, in the order in which they come.
 */
#ifndef ZM_DICTIONARY_H
#define ZM_DICTIONARY_H

#include "batch/vector.h"

#define ZM_NO_CODE (-1)

typedef struct ZmDictionary
{
	ZmCodebook codebook;
	Size bytes; /* of the values' copies */
	Size
		longest; /* payload; SIZE_MAX if some value is compressed or out of line */

	ZmValueType type;
	bool
		is_frozen; /* the caller may set this; a new value then gets ZM_NO_CODE */

	/* The rest is private. */
	MemoryContext context;
	int room;
	struct zmcodes_hash *table;
	uint64 translated_id; /* of the other codebook that was last met */
	int ntranslations;
	int32 *translations; /* by its codes */
} ZmDictionary;

/* Has a dictionary that serves one batch after another grown so much that it should be cleared? */
static inline bool
zm_dictionary_is_large(const ZmDictionary *dictionary)
{
	return dictionary->codebook.count > 8192 ||
		   dictionary->bytes > (Size) 256 * 1024;
}

extern ZmDictionary *zm_dictionary_create(ZmValueType type);
extern void zm_dictionary_clear(ZmDictionary *dictionary);
extern void zm_dictionary_encode(ZmDictionary *dictionary,
								 const ZmVector *vector, int count,
								 int64 *codes);
extern void zm_dictionary_encode_masked(ZmDictionary *dictionary,
										const ZmVector *vector,
										const bool *mask, int count,
										int64 *codes);

#endif /* ZM_DICTIONARY_H */
