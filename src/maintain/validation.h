/*
 * validation.h
 *	  Spares a concurrent build from inserting again the rows that it has read.
 */
#ifndef ZM_VALIDATION_H
#define ZM_VALIDATION_H

#include "storage/itemptr.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

typedef struct ZmValidation ZmValidation;

extern void zm_note_concurrent_build(Relation rel, Snapshot snapshot);
extern ZmValidation *zm_validation_begin(Relation rel);
extern bool zm_build_has_read(ZmValidation *validation, Relation heap,
							  ItemPointer root);

#endif /* ZM_VALIDATION_H */
