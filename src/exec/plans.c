/*
 * plans.c
 *	  Packs the structs of plans.h into a CustomScan, and unpacks them again.
 *
 * The server copies a plan, sends it to workers as text and rewrites its
 * expressions, all of which it can do only to nodes and lists.  So each struct has a
 * function that visits its fields in turn.  When packing, a visit appends the field to
 * a list, and when unpacking it takes the next member of that list.  The same function
 * serves both directions, so they cannot disagree about the order.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/tlist.h"

#include "exec/plans.h"

/* The lists that fields go to, by what the server must do with them. */
typedef enum Place
{
	NUMBERS,   /* integers, which it only copies */
	PRIVATE,   /* lists that it only copies */
	ARGUMENTS, /* expressions without any column of the table */
	ON_ROWS,   /* expressions that are evaluated on the table's rows */
	EMITTED,   /* the columns that the aggregate node computes */
	NPLACES,
} Place;

typedef struct Packer
{
	bool unpacks;
	List *lists[NPLACES];
	int taken[NPLACES]; /* how many members of each have been unpacked */
} Packer;

/*
 * These visit a field.  NODE is for a node, a list of nodes or NULL.  SCALAR is for
 * anything that has no pointers.  STRUCTS is for a list of the structs of plans.h.
 */
#define NODE(place, field) ((field) = visit_node(packer, place, field))
#define SCALAR(field) visit_scalar(packer, &(field), sizeof(field))
#define STRUCTS(type, field, visit) \
	do \
	{ \
		visit_length(packer, &(field), sizeof(type)); \
		for (int i = 0; i < list_length(field); i++) \
			visit(packer, (type *) list_nth(field, i)); \
	} while (0)

static void *
visit_node(Packer *packer, Place place, void *node)
{
	if (packer->unpacks)
		return list_nth(packer->lists[place], packer->taken[place]++);
	packer->lists[place] = lappend(packer->lists[place], node);
	return node;
}

/* The field's bytes travel as integers, whatever its type. */
static void
visit_scalar(Packer *packer, void *field, Size size)
{
	for (Size at = 0; at < size; at += sizeof(int))
	{
		Size bytes = Min(size - at, sizeof(int));
		int number = 0;

		if (packer->unpacks)
		{
			number =
				list_nth_int(packer->lists[NUMBERS], packer->taken[NUMBERS]++);
			memcpy((char *) field + at, &number, bytes);
		}
		else
		{
			memcpy(&number, (char *) field + at, bytes);
			packer->lists[NUMBERS] =
				lappend_int(packer->lists[NUMBERS], number);
		}
	}
}

/* When unpacking, this fills the list with zeroed structs of the given size. */
static void
visit_length(Packer *packer, List **structs, Size size)
{
	int length = list_length(*structs);

	SCALAR(length);
	while (list_length(*structs) < length)
		*structs = lappend(*structs, palloc0(size));
}

static void
visit_condition(Packer *packer, ZmConditionPlan *condition)
{
	NODE(PRIVATE, condition->code);
	NODE(ARGUMENTS, condition->arguments);
	NODE(PRIVATE, condition->risks);
	SCALAR(condition->all_matched);
}

static void
visit_search(Packer *packer, ZmSearchPlan *plan)
{
	SCALAR(plan->index);
	visit_condition(packer, &plan->condition);
	NODE(ON_ROWS, plan->clauses);
	NODE(ON_ROWS, plan->all_quals);
	SCALAR(plan->skips);
}

static void
visit_sort_key(Packer *packer, ZmSortKeyPlan *key)
{
	SCALAR(key->column);
	NODE(ON_ROWS, key->expr);
	SCALAR(key->start);
	SCALAR(key->nulls_first);
	SCALAR(key->sort_operator);
	SCALAR(key->backward);
	SCALAR(key->moves_nulls);
}

static void
visit_ordered(Packer *packer, ZmOrderedPlan *plan)
{
	visit_search(packer, &plan->search);
	STRUCTS(ZmSortKeyPlan, plan->keys, visit_sort_key);
	SCALAR(plan->located);
	NODE(ON_ROWS, plan->locator_keys);
	SCALAR(plan->tests_early);
	SCALAR(plan->limit);
}

static void
visit_group_end(Packer *packer, ZmGroupEndPlan *end)
{
	STRUCTS(ZmSortKeyPlan, end->keys, visit_sort_key);
	SCALAR(end->needs_ties);
}

static void
visit_skip(Packer *packer, ZmSkipPlan *plan)
{
	visit_search(packer, &plan->search);
	NODE(ON_ROWS, plan->group);
	STRUCTS(ZmGroupEndPlan, plan->ends, visit_group_end);
	SCALAR(plan->backward);
	SCALAR(plan->limit);
	SCALAR(plan->budget);
}

static void
visit_group_key(Packer *packer, ZmGroupKeyPlan *key)
{
	NODE(EMITTED, key->expr);
	SCALAR(key->column);
	NODE(PRIVATE, key->steps);
}

static void
visit_stepwise(Packer *packer, ZmGroupKeyPlan *key)
{
	NODE(ON_ROWS, key->expr);
	SCALAR(key->column);
	NODE(PRIVATE, key->steps);
}

static void
visit_rows(Packer *packer, ZmRowsPlan *rows)
{
	NODE(ON_ROWS, rows->residual);
	SCALAR(rows->needs_tuples);
	NODE(ON_ROWS, rows->stored_quals);
	NODE(ON_ROWS, rows->columns);
	STRUCTS(ZmGroupKeyPlan, rows->stepwise, visit_stepwise);
}

static void
visit_scan(Packer *packer, ZmScanPlan *plan)
{
	visit_search(packer, &plan->search);
	SCALAR(plan->may_stop);
	SCALAR(plan->has_stripes);
	if (!plan->has_stripes)
		return;
	visit_rows(packer, &plan->rows);
	SCALAR(plan->stores_quals);
	SCALAR(plan->may_copy);
	SCALAR(plan->may_be_current);

	SCALAR(plan->limit);
}

static void
visit_term(Packer *packer, ZmTermPlan *term)
{
	SCALAR(term->filters);
	SCALAR(term->column);
	SCALAR(term->of_nulls);
	NODE(ON_ROWS, term->constant);
	NODE(ON_ROWS, term->computed);
}

static void
visit_output(Packer *packer, ZmOutputPlan *output)
{
	NODE(EMITTED, output->aggref);
	SCALAR(output->type);
	STRUCTS(ZmTermPlan, output->terms, visit_term);
	SCALAR(output->is_distinct);
}

static void
visit_filter(Packer *packer, ZmFilterPlan *filter)
{
	NODE(ON_ROWS, filter->clause);
	visit_condition(packer, &filter->condition);
	SCALAR(filter->is_exact);
	SCALAR(filter->holds_for_all);
	SCALAR(filter->tested);
	SCALAR(filter->is_of_categories);
	SCALAR(filter->categories);
}

static void
visit_aggregate(Packer *packer, ZmAggregatePlan *plan)
{
	visit_search(packer, &plan->search);
	visit_rows(packer, &plan->rows);
	NODE(ARGUMENTS, plan->params);

	/* The node emits the keys first, and then the aggregates. */
	STRUCTS(ZmGroupKeyPlan, plan->keys, visit_group_key);
	STRUCTS(ZmOutputPlan, plan->outputs, visit_output);
	STRUCTS(ZmFilterPlan, plan->filters, visit_filter);
	SCALAR(plan->needs_rows);
	SCALAR(plan->limit);
	SCALAR(plan->best);
	SCALAR(plan->suits_rollups);
	NODE(ON_ROWS, plan->category_quals);
	SCALAR(plan->qual_columns);
	SCALAR(plan->key_columns);
	SCALAR(plan->needed_columns);
}

static CustomScan *
finish_packing(const Packer *packer)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->custom_private =
		list_make2(packer->lists[NUMBERS], packer->lists[PRIVATE]);
	scan->custom_exprs =
		list_make2(packer->lists[ARGUMENTS], packer->lists[ON_ROWS]);
	return scan;
}

static Packer
begin_unpacking(const Plan *packed)
{
	const CustomScan *scan = (const CustomScan *) packed;

	Assert(IsA(packed, CustomScan));
	return (Packer){.unpacks = true,
					.lists = {[NUMBERS] = linitial(scan->custom_private),
							  [PRIVATE] = lsecond(scan->custom_private),
							  [ARGUMENTS] = linitial(scan->custom_exprs),
							  [ON_ROWS] = lsecond(scan->custom_exprs)}};
}

/* Returns a CustomScan that carries the plan, and has nothing else set. */
CustomScan *
zm_pack_scan(ZmScanPlan *plan)
{
	Packer packer = {0};

	visit_scan(&packer, plan);
	return finish_packing(&packer);
}

/* Returns the plan that a CustomScan carries.  Its nodes are shared, not copied. */
ZmScanPlan *
zm_unpack_scan(const Plan *packed)
{
	Packer packer = begin_unpacking(packed);
	ZmScanPlan *plan = palloc0(sizeof(ZmScanPlan));

	visit_scan(&packer, plan);
	return plan;
}

/* The same as zm_pack_scan(), for an ordered scan. */
CustomScan *
zm_pack_ordered(ZmOrderedPlan *plan)
{
	Packer packer = {0};

	visit_ordered(&packer, plan);
	return finish_packing(&packer);
}

/* The reverse of zm_pack_ordered(). */
ZmOrderedPlan *
zm_unpack_ordered(const Plan *packed)
{
	Packer packer = begin_unpacking(packed);
	ZmOrderedPlan *plan = palloc0(sizeof(ZmOrderedPlan));

	visit_ordered(&packer, plan);
	return plan;
}

/* The same as zm_pack_scan(), for a skip scan. */
CustomScan *
zm_pack_skip(ZmSkipPlan *plan)
{
	Packer packer = {0};

	visit_skip(&packer, plan);
	return finish_packing(&packer);
}

/* The reverse of zm_pack_skip(). */
ZmSkipPlan *
zm_unpack_skip(const Plan *packed)
{
	Packer packer = begin_unpacking(packed);
	ZmSkipPlan *plan = palloc0(sizeof(ZmSkipPlan));

	visit_skip(&packer, plan);
	return plan;
}

/*
 * The aggregate node's custom_scan_tlist lists the columns that it emits, and setrefs.c
 * makes every Var elsewhere in the plan refer to those.  So the expressions on the table's
 * rows go into that list too, wrapped in a last column that is never computed.
 */
CustomScan *
zm_pack_aggregate(ZmAggregatePlan *plan)
{
	Packer packer = {0};
	RowExpr *wrapper = makeNode(RowExpr);
	CustomScan *scan;

	visit_aggregate(&packer, plan);
	wrapper->args = packer.lists[ON_ROWS];
	wrapper->row_typeid = RECORDOID;
	wrapper->location = -1;
	packer.lists[ON_ROWS] = NIL;
	scan = finish_packing(&packer);
	scan->custom_scan_tlist = make_tlist_from_pathtarget(
		&(PathTarget){.exprs = lappend(packer.lists[EMITTED], wrapper)});
	llast_node(TargetEntry, scan->custom_scan_tlist)->resjunk = true;
	return scan;
}

/* The reverse of zm_pack_aggregate(). */
ZmAggregatePlan *
zm_unpack_aggregate(const Plan *packed)
{
	Packer packer = begin_unpacking(packed);
	ZmAggregatePlan *plan = palloc0(sizeof(ZmAggregatePlan));

	packer.lists[EMITTED] =
		get_tlist_exprs(((const CustomScan *) packed)->custom_scan_tlist, true);
	packer.lists[ON_ROWS] = llast_node(RowExpr, packer.lists[EMITTED])->args;
	visit_aggregate(&packer, plan);
	return plan;
}

/*
 * The number of the index's column that stores this expression's values, or -1.  "columns" is as in a
 * ZmRowsPlan, and the caller knows that a Var is of the index's table.  The planner and the executor
 * must agree on this.  Core's matching goes further: it takes a citext column for "column::text".
 */
int
zm_stored_column(const ZmIndex *index, const List *columns, const Node *expr)
{
	bool is_var = IsA(expr, Var);

	for (int i = 0; i < (is_var ? index->ncolumns : list_length(columns)); i++)
	{
		AttrNumber attno = index->columns[i].heap_attno;

		if (is_var ? attno > 0 && attno == ((const Var *) expr)->varattno
				   : equal(expr, list_nth(columns, i)))
			return i;
	}
	return -1;
}
