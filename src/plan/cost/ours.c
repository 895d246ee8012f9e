/*
 * ours.c
 *	  Tells our indexes and paths from others.
 */
#include "postgres.h"

#include "plan/cost/ours.h"

amcostestimate_function zm_our_estimator;

/* The paths just under a bitmap scan, or under an AND or an OR of bitmaps.  NIL for any other. */
List *
zm_bitmap_inputs(const Path *path)
{
	if (IsA(path, BitmapHeapPath))
		return list_make1(((const BitmapHeapPath *) path)->bitmapqual);
	if (IsA(path, BitmapAndPath))
		return ((const BitmapAndPath *) path)->bitmapquals;
	return IsA(path, BitmapOrPath) ? ((const BitmapOrPath *) path)->bitmapquals
								   : NIL;
}

/* Is this scan one of our nodes, or core's with a zonemap among its indexes? */
bool
zm_uses_zonemap(const Path *path)
{
	ListCell *cell;

	foreach(cell, zm_bitmap_inputs(path))
	{
		if (zm_uses_zonemap(lfirst(cell)))
			return true;
	}
	return IsA(path, IndexPath)
			   ? zm_is_our_index(((const IndexPath *) path)->indexinfo)
			   : zm_is_our_path(path);
}
