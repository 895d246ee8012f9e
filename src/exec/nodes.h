/*
 * nodes.h
 *	  The plan nodes, as the planner and the library's entry point see them.
 */
#ifndef ZM_NODES_H
#define ZM_NODES_H

#include "exec/search.h"

extern const CustomScanMethods zm_scan_methods;

#endif /* ZM_NODES_H */
