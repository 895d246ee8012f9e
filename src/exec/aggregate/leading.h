/*
 * leading.h
 *	  Finds only the first few groups in the order of a time.
 */
#ifndef ZM_LEADING_H
#define ZM_LEADING_H

#include "exec/aggregate/accumulate.h"
#include "exec/node_search.h"

typedef struct ZmLeading ZmLeading;

extern ZmLeading *zm_leading_create(ZmNodeSearch *search,
									const ZmAggregatePlan *plan);
extern const ZmCond *zm_leading_start(ZmLeading *leading, const ZmCond *cond);
extern void zm_leading_note(ZmLeading *leading, const ZmGroup *group);
extern const ZmCond *zm_leading_next(ZmLeading *leading);

#endif /* ZM_LEADING_H */
