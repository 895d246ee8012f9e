/*
 * versions.h
 *	  Whose collated bounds a server that runs some collation version can use.
 *
 * A new version of a collation library may sort strings differently, so stored
 * bounds name the version that they are valid under.  ZmVersions says which
 * version this process has, and for which characters each other version in the
 * index is known to sort the same way.
 */
#ifndef ZM_VERSIONS_H
#define ZM_VERSIONS_H

#include "collation/digest.h"

/* Of one collation in one index. */
#define ZM_MAX_VERSIONS 10

/* Ids start at 1, and an index never gives one out twice. */
typedef uint32 ZmVersionId;

#define ZM_NO_VERSION ((ZmVersionId) 0)

typedef struct ZmVersions
{
	const ZmCollation *collation; /* as it runs in this process */
	ZmVersionId running;		  /* ZM_NO_VERSION if it is not registered */
	int nothers;
	struct
	{
		ZmVersionId id;
		uint32 sets; /* the digested sets that it sorts as we do */
	} others[ZM_MAX_VERSIONS];
} ZmVersions;

/* How an entry's collated bounds stand with the running version. */
typedef enum ZmBoundsStatus
{
	ZM_BOUNDS_UNNEEDED, /* the entry has no values */
	ZM_BOUNDS_CURRENT,
	ZM_BOUNDS_REUSED,
	ZM_BOUNDS_UNUSABLE,
} ZmBoundsStatus;

#endif /* ZM_VERSIONS_H */
