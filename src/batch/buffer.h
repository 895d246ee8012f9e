/*
 * buffer.h
 *	  Collects a column's values from many pages into one vector.
 */
#ifndef ZM_BUFFER_H
#define ZM_BUFFER_H

#include "batch/dictionary.h"

typedef struct ZmColumnBuffer
{
	ZmValueType type;
	ZmForm form;
	int scale; /* of decimals, or -1 while there are only NULLs */
	int count;
	int room;
	int64 *words;
	bool *nulls; /* set only if has_nulls */
	bool has_nulls;
	ZmDictionary *dictionary; /* NULL until it is needed */
	MemoryContext context;
} ZmColumnBuffer;

extern void zm_buffer_init(ZmColumnBuffer *buffer, ZmValueType type);
extern void zm_buffer_empty(ZmColumnBuffer *buffer);
extern void zm_buffer_append(ZmColumnBuffer *buffer, const ZmVector *vector,
							 int count);
extern ZmVector zm_buffer_vector(const ZmColumnBuffer *buffer);

#endif /* ZM_BUFFER_H */
