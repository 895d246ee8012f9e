/*
 * sieve.h
 *	  The sieve: tests a heap page's tuples before their visibility.
 */
#ifndef ZM_SIEVE_H
#define ZM_SIEVE_H

#include "storage/bufpage.h"

#include "condition/condition.h"

typedef struct ZmSieve ZmSieve;

extern ZmSieve *zm_sieve_create(const ZmCond *cond, TupleDesc desc);
extern bool zm_sieve_is_whole(const ZmSieve *sieve);
extern int zm_sieve_page(const ZmSieve *sieve, Page page, OffsetNumber *offsets,
						 int count, bool *exact);

#endif /* ZM_SIEVE_H */
