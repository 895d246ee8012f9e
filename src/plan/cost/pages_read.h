/*
 * pages_read.h
 *	  Estimates what the search for a match will read.
 */
#ifndef ZM_PAGES_READ_H
#define ZM_PAGES_READ_H

#include "plan/clause/match.h"
#include "search/estimate.h"

/* The values that a match's arguments are expected to have. */
typedef struct ZmConstants
{
	ZmArguments arguments;
	Node *values
		[FLEXIBLE_ARRAY_MEMBER]; /* each a Const, or a clause with a placeholder */
} ZmConstants;

extern ZmEstimate zm_estimate_match(const ZmMatch *match);
extern bool zm_expects_to_skip(const ZmMatch *match);
extern ZmEstimate zm_estimate_by_zones(const ZmMatch *match);
extern ZmConstants *zm_constants_create(const ZmMatch *match);
extern bool zm_reduce_arguments(const ZmMatch *match, int first, int end,
								ZmConstants *constants);

#endif /* ZM_PAGES_READ_H */
