/*
 * dictionary.h
 *	  Numbers the distinct values that a column has in one segment.
 */
#ifndef ZM_DICTIONARY_H
#define ZM_DICTIONARY_H

#include "lib/stringinfo.h"

#include "types/column.h"

typedef struct ZmDictionary
{
	const ZmType *type;
	int most;
	int count;	  /* of values, whose codes start at 1 */
	uint64 *ends; /* by code: where its bytes end */
	StringInfoData bytes;
	struct zmcodes_hash *table;
	const char *sought; /* the bytes that are being looked up */
	int sought_len;
} ZmDictionary;

extern ZmDictionary *zm_dictionary_create(const ZmColumn *column, int most);
extern bool zm_dictionary_encode(ZmDictionary *dictionary, const Datum *values,
								 const bool *nulls, int count, uint16 *codes);
extern uint16 *zm_dictionary_sort(ZmDictionary *dictionary);

#endif /* ZM_DICTIONARY_H */
