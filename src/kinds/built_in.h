/*
 * built_in.h
 *	  The ids and the names of zonemap's own kinds, for this directory alone.
 */
#ifndef ZM_BUILT_IN_H
#define ZM_BUILT_IN_H

#include "entry/kind.h"

/* Stored in the metapage.  An id's bytes never change meaning. */
typedef enum ZmKindId
{
	ZM_KIND_ROWS = 1,
	ZM_KIND_NULLS = 2,
	ZM_KIND_KEY_BOUNDS = 3,
	ZM_KIND_VALUE_BOUNDS = 4,
	ZM_KIND_COLLATED_BOUNDS = 5,
	ZM_KIND_CHARACTERS = 6,
	ZM_KIND_SUMS = 7,
	ZM_KIND_INTERVALS = 8,
	ZM_KIND_UUID_VERSIONS = 9,
	ZM_KIND_BLOOM = 10,
	ZM_KIND_RANGES = 11,
	ZM_KIND_NETWORKS = 12,
	ZM_KIND_BOXES = 13,
} ZmKindId;

extern const ZmKind zm_rows_kind;
extern const ZmKind zm_nulls_kind;
extern const ZmKind zm_key_bounds_kind;
extern const ZmKind zm_value_bounds_kind;
extern const ZmKind zm_collated_bounds_kind;
extern const ZmKind zm_characters_kind;
extern const ZmKind zm_sums_kind;
extern const ZmKind zm_intervals_kind;
extern const ZmKind zm_bloom_kind;
extern const ZmKind zm_uuid_versions_kind;

/* kinds.c */
extern List *zm_candidate_kinds(const ZmColumn *column);

#endif /* ZM_BUILT_IN_H */
