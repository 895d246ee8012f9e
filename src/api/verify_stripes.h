/*
 * verify_stripes.h
 *	  Checks an index's stripes against its table, for zonemap_verify().
 */
#ifndef ZM_VERIFY_STRIPES_H
#define ZM_VERIFY_STRIPES_H

#include "storage/index.h"

extern void zm_verify_stripes(ZmIndex *index, Relation heap, Snapshot snapshot);

#endif /* ZM_VERIFY_STRIPES_H */
