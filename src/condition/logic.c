/*
 * logic.c
 *	  Combines conditions with AND and OR, simplifying as it goes.
 *
 * Tests of one column are folded into one set of ranges.  That is not only
 * faster: a range that falls into a gap, or two ranges that together cover a
 * zone, can only be judged as a whole.
 *
 * A list of rows cannot be folded, as "(a, b) IN ((1, 2), (3, 4), ...)" is an OR
 * of ANDs.  It is built by halves instead, and each half gets a guard: a test of
 * each column that follows from all of its arms.
 *
 *		a IN (1, 3, ...) AND b IN (2, 4, ...) AND (first half OR second half)
 *
 * A row or an entry then enters only the halves that can match it, so the list is
 * searched like a tree.  NOT IN gets the same with AND and OR exchanged.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "condition/condition.h"

/* Fewer nodes than this are tested faster one by one than through a guard. */
#define MIN_GUARDED_NODES 12

const ZmCond zm_cond_true = {.type = ZM_COND_TRUE};

/* Folding relies on an order that never contradicts itself. */
static bool
is_foldable(const ZmCond *cond)
{
	return cond->type == ZM_COND_TEST && !cond->kept &&
		   zm_erratic_classes(cond->test.column) == 0;
}

static bool
can_fold(const ZmCond *a, const ZmCond *b)
{
	return a->test.column == b->test.column && is_foldable(a) && is_foldable(b);
}

static ZmCond *
fold(ZmCondType type, const ZmCond *a, const ZmCond *b)
{
	return type == ZM_COND_AND ? zm_test_intersection(&a->test, &b->test)
							   : zm_test_union(&a->test, &b->test);
}

/* The operands of a condition, taken as an AND or as an OR. */
static List *
operands_of(ZmCondType type, ZmCond *cond)
{
	return cond->type == type ? cond->children : list_make1(cond);
}

/* Adds an operand to a new AND or OR.  False if that makes an AND false. */
static bool
add_operand(ZmCond *parent, ZmCond *operand)
{
	ListCell *cell;

	if (is_foldable(operand))
	{
		foreach(cell, parent->children)
		{
			if (can_fold(lfirst(cell), operand))
			{
				lfirst(cell) = operand =
					fold(parent->type, lfirst(cell), operand);
				return operand->type != ZM_COND_FALSE;
			}
		}
	}
	parent->children = lappend(parent->children, operand);
	parent->nodes += operand->nodes + 1;
	return true;
}

static ZmCond *
combine(ZmCondType type, ZmCond *a, ZmCond *b)
{
	ZmCondType decisive = type == ZM_COND_AND ? ZM_COND_FALSE : ZM_COND_TRUE;
	ZmCondType neutral = type == ZM_COND_AND ? ZM_COND_TRUE : ZM_COND_FALSE;
	List *operands;
	ZmCond *parent;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	if (a->type == decisive || b->type == neutral)
		return a;
	if (b->type == decisive || a->type == neutral)
		return b;
	if (can_fold(a, b))
		return fold(type, a, b);

	parent = zm_cond_make(type, NULL);
	parent->children = a->type == type ? list_copy(a->children) : list_make1(a);
	parent->nodes = a->nodes + (a->type != type);
	parent->evaluates = a->evaluates || b->evaluates;
	operands = operands_of(type, b);
	foreach(cell, operands)
	{
		if (!add_operand(parent, lfirst(cell)))
			return zm_cond_make(ZM_COND_FALSE, NULL);
	}
	return parent;
}

/* The condition that both hold. */
ZmCond *
zm_cond_and(ZmCond *a, ZmCond *b)
{
	return combine(ZM_COND_AND, a, b);
}

/* The condition that either holds. */
ZmCond *
zm_cond_or(ZmCond *a, ZmCond *b)
{
	return combine(ZM_COND_OR, a, b);
}

/*
 * Stands for a condition that we cannot express exactly.  Rows that meet
 * "sure", which may be NULL, meet it; rows that fail "possible" do not; and
 * the rest are left to the executor.
 */
ZmCond *
zm_cond_between(ZmCond *sure, ZmCond *possible)
{
	ZmCond *doubt = zm_cond_make(ZM_COND_MAYBE, NULL);

	return zm_cond_and(possible, sure ? zm_cond_or(sure, doubt) : doubt);
}

/*
 * A test of the column that follows from every arm of an OR, or from which every
 * arm of an AND follows.  NULL if some arm has no test of it.
 */
static ZmCond *
guard_for(const ZmCond *list, ZmCondType arm_type, const ZmColumn *column)
{
	ZmCond *guard = NULL;
	ListCell *cell;

	foreach(cell, list->children)
	{
		List *operands = operands_of(arm_type, lfirst(cell));
		ZmCond *test = NULL;

		/*
		 * A plain test beside a NOT IN stays outside the guards, where it is tried
		 * first and the locator can search by it.
		 */
		if (list->type == ZM_COND_AND &&
			((const ZmCond *) lfirst(cell))->type != arm_type)
			return NULL;
		for (int i = 0; i < list_length(operands) && test == NULL; i++)
		{
			ZmCond *operand = list_nth(operands, i);

			if (operand->test.column == column && is_foldable(operand))
				test = operand;
		}
		if (test == NULL)
			return NULL;
		guard = guard != NULL ? combine(list->type, guard, test) : test;
	}
	return guard;
}

/* Is the condition made of "<>" tests, as a NOT IN is, so that it fails for few values? */
static bool
is_seldom_false(const ZmCond *cond)
{
	bool is_or = cond->type == ZM_COND_OR;
	ListCell *cell;

	if (cond->rows_only || cond->type == ZM_COND_MAYBE)
		return true;
	if (cond->type == ZM_COND_TEST)
		return zm_test_is_inequality(&cond->test);

	check_stack_depth();
	foreach(cell, cond->children)
	{
		if (is_seldom_false(lfirst(cell)) == is_or)
			return is_or;
	}
	return cond->type == ZM_COND_AND;
}

/*
 * The AND or the OR of two halves of a list, with guards if it is long enough.
 * A list that is joined by halves takes n log n to build, and log n to search.
 */
ZmCond *
zm_cond_join_halves(ZmCondType type, ZmCond *a, ZmCond *b)
{
	ZmCondType arm_type = type == ZM_COND_AND ? ZM_COND_OR : ZM_COND_AND;
	ZmCond *list = combine(type, a, b);
	ZmCond *result = list;
	List *candidates;
	ListCell *cell;

	/* Many arms are left only where the halves had no column in common. */
	if (list->type != type || list->nodes < MIN_GUARDED_NODES ||
		list_length(list->children) > MIN_GUARDED_NODES)
		return list;

	candidates = operands_of(arm_type, linitial(list->children));
	foreach(cell, candidates)
	{
		const ZmCond *candidate = lfirst(cell);
		ZmCond *guard = is_foldable(candidate)
							? guard_for(list, arm_type, candidate->test.column)
							: NULL;

		if (guard != NULL)
			result = combine(arm_type, guard, result);
	}

	/*
	 * Every arm of a NOT IN would be tried on an entry, and hardly ever rule it out.
	 * But "a < 5 OR b > 9" may stand among those arms, and its half must be tried.
	 */
	list->rows_only = result != list && type == ZM_COND_AND &&
					  list->nodes > ZM_SHORT_CONDITION && is_seldom_false(list);
	return result;
}

/*
 * Says that a condition will be combined with a new one at each rescan.  Its long
 * tests are then left as they are, so that a rescan takes no pass over them.
 */
void
zm_cond_keep(ZmCond *cond)
{
	ListCell *cell;

	cond->kept = cond->test.nranges > ZM_SHORT_CONDITION;
	foreach(cell, cond->children)
	{
		ZmCond *child = lfirst(cell);

		child->kept = child->test.nranges > ZM_SHORT_CONDITION;
	}
}
