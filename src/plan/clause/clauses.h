/*
 * clauses.h
 *	  Matches a query's clauses to an index.
 */
#ifndef ZM_CLAUSES_H
#define ZM_CLAUSES_H

#include "nodes/pathnodes.h"

#include "condition/fallible.h"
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

typedef struct ZmMatch
{
	PlannerInfo *root;
	IndexOptInfo *info;
	ZmIndex *index;
	List *clauses;	 /* ZmClauses */
	List *arguments; /* of all their programs */
	List *rinfos;	 /* all that were offered, in their order */
	List *residual;	 /* RestrictInfos that the executor must test */
	List *unmatched; /* those of them that are not among the clauses */
} ZmMatch;

extern ZmIndex *zm_plan_open(const IndexOptInfo *info);
extern void zm_plan_close(ZmIndex *index);
extern ZmMatch *zm_match_clauses(PlannerInfo *root, IndexOptInfo *info,
								 ZmIndex *index, List *rinfos);
extern List *zm_match_code(const ZmMatch *match);

/* operands.c */
extern const ZmColumn *zm_match_column(const ZmMatch *match, Node *operand);
extern const ZmColumn *zm_match_next_column(const ZmMatch *match, Node *operand,
											const ZmColumn *after);
extern bool zm_is_argument(const ZmMatch *match, Node *expr);
extern ZmRisk zm_argument_risk(PlannerInfo *root, Node *expr);
extern bool zm_query_hides_no_rows(const PlannerInfo *root);
extern bool zm_collation_fits(const ZmColumn *column, Oid collation);
extern Oid zm_datetime_family(void);
extern bool zm_match_family_operator(Oid family, const ZmColumn *column,
									 Oid opno, ZmInstruction *instruction);
extern bool zm_match_operator(const ZmMatch *match, const ZmColumn *column,
							  Oid opno, Oid collation,
							  ZmInstruction *instruction);

#endif /* ZM_CLAUSES_H */
