/*
 * match.h
 *	  A query's clauses, as matched to one index.
 */
#ifndef ZM_MATCH_H
#define ZM_MATCH_H

#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"

#include "condition/program.h"
#include "storage/index.h"

/* A clause that the index can prune by. */
typedef struct ZmClause
{
	RestrictInfo *rinfo;
	List *program;	/* one term */
	uint32 columns; /* as zm_program_columns() gives them */
	int first_argument;
	int end_argument;
	bool exact; /* the condition admits just the clause's rows */
} ZmClause;

/* The values of a column that survive the other side of a join: see plan/scan/narrowing.c. */
typedef struct ZmKeyList
{
	Expr *clause; /* column = ANY (param) */
	Param *param;
	Path *source; /* gives the values */
	double count;
	Selectivity share; /* of the table's rows that have one */
} ZmKeyList;

typedef struct ZmMatch
{
	PlannerInfo *root;
	IndexOptInfo *info;
	ZmIndex *index;
	List *clauses;		  /* ZmClauses */
	List *arguments;	  /* of all their programs */
	List *rinfos;		  /* all that were offered, in their order */
	List *residual;		  /* RestrictInfos that the executor must test */
	List *unmatched;	  /* those of them that are not among the clauses */
	List *key_lists;	  /* ZmKeyLists that are among the clauses */
	ParamPathInfo *outer; /* the join clauses that are, or NULL */
	double rows;		  /* that are expected to pass them all */
} ZmMatch;

/* An index column's expression on the table's rows.  That of a plain column is a Var. */
static inline Expr *
zm_column_expr(const ZmMatch *match, int column)
{
	return list_nth_node(TargetEntry, match->info->indextlist, column)->expr;
}

/* The share of the table's rows that pass these clauses. */
static inline Selectivity
zm_selectivity(const ZmMatch *match, List *rinfos)
{
	return clauselist_selectivity(
		match->root, rinfos, (int) match->info->rel->relid, JOIN_INNER, NULL);
}

/* The same for those that the index prunes by. */
static inline Selectivity
zm_clause_selectivity(const ZmMatch *match)
{
	List *rinfos = NIL;
	ListCell *cell;

	foreach(cell, match->clauses)
		rinfos = lappend(rinfos, ((ZmClause *) lfirst(cell))->rinfo);
	return zm_selectivity(match, rinfos);
}

/* The length that the planner takes the table to have, and at least 1. */
static inline BlockNumber
zm_heap_pages(const ZmMatch *match)
{
	return Max(match->info->rel->pages, 1);
}

/* The same in zones. */
static inline ZmZone
zm_heap_zones(const ZmMatch *match)
{
	return zm_zones_in_blocks(match->index, zm_heap_pages(match));
}

#endif /* ZM_MATCH_H */
