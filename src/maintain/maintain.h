/*
 * maintain.h
 *	  Building the index and keeping it up to date.
 */
#ifndef ZM_MAINTAIN_H
#define ZM_MAINTAIN_H

#include "access/genam.h"
#include "nodes/execnodes.h"

#include "locator/place.h"
#include "maintain/builder.h"
#include "maintain/build_runs.h"

#define ZM_DEFAULT_PAGES_PER_LOOKUP 4

/* What CREATE INDEX asked for. */
typedef struct ZmBuildOptions
{
	int pages_per_zone;
	bool locator; /* if the first column can be a key */
	int pages_per_lookup;
	bool rollups;
	int pages_per_rollup; /* 0 to leave it to us */
	bool
		stripes; /* if the index is not partial, and its segments are short enough */
	bool asks_for_stripes; /* in so many words */
} ZmBuildOptions;

/* create.c */
extern bool zm_can_roll_up(const ZmColumn *columns, int ncolumns);
extern bool zm_gets_stripes(Relation rel, ZmBuildOptions wanted);
extern void zm_index_create(Relation rel, ForkNumber fork,
							ZmBuildOptions options, double rows_per_page);

/* build.c */

/* Is shown the pages on which a build has met keys that may be there twice. */
typedef void (*ZmBuildCheck)(Relation heap, Relation rel, IndexInfo *info,
							 const ZmRepeats *repeats);

extern void zm_check_table_am(Relation heap);
extern void zm_prepare_build(Relation heap, Relation rel, IndexInfo *info);
extern double zm_estimate_rows_per_page(Relation heap);
extern IndexBuildResult *zm_build(Relation heap, Relation rel, IndexInfo *info,
								  ZmBuildOptions options, ZmBuildCheck check);
extern void zm_build_empty(Relation rel, ZmBuildOptions options);

/* insert.c */
typedef struct ZmInserter ZmInserter;

/* A new row's key, and the pages of the rows that had it in the locator before. */
typedef struct ZmPlaced
{
	ZmNormKey key;
	ZmKeyPages others;
} ZmPlaced;

extern ZmInserter *zm_inserter_create(Relation rel, const IndexInfo *info);
extern bool zm_inserter_has_row(ZmInserter *inserter, Relation heap,
								ItemPointer tid);
extern ZmIndex *zm_inserter_index(const ZmInserter *inserter);
extern void zm_insert_row(ZmInserter *inserter, Relation heap,
						  const Datum *values, const bool *isnull,
						  ItemPointer tid, ZmPlaced *placed);
extern bool zm_insert(Relation rel, Datum *values, bool *isnull,
					  ItemPointer tid, Relation heap,
					  IndexUniqueCheck check_unique, bool unchanged,
					  IndexInfo *info);

/* seal.c */
extern void zm_remeasure(ZmIndex *index, Relation heap);
extern int64 zm_seal(ZmIndex *index, Relation heap, ZmSealer who,
					 BufferAccessStrategy strategy, ZmGuard *guard);

/* vacuum.c */
extern IndexBulkDeleteResult *zm_bulk_delete(IndexVacuumInfo *info,
											 IndexBulkDeleteResult *stats,
											 IndexBulkDeleteCallback callback,
											 void *callback_state);
extern IndexBulkDeleteResult *zm_vacuum_cleanup(IndexVacuumInfo *info,
												IndexBulkDeleteResult *stats);

#endif /* ZM_MAINTAIN_H */
