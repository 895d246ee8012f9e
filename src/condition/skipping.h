/*
 * skipping.h
 *	  The keys that a condition wants, where it tests a later key column and not all before it.
 */
#ifndef ZM_SKIPPING_H
#define ZM_SKIPPING_H

#include "condition/spans.h"
#include "types/normkey_shape.h"

typedef struct ZmSkipping
{
	const ZmColumn *columns;
	ZmKeySpans outer; /* by the leading columns, or one span of all keys */
	ZmKeySpans later; /* of what follows a group's prefix */
	int ngrouped;	  /* the columns in that prefix */
	ZmShape shapes[FLEXIBLE_ARRAY_MEMBER];
} ZmSkipping;

extern ZmSkipping *zm_cond_skipping(const ZmCond *cond, const ZmColumn *columns,
									int nkeys, const ZmKeySpans *outer);
extern bool zm_skip_to_wanted(const ZmSkipping *skipping, ZmNormKey *key);
extern bool zm_wants_any(const ZmSkipping *skipping, const uint8 *first,
						 int first_len, const uint8 *last, int last_len);

#endif /* ZM_SKIPPING_H */
