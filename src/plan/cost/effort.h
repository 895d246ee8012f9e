/*
 * effort.h
 *	  What it costs to build a search's condition, and to test a row against it.
 */
#ifndef ZM_EFFORT_H
#define ZM_EFFORT_H

#include "plan/clause/match.h"

extern QualCost zm_condition_cost(const ZmMatch *match);

#endif /* ZM_EFFORT_H */
