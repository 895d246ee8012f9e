/*
 * verify_rollups.h
 *	  Checks an index's rollups against its table, for zonemap_verify().
 */
#ifndef ZM_VERIFY_ROLLUPS_H
#define ZM_VERIFY_ROLLUPS_H

#include "storage/index.h"

extern void zm_verify_rollups(ZmIndex *index, Relation heap, Snapshot snapshot);

#endif /* ZM_VERIFY_ROLLUPS_H */
