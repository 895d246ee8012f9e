/*
 * stepwise.h
 *	  Judges a clause that has one outcome for each bucket of a time.
 */
#ifndef ZM_STEPWISE_H
#define ZM_STEPWISE_H

#include "calendar/mapping.h"
#include "condition/fallible.h"
#include "entry/layout.h"

typedef struct ZmStepwise ZmStepwise;

extern ZmStepwise *zm_stepwise_create(const ZmMapping *mapping,
									  ZmFallible *clause);
extern ZmVerdict zm_stepwise_judge(ZmStepwise *stepwise, int64 first,
								   int64 last);
extern ZmVerdict zm_stepwise_judge_null(ZmStepwise *stepwise);

#endif /* ZM_STEPWISE_H */
