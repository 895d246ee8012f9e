/*
 * clauses.c
 *	  Compiles a query's clauses into programs over an index's columns.
 *
 * The planner has pushed NOT down as far as it goes.  What is left of a clause
 * that we do not understand becomes ZM_OP_MAYBE.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "condition/unmap.h"
#include "plan/clause/clauses.h"
#include "plan/clause/times.h"

typedef struct Compiler
{
	ZmMatch *match;
	List *program;
	bool exact;
	bool past_row_test; /* the executor gets here only for some rows */
} Compiler;

/* Opens an index that the planner has locked already. */
ZmIndex *
zm_plan_open(const IndexOptInfo *info)
{
	return zm_index_open(index_open(info->indexoid, NoLock));
}

/* Closes and frees what zm_plan_open() gave, and keeps the lock. */
void
zm_plan_close(ZmIndex *index)
{
	index_close(index->rel, NoLock);
	pfree(index);
}

static void
emit(Compiler *compiler, ZmInstruction instruction)
{
	compiler->program =
		lappend(compiler->program, zm_instruction_encode(instruction));
}

/* The executor tests no expression: see zm_cond_admits(). */
static void
emit_on_column(Compiler *compiler, ZmInstruction instruction,
			   const ZmColumn *column, Node *argument)
{
	if (column != NULL)
	{
		instruction.column = column->number;
		compiler->exact &= column->heap_attno != InvalidAttrNumber;
	}
	if (argument != NULL)
	{
		instruction.operand = list_length(compiler->match->arguments);
		compiler->match->arguments =
			lappend(compiler->match->arguments, argument);
	}
	emit(compiler, instruction);
}

/* Such as "ts::date = $1". */
static bool
compile_mapped(Compiler *compiler, ZmOpcode opcode, Oid opno, Node *operand,
			   Node *argument)
{
	ZmInstruction instruction = {.opcode = opcode};
	const ZmColumn *column =
		zm_match_mapping(compiler->match, operand, &instruction.steps);
	ZmColumn result;

	if (column == NULL && IsA(operand, FuncExpr) &&
		list_length(((FuncExpr *) operand)->args) == 1)
	{
		const FuncExpr *call = (FuncExpr *) operand;

		column = zm_match_column(compiler->match, linitial(call->args));
		if (column == NULL ||
			zm_kind_for_function(column, call->funcid) == NULL)
			return false;
		instruction.steps = list_make1_int((int) call->funcid);
	}
	if (column == NULL || column->order != ZM_ORDER_KEY)
		return false;

	result = zm_mapping_stand_in(column, exprType(operand));
	if (!zm_match_family_operator(zm_datetime_family(), &result, opno,
								  &instruction) ||
		!zm_is_argument(compiler->match, argument))
		return false;
	compiler->exact = false;
	emit_on_column(compiler, instruction, column, argument);
	return true;
}

/* Such as "extract(epoch FROM ts) >= $1". */
static bool
compile_line(Compiler *compiler, Oid opno, Node *operand, Node *argument)
{
	ZmInstruction instruction = {.opcode = ZM_OP_LINE};
	ZmLine line;
	Node *time = zm_match_line(compiler->match, operand, &line);
	const ZmColumn *column;
	Oid family;
	Oid left_type;

	if (time == NULL || !zm_is_argument(compiler->match, argument))
		return false;
	family = lookup_type_cache(exprType(operand), TYPECACHE_BTREE_OPFAMILY)
				 ->btree_opf;
	if (!op_in_opfamily(opno, family))
		return false;
	get_op_opfamily_properties(opno, family, false, &instruction.strategy,
							   &left_type, &instruction.type);

	column = zm_match_time(compiler->match, time, &instruction.steps);
	zm_add_struct_argument(compiler->match, &line, sizeof(line));
	compiler->exact = false;
	emit_on_column(compiler, instruction, column, argument);
	return true;
}

/*
 * A column may be indexed twice, by a class for order and by one for equality.  Gives the
 * first of each sort that takes the operator, and returns how many there are.
 */
static int
find_comparisons(const ZmMatch *match, ZmOpcode opcode, Oid opno, Oid collation,
				 Node *operand, ZmInstruction *found)
{
	const ZmColumn *column = NULL;
	int count = 0;

	while (count < 2 &&
		   (column = zm_match_next_column(match, operand, column)) != NULL)
	{
		found[count] =
			(ZmInstruction){.opcode = opcode, .column = column->number};
		if ((count == 0 ||
			 zm_is_equality_only(column) !=
				 zm_is_equality_only(&match->index->columns[found->column])) &&
			zm_match_operator(match, column, opno, collation, &found[count]))
			count++;
	}
	return count;
}

static bool
compile_oriented(Compiler *compiler, ZmOpcode opcode, Oid opno, Oid collation,
				 Node *operand, Node *argument)
{
	ZmMatch *match = compiler->match;
	int narguments = list_length(match->arguments);
	ZmInstruction found[2];
	int count =
		find_comparisons(match, opcode, opno, collation, operand, found);

	if (count == 0)
	{
		if (compile_mapped(compiler, opcode, opno, operand, argument))
			return true;
		match->arguments = list_truncate(match->arguments, narguments);
		return opcode == ZM_OP_COMPARE &&
			   compile_line(compiler, opno, operand, argument);
	}
	if (!zm_is_argument(match, argument))
		return false;

	if (count > 1)
		emit(compiler, (ZmInstruction){.opcode = ZM_OP_AND, .operand = count});
	for (int i = 0; i < count; i++)
	{
		const ZmColumn *column = &match->index->columns[found[i].column];

		compiler->exact &= found[i].strategy < ZM_FIRST_OWN_STRATEGY &&
						   zm_comparison_is_exact(column, found[i].type);
		emit_on_column(compiler, found[i], column, argument);
	}
	return true;
}

static bool
compile_comparison(Compiler *compiler, Oid opno, Oid collation, Node *left,
				   Node *right)
{
	return compile_oriented(compiler, ZM_OP_COMPARE, opno, collation, left,
							right) ||
		   (!IsA(right, Const) &&
			compile_oriented(compiler, ZM_OP_COMPARE, get_commutator(opno),
							 collation, right, left));
}

/* "ts <@ $1" is two comparisons, if the range's type is in the default order of its values. */
static bool
compile_within(Compiler *compiler, Oid function, List *args)
{
	int side = function == F_ELEM_CONTAINED_BY_RANGE;
	const TypeCacheEntry *range_type;
	const TypeCacheEntry *type;

	if (side == 0 && function != F_RANGE_CONTAINS_ELEM)
		return false;
	range_type = lookup_type_cache(getBaseType(exprType(list_nth(args, side))),
								   TYPECACHE_RANGE_INFO);
	type = lookup_type_cache(range_type->rngelemtype->type_id,
							 TYPECACHE_LT_OPR | TYPECACHE_CMP_PROC);
	return type->cmp_proc == range_type->rng_cmp_proc_finfo.fn_oid &&
		   compile_oriented(compiler, ZM_OP_WITHIN, type->lt_opr,
							range_type->rng_collation, list_nth(args, !side),
							list_nth(args, side));
}

/* What is asked of a pair of a row comparison that is not the last. */
typedef enum PairTest
{
	PAIR_REACHES,
	PAIR_PASSES,
	PAIR_TIES,
} PairTest;

static bool
compile_row_member(Compiler *compiler, const RowCompareExpr *row, int i,
				   PairTest test)
{
	ZmInstruction comparison;

	if (!compile_comparison(compiler, list_nth_oid(row->opnos, i),
							list_nth_oid(row->inputcollids, i),
							list_nth(row->largs, i), list_nth(row->rargs, i)))
		return false;
	if (i == list_length(row->opnos) - 1)
		return true;

	comparison = zm_instruction_decode(llast(compiler->program));
	if (test == PAIR_TIES)
		comparison.strategy = BTEqualStrategyNumber;
	else if (comparison.strategy < BTEqualStrategyNumber)
		comparison.strategy = test == PAIR_PASSES ? BTLessStrategyNumber
												  : BTLessEqualStrategyNumber;
	else
		comparison.strategy = test == PAIR_PASSES
								  ? BTGreaterStrategyNumber
								  : BTGreaterEqualStrategyNumber;
	llast(compiler->program) = zm_instruction_encode(comparison);
	return true;
}

/*
 * (a, b) > (x, y) is true just when a >= x AND (a > x OR a = x AND b > y) is.  The first
 * test gives an ordered scan its start, and "a = x" lets the locator search by b.
 */
static bool
compile_row_comparison(Compiler *compiler, const RowCompareExpr *row)
{
	int last = list_length(row->opnos) - 1;

	for (int i = 0; i <= last; i++)
	{
		int ninstructions = list_length(compiler->program);

		if (i < last)
			emit(compiler, (ZmInstruction){.opcode = ZM_OP_AND, .operand = 2});
		if (!compile_row_member(compiler, row, i, PAIR_REACHES))
		{
			compiler->program = list_truncate(compiler->program, ninstructions);
			emit(compiler, (ZmInstruction){.opcode = ZM_OP_MAYBE});
			compiler->exact = false;
			return i > 0;
		}
		if (i < last)
		{
			emit(compiler, (ZmInstruction){.opcode = ZM_OP_OR, .operand = 2});
			compile_row_member(compiler, row, i, PAIR_PASSES);
			emit(compiler, (ZmInstruction){.opcode = ZM_OP_AND, .operand = 2});
			compile_row_member(compiler, row, i, PAIR_TIES);
		}
	}
	return true;
}

/* NOT ((a, b) >= (x, y)) is (a, b) < (x, y): the same pair decides, and a NULL there fails both. */
static bool
compile_negated_row(Compiler *compiler, const RowCompareExpr *row)
{
	RowCompareExpr negated = *row;
	ListCell *cell;

	negated.opnos = NIL;
	foreach(cell, row->opnos)
		negated.opnos =
			lappend_oid(negated.opnos, get_negator(lfirst_oid(cell)));
	return !list_member_oid(negated.opnos, InvalidOid) &&
		   compile_row_comparison(compiler, &negated);
}

/*
 * The column of the operand that has the strings with one prefix together: in its bounds
 * if any has, or else in the locator.
 */
static const ZmColumn *
column_for_prefixes(const ZmMatch *match, Node *operand, Oid collation)
{
	const ZmColumn *column = NULL;
	const ZmColumn *key = NULL;

	while ((column = zm_match_next_column(match, operand, column)) != NULL)
	{
		if (!zm_collation_fits(column, collation))
			continue;
		if (zm_bounds_prefixes(column))
			return column;
		if (key == NULL && column->is_located && !zm_is_hashed(column) &&
			column->string != ZM_STRING_NONE)
			key = column;
	}
	return key;
}

static bool
compile_prefix(Compiler *compiler, Oid function, Oid collation, List *args)
{
	ZmInstruction instruction = {.opcode = ZM_OP_LIKE};
	const ZmColumn *column;

	if (function == F_STARTS_WITH)
		instruction.opcode = ZM_OP_STARTS_WITH;
	else if (function != F_TEXTLIKE && function != F_BPCHARLIKE &&
			 function != F_NAMELIKE && function != F_BYTEALIKE)
		return false;

	column = column_for_prefixes(compiler->match, linitial(args), collation);
	if (column == NULL || !zm_is_argument(compiler->match, lsecond(args)))
		return false;
	compiler->exact = false;
	emit_on_column(compiler, instruction, column, lsecond(args));
	return true;
}

static bool
compile_null_test(Compiler *compiler, Node *operand, bool is_null)
{
	const ZmColumn *column = zm_match_column(compiler->match, operand);

	if (column == NULL)
		return false;
	emit_on_column(
		compiler,
		(ZmInstruction){.opcode = is_null ? ZM_OP_IS_NULL : ZM_OP_NOT_NULL},
		column, NULL);
	return true;
}

/* The planner turns "flag = true" into plain "flag". */
static bool
compile_flag(Compiler *compiler, Node *operand, bool value)
{
	const ZmColumn *column = zm_match_column(compiler->match, operand);

	if (column == NULL || column->order != ZM_ORDER_KEY ||
		column->type.compare->fn_oid != F_BTBOOLCMP)
		return false;
	emit_on_column(compiler,
				   (ZmInstruction){.opcode = ZM_OP_COMPARE,
								   .strategy = BTEqualStrategyNumber,
								   .type = BOOLOID},
				   column, makeBoolConst(value, false));
	return true;
}

static bool
compile_boolean_test(Compiler *compiler, const BooleanTest *test)
{
	Node *operand = (Node *) test->arg;
	BoolTestType type = test->booltesttype;

	if (type == IS_UNKNOWN || type == IS_NOT_UNKNOWN)
		return compile_null_test(compiler, operand, type == IS_UNKNOWN);
	if (type == IS_TRUE || type == IS_FALSE)
		return compile_flag(compiler, operand, type == IS_TRUE);

	emit(compiler, (ZmInstruction){.opcode = ZM_OP_OR, .operand = 2});
	return compile_null_test(compiler, operand, true) &&
		   compile_flag(compiler, operand, type == IS_NOT_FALSE);
}

static bool compile_term(Compiler *compiler, Node *clause);

/* An AND prunes if any of its terms does, an OR only if they all do. */
static bool
compile_bool_expr(Compiler *compiler, const BoolExpr *expr)
{
	bool is_and = expr->boolop == AND_EXPR;
	int compiled = 0;
	ListCell *cell;

	if (expr->boolop == NOT_EXPR)
		return IsA(linitial(expr->args), RowCompareExpr)
				   ? compile_negated_row(compiler, linitial(expr->args))
				   : compile_flag(compiler, linitial(expr->args), false);

	emit(compiler, (ZmInstruction){.opcode = is_and ? ZM_OP_AND : ZM_OP_OR,
								   .operand = list_length(expr->args)});
	foreach(cell, expr->args)
	{
		if (compile_term(compiler, lfirst(cell)))
			compiled++;
		else if (!is_and)
			return false;
		else
		{
			emit(compiler, (ZmInstruction){.opcode = ZM_OP_MAYBE});
			compiler->exact = false;
		}
		compiler->past_row_test |=
			linitial_int(llast(compiler->program)) != ZM_OP_BOOLEAN;
	}
	return compiled > 0;
}

static bool
compile_node(Compiler *compiler, Node *clause)
{
	if (IsA(clause, OpExpr) && list_length(((OpExpr *) clause)->args) == 2)
	{
		OpExpr *op = (OpExpr *) clause;

		return compile_comparison(compiler, op->opno, op->inputcollid,
								  linitial(op->args), lsecond(op->args)) ||
			   compile_prefix(compiler, get_opcode(op->opno), op->inputcollid,
							  op->args) ||
			   compile_within(compiler, get_opcode(op->opno), op->args);
	}
	if (IsA(clause, ScalarArrayOpExpr))
	{
		ScalarArrayOpExpr *op = (ScalarArrayOpExpr *) clause;

		return compile_oriented(compiler, op->useOr ? ZM_OP_ANY : ZM_OP_ALL,
								op->opno, op->inputcollid, linitial(op->args),
								lsecond(op->args));
	}
	if (IsA(clause, FuncExpr))
	{
		FuncExpr *call = (FuncExpr *) clause;

		return compile_prefix(compiler, call->funcid, call->inputcollid,
							  call->args);
	}
	if (IsA(clause, NullTest))
	{
		NullTest *test = (NullTest *) clause;

		return !test->argisrow &&
			   compile_null_test(compiler, (Node *) test->arg,
								 test->nulltesttype == IS_NULL);
	}
	if (IsA(clause, RowCompareExpr))
		return compile_row_comparison(compiler, (RowCompareExpr *) clause);
	if (IsA(clause, BooleanTest))
		return compile_boolean_test(compiler, (BooleanTest *) clause);
	if (IsA(clause, BoolExpr))
		return compile_bool_expr(compiler, (BoolExpr *) clause);
	return false;
}

/*
 * We evaluate arguments before we read a row.  One whose errors we cannot catch
 * must not stand where the executor might never get to it.  As with a B-tree's keys,
 * each of the query's clauses counts as reached.
 */
static bool
adds_spurious_error(const Compiler *compiler, int first_argument)
{
	const List *arguments = compiler->match->arguments;

	for (int i = first_argument; i < list_length(arguments); i++)
	{
		if (zm_argument_risk(compiler->match->root, list_nth(arguments, i)) ==
			ZM_RISK_OPAQUE)
			return true;
	}
	return false;
}

static bool
compile_bare_flag(Compiler *compiler, Node *clause)
{
	return compile_flag(compiler, clause, true);
}

/* Such as the first half of "$1 IS NULL OR column = $1". */
static bool
compile_boolean_argument(Compiler *compiler, Node *clause)
{
	if (compiler->program == NIL || !zm_is_argument(compiler->match, clause))
		return false;
	emit_on_column(compiler, (ZmInstruction){.opcode = ZM_OP_BOOLEAN}, NULL,
				   clause);
	return true;
}

/* Such as "extract(dow FROM ts) IN (0, 6)". */
static bool
compile_stepwise(Compiler *compiler, Node *clause)
{
	ZmInstruction instruction = {.opcode = ZM_OP_STEPWISE};
	ZmTimeBucket bucket;
	Node *argument = zm_match_stepwise(compiler->match, clause, &bucket);
	const ZmColumn *column;

	if (argument == NULL)
		return false;
	column = zm_bucket_steps(compiler->match, &bucket, &instruction.steps);
	compiler->exact = false;
	emit_on_column(compiler, instruction, column, argument);
	return true;
}

/* Appends one term, or leaves everything as it was and returns false. */
static bool
compile_term(Compiler *compiler, Node *clause)
{
	static bool (*const ways[])(Compiler *, Node *) = {
		compile_node, compile_bare_flag, compile_boolean_argument,
		compile_stepwise};
	ZmMatch *match = compiler->match;
	int ninstructions = list_length(compiler->program);
	int narguments = list_length(match->arguments);
	bool exact = compiler->exact;
	bool past_row_test = compiler->past_row_test;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < (int) lengthof(ways); i++)
	{
		if (ways[i](compiler, clause) &&
			!(past_row_test && adds_spurious_error(compiler, narguments)))
			return true;

		compiler->program = list_truncate(compiler->program, ninstructions);
		match->arguments = list_truncate(match->arguments, narguments);
		compiler->exact = exact;
		compiler->past_row_test = past_row_test;
	}
	return false;
}

/*
 * May this program be run on rows that a policy or a view hides, though its clause is not
 * leakproof?  Yes if it only compares keys.  A mapping is solved for its column beforehand, so no
 * function sees a row's value.
 */
static bool
calls_no_function(const ZmMatch *match, const List *program)
{
	ListCell *cell;

	foreach(cell, program)
	{
		ZmInstruction instruction = zm_instruction_decode(lfirst(cell));

		if (instruction.opcode >= ZM_OP_COMPARE &&
			(instruction.opcode == ZM_OP_STEPWISE ||
			 instruction.strategy >= ZM_FIRST_OWN_STRATEGY ||
			 match->index->columns[instruction.column].order != ZM_ORDER_KEY))
			return false;
	}
	return true;
}

static bool
compile_clause(Compiler *compiler, RestrictInfo *rinfo)
{
	ZmMatch *match = compiler->match;
	int narguments = list_length(match->arguments);

	if (restriction_is_securely_promotable(rinfo, match->info->rel))
		return compile_term(compiler, (Node *) rinfo->clause);

	/* The executor would test it only on the rows that are not hidden. */
	compiler->past_row_test = true;
	if (compile_term(compiler, (Node *) rinfo->clause) &&
		calls_no_function(match, compiler->program))
		return true;
	match->arguments = list_truncate(match->arguments, narguments);
	return false;
}

/* Sorts the RestrictInfos, in their order, into clauses and the residual. */
ZmMatch *
zm_match_clauses(PlannerInfo *root, IndexOptInfo *info, ZmIndex *index,
				 List *rinfos)
{
	ZmMatch *match = palloc0(sizeof(ZmMatch));
	ListCell *cell;

	match->root = root;
	match->info = info;
	match->index = index;
	match->rows = info->rel->rows;

	foreach(cell, rinfos)
	{
		RestrictInfo *rinfo = lfirst_node(RestrictInfo, cell);
		Compiler compiler = {.match = match, .exact = true};
		int first_argument = list_length(match->arguments);

		/* A gating node above the scan tests these. */
		if (rinfo->pseudoconstant)
			continue;

		match->rinfos = lappend(match->rinfos, rinfo);
		if (compile_clause(&compiler, rinfo))
		{
			ZmClause *clause = palloc(sizeof(ZmClause));

			*clause = (ZmClause){rinfo,
								 compiler.program,
								 zm_program_columns(compiler.program),
								 first_argument,
								 list_length(match->arguments),
								 compiler.exact};
			match->clauses = lappend(match->clauses, clause);
			if (compiler.exact)
				continue;
		}
		else
			match->unmatched = lappend(match->unmatched, rinfo);
		match->residual = lappend(match->residual, rinfo);
	}
	return match;
}

/* The programs of all the matched clauses, one after another. */
List *
zm_match_code(const ZmMatch *match)
{
	List *code = NIL;
	ListCell *cell;

	foreach(cell, match->clauses)
		code = list_concat(code, ((ZmClause *) lfirst(cell))->program);
	return code;
}
