/*
 * expressions.c
 *	  Loads an index's expressions and predicate, past the session's cached copy.
 *
 * The relcache folds them once for a session.  Folding inlines SQL functions, and looks the
 * names in their bodies up in the search_path of that moment.  So whoever controls a session
 * can put functions of their own in its copy, which must then never run under another role, or
 * on rows that the session may not read.  Such code loads its own copy here.  It does not call
 * BuildIndexInfo() or RelationGetIndexExpressions().
 *
 * "User code" is a function that is not written in C, or a domain's constraint.  Any role may
 * have written it, and the names in it may be looked up as it runs.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "storage/expressions.h"

static Node *
stored_tree(Relation rel, AttrNumber column)
{
	bool isnull;
	Datum stored =
		SysCacheGetAttr(INDEXRELID, rel->rd_indextuple, column, &isnull);

	return isnull ? NULL : stringToNode(TextDatumGetCString(stored));
}

/* The expressions as they were written.  Nothing is folded, so no function runs. */
List *
zm_stored_expressions(Relation rel)
{
	return (List *) stored_tree(rel, Anum_pg_index_indexprs);
}

/* The same for the predicate.  NULL if there is none. */
Node *
zm_stored_predicate(Relation rel)
{
	return stored_tree(rel, Anum_pg_index_indpred);
}

/* What the expressions and the predicate name, besides built-in objects. */
typedef struct Names
{
	bool has_user_code;
	List *schemas;
} Names;

static bool
note_function(Oid function, void *arg)
{
	Names *names = arg;
	Oid language;

	if (function < FirstNormalObjectId)
		return false;
	language = GetSysCacheOid1(PROCOID, Anum_pg_proc_prolang,
							   ObjectIdGetDatum(function));
	names->has_user_code |=
		language != ClanguageId && language != INTERNALlanguageId;
	names->schemas =
		list_append_unique_oid(names->schemas, get_func_namespace(function));
	return false;
}

static bool
note_names(Node *node, void *arg)
{
	Names *names = arg;

	if (node == NULL)
		return false;
	names->has_user_code |= IsA(node, CoerceToDomain);
	if (IsA(node, Var) && exprType(node) >= FirstNormalObjectId)
		names->schemas = list_append_unique_oid(
			names->schemas,
			GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace,
							ObjectIdGetDatum(getBaseType(exprType(node)))));
	(void) check_functions_in_node(node, note_function, arg);
	return expression_tree_walker(node, note_names, arg);
}

static Names
names_in(Relation rel)
{
	Names names = {false};

	(void) note_names((Node *) zm_stored_expressions(rel), &names);
	(void) note_names(zm_stored_predicate(rel), &names);
	return names;
}

/* Do the expressions or the predicate call user code? */
bool
zm_has_user_code(Relation rel)
{
	return names_in(rel).has_user_code;
}

/* If they do, the schemas of their functions and of their columns' types.  Otherwise NIL. */
List *
zm_schemas_of_user_code(Relation rel)
{
	Names names = names_in(rel);

	return names.has_user_code ? names.schemas : NIL;
}

/* The expressions, folded now: as the current user, and under the current search_path. */
List *
zm_load_expressions(Relation rel)
{
	Node *folded =
		eval_const_expressions(NULL, (Node *) zm_stored_expressions(rel));

	fix_opfuncids(folded);
	return (List *) folded;
}

/* The same for the predicate, as a list of clauses that must all hold. */
List *
zm_load_predicate(Relation rel)
{
	Node *folded = eval_const_expressions(NULL, zm_stored_predicate(rel));
	List *clauses =
		make_ands_implicit(canonicalize_qual((Expr *) folded, false));

	fix_opfuncids((Node *) clauses);
	return clauses;
}

/*
 * Describes an index, so that its values can be computed from the table's rows.  If that takes
 * user code, we must be running as the owner, whose code it is.
 */
IndexInfo *
zm_index_info(Relation rel)
{
	const FormData_pg_index *form = rel->rd_index;
	IndexInfo *info = makeNode(IndexInfo);
	bool has_user_code = zm_has_user_code(rel);

	if (has_user_code && GetUserId() != rel->rd_rel->relowner)
		ereport(
			ERROR,
			(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			 errmsg("permission denied to run the functions of index \"%s\"",
					RelationGetRelationName(rel)),
			 errdetail(
				 "User-defined functions run as the owner of table \"%s\".",
				 get_rel_name(form->indrelid)),
			 errhint(
				 "Use a role that owns the table, or has MAINTAIN on it.")));
	if (has_user_code)
		zm_forget_inlined_code();

	info->ii_NumIndexAttrs = form->indnatts;
	info->ii_NumIndexKeyAttrs = form->indnkeyatts;
	memcpy(info->ii_IndexAttrNumbers, form->indkey.values,
		   sizeof(AttrNumber) * form->indnatts);
	info->ii_Expressions = zm_load_expressions(rel);
	info->ii_Predicate = zm_load_predicate(rel);
	info->ii_Unique = form->indisunique;
	info->ii_NullsNotDistinct = form->indnullsnotdistinct;
	info->ii_Am = rel->rd_rel->relam;
	info->ii_Context = CurrentMemoryContext;
	return info;
}
