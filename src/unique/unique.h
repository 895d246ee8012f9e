/*
 * unique.h
 *	  Enforcing a key: what the access method and zonemap_verify() call.
 */
#ifndef ZM_UNIQUE_H
#define ZM_UNIQUE_H

#include "access/genam.h"
#include "catalog/pg_index.h"
#include "nodes/execnodes.h"

#include "types/normkey.h"
#include "maintain/build_runs.h"

/* Is it a unique index, or that of an exclusion constraint? */
static inline bool
zm_enforces_key(const FormData_pg_index *form)
{
	return form->indisunique || form->indisexclusion;
}

/* arrival.c */
extern bool zm_unique_insert(Relation rel, Datum *values, bool *isnull,
							 ItemPointer tid, Relation heap,
							 IndexUniqueCheck check_unique, bool unchanged,
							 IndexInfo *info);
extern bool zm_has_just_passed(Relation rel, const ZmNormKey *key);

/* duplicates.c */
extern void zm_refuse_duplicates(Relation heap, Relation rel, IndexInfo *info,
								 const ZmRepeats *repeats);
extern void zm_verify_uniqueness(Relation heap, Relation rel);

#endif /* ZM_UNIQUE_H */
