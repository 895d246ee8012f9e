/*
 * key_reader.h
 *	  Works out the key of a row of the table, and tests it.
 */
#ifndef ZM_KEY_READER_H
#define ZM_KEY_READER_H

#include "access/skey.h"
#include "nodes/execnodes.h"

#include "maintain/shield.h"
#include "storage/index.h"
#include "types/normkey.h"

/* The values of an index's key columns. */
typedef struct ZmRowKey
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
} ZmRowKey;

typedef struct ZmKeyReader
{
	Relation rel;
	Relation heap;
	int nkeys;
	bool evaluates;	   /* the index has a predicate, or expressions */
	bool knows_shield; /* the next member has been set */
	ZmShield *shield;  /* NULL if the user needs none */

	/* The rest is set up when first needed. */
	MemoryContext context;
	FmgrInfo *equals;
	ExprContext *scope; /* its per-query memory has the next two */
	ExprState *predicate;
	List *expressions;
} ZmKeyReader;

extern void zm_key_reader_init(ZmKeyReader *reader, Relation rel,
							   Relation heap);
extern void zm_key_reader_run(ZmKeyReader *reader, void (*work)(void *arg),
							  void *arg);
extern bool zm_key_reader_try(ZmKeyReader *reader, void (*work)(void *arg),
							  void *arg);
extern bool zm_read_key(ZmKeyReader *reader, HeapTuple tuple, ZmRowKey *key);
extern ZmNormKey zm_normalize_key(const ZmIndex *index, const ZmRowKey *key);
extern bool zm_keys_equal(ZmKeyReader *reader, const ZmRowKey *a,
						  const ZmRowKey *b);
extern bool zm_key_passes(const ZmRowKey *key, ScanKey tests, int ntests);
extern bool zm_nulls_excuse(Relation rel, const bool *nulls);

#endif /* ZM_KEY_READER_H */
