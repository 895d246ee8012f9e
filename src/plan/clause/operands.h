/*
 * operands.h
 *	  Matches expressions and operators to an index's columns.
 */
#ifndef ZM_OPERANDS_H
#define ZM_OPERANDS_H

#include "condition/fallible.h"
#include "plan/clause/match.h"

extern const ZmColumn *zm_match_column(const ZmMatch *match, Node *operand);
extern const ZmColumn *zm_match_next_column(const ZmMatch *match, Node *operand,
											const ZmColumn *after);
extern bool zm_is_argument(const ZmMatch *match, Node *expr);
extern double zm_list_length(const ZmMatch *match, int argument);
extern ZmRisk zm_argument_risk(PlannerInfo *root, Node *expr);
extern bool zm_query_hides_no_rows(const PlannerInfo *root);
extern bool zm_collation_fits(const ZmColumn *column, Oid collation);
extern Oid zm_datetime_family(void);
extern bool zm_match_family_operator(Oid family, const ZmColumn *column,
									 Oid opno, ZmInstruction *instruction);
extern bool zm_match_operator(const ZmMatch *match, const ZmColumn *column,
							  Oid opno, Oid collation,
							  ZmInstruction *instruction);

#endif /* ZM_OPERANDS_H */
