/*
 * bloom.h
 *	  What others need of Bloom filters beyond the interface of a kind.
 */
#ifndef ZM_BLOOM_H
#define ZM_BLOOM_H

#include "summary/kind.h"

extern void zm_bloom_prepare(ZmTest *test);
extern void zm_bloom_prefetch(const ZmStates *states, const ZmTest *test);
extern double zm_bloom_false_positives(const ZmField *field, const char *state);

#endif /* ZM_BLOOM_H */
