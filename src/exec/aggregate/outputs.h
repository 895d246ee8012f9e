/*
 * outputs.h
 *	  The query's aggregates, each as the terms that its input splits into.
 */
#ifndef ZM_OUTPUTS_H
#define ZM_OUTPUTS_H

#include "exec/aggregate/grouper.h"

typedef struct ZmOutput ZmOutput;

extern ZmOutput *zm_output_create(const ZmOutputPlan *plan, ZmGrouper *grouper);
extern int zm_output_terms(const ZmOutput *output);
extern NullableDatum zm_output_state(const ZmOutput *output, int term,
									 const ZmGroup *group,
									 ExprContext *context);
extern float8 zm_output_roughly(const ZmOutput *output, const ZmGroup *group);

#endif /* ZM_OUTPUTS_H */
