/*
 * ours.h
 *	  Tells our indexes and paths from others.
 */
#ifndef ZM_OURS_H
#define ZM_OURS_H

#include "access/amapi.h"
#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

/* What a path that zm_make_path() made has in custom_private.  A node's own members follow. */
#define ZM_PATH_PRIVATE(path) (((const CustomPath *) (path))->custom_private)
#define ZM_PATH_INDEX(path) linitial_oid(linitial(ZM_PATH_PRIVATE(path)))
#define ZM_PATH_KEY_LISTS(path) lsecond(ZM_PATH_PRIVATE(path))
#define ZM_PATH_TIME(path) lthird(ZM_PATH_PRIVATE(path))

/* The access methods' cost function.  It is set when the library is loaded. */
extern amcostestimate_function zm_our_estimator;

/* Is it a zonemap?  Every query asks this of every index, so it looks nothing up. */
static inline bool
zm_is_our_index(const IndexOptInfo *info)
{
	return (void (*)(void)) info->amcostestimate ==
		   (void (*)(void)) zm_our_estimator;
}

/* Is this one of our nodes?  Other extensions make custom paths too. */
static inline bool
zm_is_our_path(const Path *path)
{
	static const char prefix[] = "Zonemap ";

	return IsA(path, CustomPath) &&
		   strncmp(((const CustomPath *) path)->methods->CustomName, prefix,
				   strlen(prefix)) == 0;
}

extern List *zm_bitmap_inputs(const Path *path);
extern bool zm_uses_zonemap(const Path *path);

#endif /* ZM_OURS_H */
