/*
 * key_lists.c
 *	  Finds the lists of keys that a join can give to the search of its largest table.
 *
 * A link is an equality between a column of that table and an expression of another, such that the
 * join drops a row with no match.  The other table, joined with its own neighbors, is the source of
 * the keys.  It is read once for the list and once for the join.  Both readings are under one
 * snapshot, so they agree as long as the source is made of plain tables and nothing volatile.
 *
 * The lists are exact if each row that passes them all is sure to survive every join.  Then the
 * search evaluates nothing on a row that the stock plan would not.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/subselect.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "plan/join/joins.h"
#include "plan/join/split.h"
#include "plan/scan/paths.h"

/* What a key takes besides its own bytes, in the array and in the condition. */
#define KEY_OVERHEAD 48

/* A list that keeps more of the rows than this is passed only if it has to be. */
#define USEFUL_SHARE 0.7

typedef struct Link
{
	Expr *column;
	Expr *key;
	Oid equality;
	Oid collation;
	const void *origin; /* the EquivalenceClass or the RestrictInfo */
	RelOptInfo *source;
} Link;

typedef struct Finding
{
	PlannerInfo *root;
	RelOptInfo *rel;
	bool must_be_exact;
	Relids
		optional; /* the right sides of left joins, which drop no row of ours */
	List *steady; /* the other tables that can be read twice */
	List *links;
	List *key_lists; /* one for each link */
} Finding;

/* Does an expression give the same result however often it is evaluated?  We cannot see into a subplan. */
static bool
is_repeatable(Node *expr)
{
	return !contain_volatile_functions(expr) && !contain_subplans(expr);
}

static bool
clauses_are_repeatable(const List *rinfos)
{
	ListCell *cell;

	foreach(cell, rinfos)
	{
		if (!is_repeatable((Node *) lfirst_node(RestrictInfo, cell)->clause))
			return false;
	}
	return true;
}

/* Is that true of all the clauses that join a table?  Its equalities are kept apart from the others. */
bool
zm_joins_are_steady(PlannerInfo *root, const RelOptInfo *rel)
{
	for (int i = -1; (i = bms_next_member(rel->eclass_indexes, i)) >= 0;)
	{
		const EquivalenceClass *class = list_nth(root->eq_classes, i);

		if (bms_membership(class->ec_relids) == BMS_MULTIPLE &&
			!clauses_are_repeatable(class->ec_sources))
			return false;
	}
	return clauses_are_repeatable(rel->joininfo);
}

/* Would a second plan from the same path give the same rows? */
static bool
is_steady(PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *rte = planner_rt_fetch(rel->relid, root);
	Node *computed = (Node *) list_make3(rte->functions, rte->values_lists,
										 rel->reltarget->exprs);
	bool is_table =
		rte->rtekind == RTE_RELATION && !rte->inh && rte->tablesample == NULL &&
		RELKIND_HAS_TABLE_AM(rte->relkind) && rel->fdw_private == NULL;

	return (is_table || rte->rtekind == RTE_FUNCTION ||
			rte->rtekind == RTE_VALUES ||
			(rte->rtekind == RTE_CTE && !rte->self_reference)) &&
		   bms_is_empty(rel->lateral_relids) && is_repeatable(computed) &&
		   clauses_are_repeatable(rel->baserestrictinfo) &&
		   zm_joins_are_steady(root, rel);
}

/*
 * The values of the key, or NULL if they might not fit in memory.  That is judged by the size of
 * the key's table as well as by the estimate, which can be far too low.
 */
static Path *
source_path(PlannerInfo *root, const Link *link, const RelOptInfo *owner)
{
	PathTarget *target = create_pathtarget(
		root, list_make1(makeTargetEntry(link->key, 1, NULL, false)));
	Path *path = (Path *) create_projection_path(
		root, link->source, link->source->cheapest_total_path, target);
	SortGroupClause *clause = makeNode(SortGroupClause);
	Oid right_equality;

	if (Max(owner->tuples * target->width,
			path->rows * (target->width + KEY_OVERHEAD)) >
		(double) get_hash_memory_limit())
		return NULL;
	if (link->source == owner)
		return path;

	/* A join can repeat a key any number of times. */
	if (!op_hashjoinable(link->equality, exprType((Node *) link->key)) ||
		!get_compatible_hash_operators(link->equality, NULL, &right_equality))
		return NULL;
	*clause = (SortGroupClause){T_SortGroupClause, .tleSortGroupRef = 1,
								.eqop = right_equality, .hashable = true};
	target->sortgrouprefs[0] = 1;
	return (Path *) create_agg_path(
		root, link->source, path, target, AGG_HASHED, AGGSPLIT_SIMPLE,
		list_make1(clause), NIL, NULL, Min(path->rows, owner->rows));
}

static Expr *
key_test(const Link *link, Param *param)
{
	ScalarArrayOpExpr *test = makeNode(ScalarArrayOpExpr);

	test->opno = link->equality;
	test->opfuncid = get_opcode(link->equality);
	test->useOr = true;
	test->inputcollid = link->collation;
	test->args = list_make2(link->column, param);
	test->location = -1;
	return (Expr *) test;
}

static double
count_values(PlannerInfo *root, Expr *expr, double rows)
{
	return estimate_num_groups(root, list_make1(expr), clamp_row_est(rows),
							   NULL, NULL);
}

static bool
is_filtered(const List *rels)
{
	ListCell *cell;

	foreach(cell, rels)
	{
		if (lfirst_node(RelOptInfo, cell)->baserestrictinfo != NIL)
			return true;
	}
	return false;
}

/* The tables that can be joined to a key's owner without making up rows of it. */
static List *
neighbors_of(const Finding *finding, const RelOptInfo *owner)
{
	Relids allowed = finding->root->all_baserels;
	List *neighbors = NIL;
	ListCell *cell;

	foreach(cell, finding->root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);

		if (join->jointype != JOIN_SEMI &&
			bms_overlap(owner->relids, join->syn_righthand))
			allowed = bms_intersect(allowed, join->syn_righthand);
		if (join->jointype == JOIN_FULL &&
			bms_overlap(owner->relids, join->syn_lefthand))
			allowed = bms_intersect(allowed, join->syn_lefthand);
	}
	foreach(cell, finding->steady)
	{
		if (bms_is_subset(lfirst_node(RelOptInfo, cell)->relids, allowed))
			neighbors = lappend(neighbors, lfirst(cell));
	}
	return neighbors;
}

/* Does a table give its joins all that the key reads?  It need not give a column that equals a constant. */
static bool
supplies(const RelOptInfo *owner, Expr *key)
{
	return list_difference(
			   pull_var_clause((Node *) key, PVC_INCLUDE_PLACEHOLDERS),
			   owner->reltarget->exprs) == NIL;
}

/* Makes a list for the link, and returns true, if there can be one and it is wanted. */
static bool
add_link(Finding *finding, Link link, Relids owners)
{
	PlannerInfo *root = finding->root;
	Oid array_type = get_array_type(exprType((Node *) link.key));
	ZmKeyList keys = {0};
	RelOptInfo *owner;
	int relid;

	/* An outer join can make up a row of the owner's, whose key must be NULL. */
	if (!OidIsValid(link.equality) || !OidIsValid(array_type) ||
		!bms_get_singleton_member(owners, &relid) ||
		!zm_passes_null((Node *) link.key) ||
		!list_member_ptr(finding->steady,
						 owner = root->simple_rel_array[relid]) ||
		!supplies(owner, link.key))
		return false;

	/* Repeated keys are told apart by the join's collation, which need not be their own. */
	if (OidIsValid(link.collation))
		link.key = canonicalize_ec_expression(
			link.key, exprType((Node *) link.key), link.collation);
	link.source =
		finding->must_be_exact || is_filtered(finding->steady)
			? zm_join_connected(root, owner, neighbors_of(finding, owner))
			: owner;
	keys.count =
		count_values(root, link.key, Min(link.source->rows, owner->rows));
	keys.share =
		keys.count /
		Max(count_values(root, link.column,
						 Max(finding->rel->tuples, finding->rel->rows)),
			count_values(root, link.key, Max(owner->tuples, owner->rows)));
	if (!finding->must_be_exact && keys.share > USEFUL_SHARE)
		return false;
	if ((keys.source = source_path(root, &link, owner)) == NULL)
		return false;

	/* The table's own clauses have the constant already. */
	if (IsA(link.origin, EquivalenceClass) &&
		((const EquivalenceClass *) link.origin)->ec_has_const)
		keys.share = 1;
	keys.param = SS_make_initplan_output_param(
		root, array_type, -1, exprCollation((Node *) link.key));
	keys.clause = key_test(&link, keys.param);
	finding->links = lappend(finding->links,
							 memcpy(palloc(sizeof(link)), &link, sizeof(link)));
	finding->key_lists = lappend(
		finding->key_lists, memcpy(palloc(sizeof(keys)), &keys, sizeof(keys)));
	return true;
}

static bool
is_column(const Finding *finding, Expr *expr, Relids relids)
{
	return bms_equal(relids, finding->rel->relids) &&
		   IsA(IsA(expr, RelabelType) ? ((RelabelType *) expr)->arg : expr,
			   Var) &&
		   zm_may_be_indexed(finding->root, finding->rel, (Node *) expr);
}

/* Inner joins and semijoins leave their equalities in equivalence classes. */
static void
link_by_class(Finding *finding, const EquivalenceClass *class)
{
	const EquivalenceMember *ours = NULL;
	ListCell *cell;

	if (class->ec_broken || class->ec_has_volatile ||
		(class->ec_has_const && !finding->must_be_exact))
		return;
	foreach(cell, class->ec_members)
	{
		const EquivalenceMember *member = lfirst(cell);

		if (member->em_is_child ||
			!bms_overlap(member->em_relids, finding->rel->relids))
			continue;
		if (ours != NULL ||
			!is_column(finding, member->em_expr, member->em_relids))
			return;
		ours = member;
	}
	foreach(cell, class->ec_members)
	{
		const EquivalenceMember *member = lfirst(cell);

		if (ours != NULL && member != ours && !member->em_is_child &&
			add_link(finding,
					 (Link){ours->em_expr, member->em_expr,
							get_opfamily_member(
								linitial_oid(class->ec_opfamilies),
								ours->em_datatype, member->em_datatype,
								BTEqualStrategyNumber),
							class->ec_collation, class},
					 member->em_relids))
			return;
	}
}

/* Is a clause of outer joins this one's, or that of another which lies on its right side? */
static bool
belongs_to(PlannerInfo *root, const RestrictInfo *rinfo,
		   const SpecialJoinInfo *join)
{
	Relids required = bms_intersect(rinfo->required_relids, root->all_baserels);

	return bms_overlap(required, join->syn_righthand) &&
		   bms_is_subset(required,
						 bms_union(join->syn_lefthand, join->syn_righthand));
}

/* Is this a clause of a left join or an antijoin that has the table on its right, and the key on its left? */
static bool
drops_our_rows(const Finding *finding, const RestrictInfo *rinfo, Relids owners)
{
	ListCell *cell;

	foreach(cell, finding->root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);

		if ((join->jointype == JOIN_LEFT || join->jointype == JOIN_ANTI) &&
			bms_is_subset(finding->rel->relids, join->syn_righthand) &&
			bms_is_subset(owners, join->syn_lefthand) &&
			belongs_to(finding->root, rinfo, join))
			return true;
	}
	return false;
}

static bool
keeps_our_rows(const Finding *finding, const SpecialJoinInfo *join)
{
	return join->jointype == JOIN_LEFT &&
		   !bms_overlap(finding->rel->relids, join->syn_righthand);
}

/* A pseudoconstant of the whole query is tested before the join starts, and a left join's own clause drops nothing. */
static bool
drops_nothing(const Finding *finding, const RestrictInfo *rinfo)
{
	ListCell *cell;

	if (rinfo->is_pushed_down)
		return rinfo->pseudoconstant &&
			   bms_is_subset(finding->root->all_baserels,
							 rinfo->required_relids);
	foreach(cell, finding->root->join_info_list)
	{
		if (keeps_our_rows(finding, lfirst(cell)) &&
			belongs_to(finding->root, rinfo, lfirst(cell)))
			return true;
	}
	return false;
}

static void
link_by_outer_join(Finding *finding, const RestrictInfo *rinfo)
{
	const OpExpr *op = (const OpExpr *) rinfo->clause;
	Relids owners;
	int side;

	if (rinfo->is_pushed_down || !rinfo->can_join ||
		rinfo->mergeopfamilies == NIL)
		return;
	side = bms_equal(rinfo->right_relids, finding->rel->relids);
	owners = side == 0 ? rinfo->right_relids : rinfo->left_relids;
	if (is_column(finding, list_nth(op->args, side),
				  side == 0 ? rinfo->left_relids : rinfo->right_relids) &&
		drops_our_rows(finding, rinfo, owners))
		add_link(finding,
				 (Link){list_nth(op->args, side), list_nth(op->args, !side),
						side == 0 ? op->opno : get_commutator(op->opno),
						op->inputcollid, rinfo},
				 owners);
}

/* Does a row that passes the lists surely pass this clause or class, which is of these relations? */
static bool
is_accounted_for(const Finding *finding, const void *origin, Relids relids)
{
	ListCell *cell;

	foreach(cell, finding->links)
	{
		const Link *link = lfirst(cell);

		if (bms_is_subset(link->origin == origin
							  ? bms_difference(relids, finding->rel->relids)
							  : relids,
						  link->source->relids))
			return true;
	}
	return bms_is_subset(relids, finding->optional);
}

static bool
clauses_are_accounted_for(const Finding *finding, const List *rinfos)
{
	ListCell *cell;

	foreach(cell, rinfos)
	{
		const RestrictInfo *rinfo = lfirst(cell);

		if (!drops_nothing(finding, rinfo) &&
			!is_accounted_for(finding, rinfo, rinfo->required_relids))
			return false;
	}
	return true;
}

static bool
is_exact(const Finding *finding)
{
	PlannerInfo *root = finding->root;
	Relids covered = bms_union(finding->rel->relids, finding->optional);
	ListCell *cell;

	/* Two lists from one source would pass keys that belong to different rows of it. */
	foreach(cell, finding->links)
	{
		Relids source = ((Link *) lfirst(cell))->source->relids;

		if (bms_overlap(covered, source))
			return false;
		covered = bms_union(covered, source);
	}
	if (!bms_is_subset(root->all_baserels, covered))
		return false;
	foreach(cell, root->eq_classes)
	{
		const EquivalenceClass *class = lfirst(cell);

		if (list_length(class->ec_members) > 1 && class->ec_sources != NIL &&
			!bms_is_subset(class->ec_relids, finding->rel->relids) &&
			!is_accounted_for(finding, class, class->ec_relids))
			return false;
	}
	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
	{
		if (!clauses_are_accounted_for(finding,
									   root->simple_rel_array[i]->joininfo))
			return false;
	}
	return true;
}

static void
sort_other_tables(Finding *finding)
{
	PlannerInfo *root = finding->root;
	ListCell *cell;

	foreach(cell, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);

		if (keeps_our_rows(finding, join))
			finding->optional =
				bms_add_members(finding->optional, join->syn_righthand);
	}

	/*
	 * Only the largest table gets lists, so no source has any of its own.  A row that is locked or
	 * changed may be joined again in a later version, whose key the list need not have.
	 */
	if (finding->rel != zm_largest_table(root, root->all_baserels) ||
		root->rowMarks != NIL ||
		(root->parse->commandType != CMD_SELECT &&
		 root->parse->commandType != CMD_INSERT))
		return;
	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
	{
		RelOptInfo *other = root->simple_rel_array[i];

		if (other != finding->rel && !bms_is_member(i, finding->optional) &&
			is_steady(root, other))
			finding->steady = lappend(finding->steady, other);
	}
}

/*
 * Sets the lists by which a table's search would gain.  If they must be exact, sets all that this
 * takes, and returns false if it cannot be done.
 */
bool
zm_find_key_lists(PlannerInfo *root, RelOptInfo *rel, bool must_be_exact,
				  ZmNarrowing *narrowing)
{
	Finding finding = {root, rel, must_be_exact};
	ListCell *cell;

	sort_other_tables(&finding);
	for (int i = -1; (i = bms_next_member(rel->eclass_indexes, i)) >= 0;)
		link_by_class(&finding, list_nth(root->eq_classes, i));
	foreach(cell, rel->joininfo)
		link_by_outer_join(&finding, lfirst(cell));
	*narrowing = (ZmNarrowing){finding.key_lists, .is_required = must_be_exact};
	return !must_be_exact || is_exact(&finding);
}
