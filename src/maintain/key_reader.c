/*
 * key_reader.c
 *	  Works out the key of a row of the table, and tests it.
 *
 * The locator names only pages, and unequal keys can share a normalized key.  So whether a row has
 * some key is settled here, from the row itself and by the operator class's equality.
 *
 * An access method is not told when a statement ends.  So a reader holds no pin and no
 * reference, and simply goes with its memory context.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "maintain/guard.h"
#include "storage/expressions.h"
#include "maintain/key_reader.h"

/* Starts a reader that lasts as long as the current memory context.  This is quick. */
void
zm_key_reader_init(ZmKeyReader *reader, Relation rel, Relation heap)
{
	*reader = (ZmKeyReader){.rel = rel,
							.heap = heap,
							.nkeys = IndexRelationGetNumberOfKeyAttributes(rel),
							.evaluates = zm_index_is_partial(rel),
							.context = CurrentMemoryContext};
	for (int i = 0; i < reader->nkeys; i++)
		reader->evaluates |=
			rel->rd_index->indkey.values[i] == InvalidAttrNumber;
}

/*
 * Compiles the expressions.  The session's cached copy will not do behind a shield, or for a
 * build or a check, which act as the table's owner.
 */
static void
prepare(ZmKeyReader *reader)
{
	Relation rel = reader->rel;
	bool afresh = reader->shield != NULL || InSecurityRestrictedOperation();
	MemoryContext old = MemoryContextSwitchTo(AllocSetContextCreate(
		reader->context, "zonemap key expressions", ALLOCSET_DEFAULT_SIZES));

	reader->scope = CreateStandaloneExprContext();
	reader->scope->ecxt_scantuple = MakeSingleTupleTableSlot(
		CreateTupleDescCopyConstr(RelationGetDescr(reader->heap)),
		&TTSOpsHeapTuple);
	reader->predicate = ExecInitQual(
		afresh ? zm_load_predicate(rel) : RelationGetIndexPredicate(rel), NULL);
	reader->expressions = ExecInitExprList(
		afresh ? zm_load_expressions(rel) : RelationGetIndexExpressions(rel),
		NULL);
	MemoryContextSwitchTo(old);
}

/*
 * Calls work(arg), which reads the keys of rows that the user need not be allowed to see.  It
 * must neither take a pin that outlasts it, nor release one.
 */
void
zm_key_reader_run(ZmKeyReader *reader, void (*work)(void *arg), void *arg)
{
	if (reader->evaluates && !reader->knows_shield)
	{
		MemoryContext old = MemoryContextSwitchTo(reader->context);

		reader->shield = zm_shield_create(reader->rel);
		reader->knows_shield = true;
		MemoryContextSwitchTo(old);
	}
	if (reader->shield != NULL)
		zm_run_shielded(reader->shield, work, arg);
	else
		work(arg);
}

/* Inside zm_key_reader_run(), calls work(arg) in a subtransaction.  False if it fails. */
bool
zm_key_reader_try(ZmKeyReader *reader, void (*work)(void *arg), void *arg)
{
	/* Compile first: a failure there is not the row's fault, and must be raised. */
	if (reader->evaluates && reader->scope == NULL)
		prepare(reader);
	if (zm_in_subtransaction(
			"while reading the key of another transaction's row", work, arg) ==
		NULL)
		return true;

	/* A function that was stopped halfway would go on from there, so compile them again. */
	if (reader->scope != NULL)
		MemoryContextDelete(reader->scope->ecxt_per_query_memory);
	reader->scope = NULL;
	return false;
}

/*
 * Sets "key" to a row's, or returns false if the row is outside a partial index.  The values
 * point into the tuple, or are in the current memory context.
 */
bool
zm_read_key(ZmKeyReader *reader, HeapTuple tuple, ZmRowKey *key)
{
	const int16 *attnos = reader->rel->rd_index->indkey.values;
	int expression = 0;

	if (reader->evaluates)
	{
		if (reader->scope == NULL)
			prepare(reader);
		ResetExprContext(reader->scope);
		ExecStoreHeapTuple(tuple, reader->scope->ecxt_scantuple, false);
		if (!ExecQual(reader->predicate, reader->scope))
			return false;
	}
	for (int i = 0; i < reader->nkeys; i++)
		key->values[i] =
			attnos[i] != InvalidAttrNumber
				? heap_getattr(tuple, attnos[i], RelationGetDescr(reader->heap),
							   &key->nulls[i])
				: ExecEvalExpr(list_nth(reader->expressions, expression++),
							   reader->scope, &key->nulls[i]);
	return true;
}

/* The locator's form of a key.  This may detoast, in the current memory context. */
ZmNormKey
zm_normalize_key(const ZmIndex *index, const ZmRowKey *key)
{
	ZmNormKey normkey;

	normkey.len = 0;
	for (int i = 0; i < index->locator.nkeys; i++)
		zm_normkeys_add_column(&normkey, &index->columns[i], &key->values[i],
							   &key->nulls[i], 1);
	return normkey;
}

static FmgrInfo *
look_up_equals(const ZmKeyReader *reader)
{
	Relation rel = reader->rel;
	FmgrInfo *equals =
		MemoryContextAlloc(reader->context, sizeof(FmgrInfo) * reader->nkeys);

	for (int i = 0; i < reader->nkeys; i++)
	{
		Oid opno =
			get_opfamily_member(rel->rd_opfamily[i], rel->rd_opcintype[i],
								rel->rd_opcintype[i], BTEqualStrategyNumber);

		if (!OidIsValid(opno))
			elog(ERROR, "missing equality operator in operator family %u",
				 rel->rd_opfamily[i]);
		fmgr_info_cxt(get_opcode(opno), &equals[i], reader->context);
	}
	return equals;
}

/* Are two keys the same?  Here a NULL equals a NULL. */
bool
zm_keys_equal(ZmKeyReader *reader, const ZmRowKey *a, const ZmRowKey *b)
{
	if (reader->equals == NULL)
		reader->equals = look_up_equals(reader);
	for (int i = 0; i < reader->nkeys; i++)
	{
		if (a->nulls[i] != b->nulls[i] ||
			(!a->nulls[i] &&
			 !DatumGetBool(FunctionCall2Coll(&reader->equals[i],
											 reader->rel->rd_indcollation[i],
											 a->values[i], b->values[i]))))
			return false;
	}
	return true;
}

/* Does a key pass all of a scan's tests?  None may be of an array or a row. */
bool
zm_key_passes(const ZmRowKey *key, ScanKey tests, int ntests)
{
	for (ScanKey test = tests; test < tests + ntests; test++)
	{
		bool isnull = key->nulls[test->sk_attno - 1];
		bool passes;

		if (test->sk_flags & SK_ISNULL)
			passes =
				test->sk_flags & (isnull ? SK_SEARCHNULL : SK_SEARCHNOTNULL);
		else
			passes = !isnull &&
					 DatumGetBool(FunctionCall2Coll(
						 &test->sk_func, test->sk_collation,
						 key->values[test->sk_attno - 1], test->sk_argument));
		if (!passes)
			return false;
	}
	return true;
}

/* Has a key a NULL that makes it differ from every other? */
bool
zm_nulls_excuse(Relation rel, const bool *nulls)
{
	return !rel->rd_index->indnullsnotdistinct &&
		   memchr(nulls, true, IndexRelationGetNumberOfKeyAttributes(rel)) !=
			   NULL;
}
