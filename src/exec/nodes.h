/*
 * nodes.h
 *	  The plan nodes, as the planner and the library's entry point see them.
 *
 * plans.h has what the planner tells each of them.
 */
#ifndef ZM_NODES_H
#define ZM_NODES_H

#include "nodes/extensible.h"

extern const CustomScanMethods zm_scan_methods;
extern const CustomScanMethods zm_ordered_methods;
extern const CustomScanMethods zm_skip_methods;
extern const CustomScanMethods zm_aggregate_methods;
extern const CustomScanMethods zm_regroup_methods;

#endif /* ZM_NODES_H */
