/*
 * migration.h
 *	  The steps that take a table from B-trees to zonemaps, and back.
 *
 * Both functions see to the indexes that were created on this very table, with their parts on its
 * partitions.  An index that is a part of its parent's is passed over.
 */
#ifndef ZM_MIGRATION_H
#define ZM_MIGRATION_H

#include "migration/script.h"
#include "migration/workload.h"

/* to_zonemaps.c */
extern void zm_migrate_to_zonemaps(ZmScript *script, Relation table,
								   List *members, const ZmWorkload *workload);

/* to_btrees.c */
extern void zm_migrate_to_btrees(ZmScript *script, Relation table);

#endif /* ZM_MIGRATION_H */
