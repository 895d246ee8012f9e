/*
 * bound_pair.h
 *	  A lower and an upper bound as an entry stores them.
 */
#ifndef ZM_BOUND_PAIR_H
#define ZM_BOUND_PAIR_H

#include "entry/kind.h"

extern int zm_pair_width(const ZmColumn *column, int bound_bytes);
extern bool zm_pair_is_empty(const char *pair);
extern ZmBound zm_pair_get(const ZmColumn *column, const char *pair,
						   ZmSide side);
extern bool zm_bound_extend(const ZmColumn *column, ZmBound *bound,
							const ZmBound *other, ZmSide side);
extern void zm_pair_extend(const ZmColumn *column, char *pair, ZmSide side,
						   const ZmBound *bound);
extern void zm_pair_merge(const ZmColumn *column, char *pair, const char *other,
						  uint8 extra_flags);
extern bool zm_pairs_ascend(const ZmColumn *column, const char *a,
							const char *b);
extern bool zm_pair_lies_beyond(const char *pair, const ZmTest *test,
								ZmSide side);
extern ZmVerdict zm_pair_judge(const char *pair, const ZmTest *test,
							   bool *below);
extern void zm_pair_print(const ZmColumn *column, const char *pair,
						  StringInfo json);

#endif /* ZM_BOUND_PAIR_H */
