/*
 * node_search.h
 *	  What the plan nodes share: the index, the condition, and reading its pages.
 */
#ifndef ZM_NODE_SEARCH_H
#define ZM_NODE_SEARCH_H

#include "nodes/execnodes.h"
#include "nodes/extensible.h"

#include "exec/arguments.h"
#include "heap/reader.h"
#include "search/source.h"

/* The leading members of a node's custom_private ... */
typedef enum ZmPrivateItem
{
	ZM_PRIVATE_INDEX,	/* a list of the index's OID */
	ZM_PRIVATE_PROGRAM, /* see condition/program.h */
	ZM_PRIVATE_RISKS,	/* a ZmRisk for each of its arguments */
	ZM_PRIVATE_NODE,	/* whatever else the node needs */
} ZmPrivateItem;

/* ... and of its custom_exprs. */
typedef enum ZmExprsItem
{
	ZM_EXPRS_ARGUMENTS,	   /* of the program */
	ZM_EXPRS_CLAUSES,	   /* of a scan, those that the program was made from */
	ZM_EXPRS_ALL_QUALS,	   /* of a scan, its qual if an argument fails */
	ZM_EXPRS_SORT_KEYS,	   /* of an ordered scan */
	ZM_EXPRS_LOCATOR_KEYS, /* of an ordered scan that goes by the locator */
} ZmExprsItem;

typedef struct ZmNodeSearch
{
	CustomScanState *node;
	Relation heap;
	Relation rel;
	ZmIndex *index;
	ZmNodeArguments arguments;
	ZmProgram *program;
	ExprContext *context; /* holds the condition until the next rescan */
	const ZmCond *cond;	  /* NULL until it is evaluated */
	ZmSource *source;
	ZmReader reader;
} ZmNodeSearch;

extern void zm_search_begin(ZmNodeSearch *search, CustomScanState *node,
							int eflags);
extern bool zm_search_evaluate(ZmNodeSearch *search);
extern void zm_search_rescan(ZmNodeSearch *search);
extern void zm_search_start(ZmNodeSearch *search);
extern Oid zm_search_index_oid(const ZmNodeSearch *search);
extern void zm_search_end(ZmNodeSearch *search);
extern CustomScanState *zm_node_create(Size size,
									   const CustomExecMethods *methods);

#endif /* ZM_NODE_SEARCH_H */
