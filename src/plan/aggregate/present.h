/*
 * present.h
 *	  Has a path's columns pass for other expressions with the same values.
 */
#ifndef ZM_PRESENT_H
#define ZM_PRESENT_H

#include "nodes/pathnodes.h"

extern Path *zm_present_as(RelOptInfo *rel, PathTarget *target, Path *child);

#endif /* ZM_PRESENT_H */
