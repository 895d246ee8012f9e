/*
 * builder.h
 *	  Makes each segment's rollup and stripe from the pages that the summarizer reads.
 */
#ifndef ZM_BUILDER_H
#define ZM_BUILDER_H

#include "batch/vector.h"
#include "maintain/guard.h"

typedef enum ZmSealer
{
	ZM_SEALER_BUILD,
	ZM_SEALER_VACUUM,
	ZM_SEALER_REFRESH,
} ZmSealer;

typedef struct ZmBuilder ZmBuilder;

extern bool zm_zone_could_improve(const ZmIndex *index, const char *entry,
								  ZmSealer who);

/* For the sealer and the build. */
extern ZmBuilder *zm_builder_create(ZmIndex *index, Relation heap, ZmSealer who,
									ZmGuard *guard);
extern bool zm_builder_enter(ZmBuilder *builder, ZmZone zone);
extern void zm_builder_prepare(ZmBuilder *builder);
extern void zm_builder_leave(ZmBuilder *builder);
extern void zm_builder_flag_rolled(ZmBuilder *builder);
extern void zm_builder_end(ZmBuilder *builder);

/* For the summarizer. */
extern bool zm_builder_wants_page(ZmBuilder *builder, BlockNumber block,
								  Buffer *map);
extern bool zm_builder_has_page(ZmBuilder *builder, BlockNumber block,
								bool with_all_values);
extern int zm_builder_stored_rows(ZmBuilder *builder, BlockNumber block,
								  Buffer *map, ZmVector *vectors);
extern void zm_builder_start_page(ZmBuilder *builder, BlockNumber block,
								  bool all_visible);
extern void zm_builder_add(ZmBuilder *builder, const ZmVector *vectors,
						   int count, uint32 lacking);
extern void zm_builder_end_page(ZmBuilder *builder);
extern void zm_builder_miss_pages(ZmBuilder *builder);

#endif /* ZM_BUILDER_H */
