/*
 * search.h
 *	  What the plan nodes share: the index, the condition and the counters.
 */
#ifndef ZM_SEARCH_H
#define ZM_SEARCH_H

#include "nodes/execnodes.h"
#include "nodes/extensible.h"

#include "exec/arguments.h"
#include "heap/reader.h"

/* The leading members of a node's custom_private ... */
typedef enum ZmPrivateItem
{
	ZM_PRIVATE_INDEX,	/* a list of the index's OID */
	ZM_PRIVATE_PROGRAM, /* see predicate/program.h */
	ZM_PRIVATE_RISKS,	/* a ZmRisk for each of its arguments */
	ZM_PRIVATE_NODE,	/* whatever else the node needs */
} ZmPrivateItem;

/* ... and of its custom_exprs. */
typedef enum ZmExprsItem
{
	ZM_EXPRS_ARGUMENTS, /* of the program */
	ZM_EXPRS_CLAUSES,	/* of a scan, those that the program was made from */
	ZM_EXPRS_ALL_QUALS, /* of a scan, its filter if an argument fails */
	ZM_EXPRS_SORT_KEYS, /* of an ordered scan */
} ZmExprsItem;

typedef struct ZmCounters
{
	uint64 read;
	uint64 skipped;
	uint64 summarized;
	uint64 unbounded; /* read, and without usable collated bounds */
} ZmCounters;

typedef struct ZmSearch
{
	CustomScanState *node;
	Relation heap;
	Relation rel;
	ZmIndex *index;
	ZmNodeArguments arguments;
	ZmProgram *program;
	ExprContext *context; /* holds the condition until the next rescan */
	const ZmCond *cond;	  /* NULL until it is evaluated */
	ZmZone heap_zones;	  /* only for the counters */
	ZmZone position;	  /* zones before this are counted */
	ZmCounters counters;
} ZmSearch;

extern void zm_search_begin(ZmSearch *search, CustomScanState *node,
							int eflags);
extern bool zm_search_evaluate(ZmSearch *search);
extern void zm_search_rescan(ZmSearch *search);
extern void zm_search_start(ZmSearch *search, ZmReader *reader);
extern void zm_search_count_read(ZmSearch *search, const ZmSpan *zone);
extern void zm_search_count_summarized(ZmSearch *search, const ZmSpan *span,
									   int count);
extern void zm_search_count_unordered(ZmSearch *search, const ZmSpan *zone);
extern bool zm_search_lacks_bounds(const ZmSearch *search, const ZmSpan *zone);
extern Oid zm_search_index_oid(const ZmSearch *search);
extern void zm_search_count_rest(ZmSearch *search);
extern void zm_search_end(ZmSearch *search);
extern CustomScanState *zm_node_create(Size size,
									   const CustomExecMethods *methods);

#endif /* ZM_SEARCH_H */
