/*
 * times.h
 *	  Recognizes the expressions of a time that summaries can follow.
 */
#ifndef ZM_TIMES_H
#define ZM_TIMES_H

#include "calendar/line.h"
#include "plan/clause/operands.h"

/* An expression that has one value for each stretch of a time. */
typedef struct ZmTimeBucket
{
	Node *time;		 /* an indexed column, or a mapping of one */
	bool has_period; /* if not, the expression is that mapping itself */
	ZmPeriod period;
} ZmTimeBucket;

extern const ZmColumn *zm_match_mapping(ZmMatch *match, Node *expr,
										List **steps);
extern const ZmColumn *zm_match_time(ZmMatch *match, Node *expr, List **steps);
extern Node *zm_match_line(ZmMatch *match, Node *expr, ZmLine *line);
extern bool zm_match_bucket(ZmMatch *match, Node *expr, ZmTimeBucket *bucket);
extern const ZmColumn *
zm_bucket_steps(ZmMatch *match, const ZmTimeBucket *bucket, List **steps);
extern bool zm_bucket_is_coarse(const ZmTimeBucket *bucket);
extern Node *zm_match_stepwise(ZmMatch *match, Node *clause,
							   ZmTimeBucket *bucket);
extern void zm_add_struct_argument(ZmMatch *match, const void *data, Size size);

#endif /* ZM_TIMES_H */
