/*
 * trial.h
 *	  Tries an operator class on a sample of a table's zones.
 */
#ifndef ZM_TRIAL_H
#define ZM_TRIAL_H

#include "utils/relcache.h"

typedef struct ZmTrial
{
	double share; /* of the other zones that a lookup reads; -1 if unknown */
	int64 bytes;  /* of an index on this column alone */
} ZmTrial;

extern ZmTrial zm_try_opclass(Relation heap, AttrNumber attno, Oid opclass);

#endif /* ZM_TRIAL_H */
