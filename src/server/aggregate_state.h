/*
 * aggregate_state.h
 *	  Makes the transition states of the server's own sum(), avg() and variance().
 */
#ifndef ZM_AGGREGATE_STATE_H
#define ZM_AGGREGATE_STATE_H

#include "nodes/execnodes.h"

typedef struct ZmStateMaker ZmStateMaker;

extern Node *zm_aggregate_caller(const Aggref *aggref, ExprContext *holder,
								 ExprContext *scratch);
extern ZmStateMaker *zm_state_maker_create(Oid aggregate);
extern Datum zm_internal_state(ZmStateMaker *maker, int64 count, Datum sum);
extern Datum zm_bigint_state(ZmStateMaker *maker, int64 count, int128 sum);
extern Datum zm_variance_state(ZmStateMaker *of_numerics, int64 count,
							   Datum sum, Datum squares, bool is_short);
extern Datum zm_combine_states(ZmStateMaker *maker, Datum serialized,
							   Datum other);
extern Datum zm_array_state(Oid state_type, int64 count, Datum sum);

#endif /* ZM_AGGREGATE_STATE_H */
