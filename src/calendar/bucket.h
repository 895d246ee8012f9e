/*
 * bucket.h
 *	  Tells whether a range of values all map to one result, with few calls.
 */
#ifndef ZM_BUCKET_H
#define ZM_BUCKET_H

#include "calendar/mapping.h"

/*
 * Remembers a stretch of values that all map to one result.  To start, zero it
 * and set its mapping.
 */
typedef struct ZmBucket
{
	const ZmMapping *mapping;
	bool known;		  /* is there a stretch yet? */
	ZmTrail first;	  /* its first value, and what that maps to */
	int64 last;		  /* its last value so far */
	int64 beyond;	  /* it is not extended to this; PG_INT64_MAX at first */
	int64 guesses[2]; /* at where "last" and "beyond" will end up */
	ZmTrail probe;	  /* the latest value that was mapped */
} ZmBucket;

extern int64 zm_bucket_of_row(ZmBucket *bucket, int64 value);
extern bool zm_bucket_of(ZmBucket *bucket, int64 first, int64 last,
						 int64 *result);
extern int64 zm_bucket_end(ZmBucket *bucket);

#endif /* ZM_BUCKET_H */
