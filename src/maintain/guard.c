/*
 * guard.c
 *	  Keeps an error in optional work from ending a VACUUM.
 *
 * Vacuuming a B-tree runs no index expression and no comparison function, and needs no room on
 * the disk.  Sealing runs both, and rollups take room.  A function can fail on a row that it once
 * accepted, because it has been replaced, or depends on search_path.  If that or a full disk
 * ended the VACUUM, the table would never be frozen or truncated.  Seals and rollups only save
 * time, so such work runs in a subtransaction, and an error becomes a warning.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "maintain/guard.h"

static bool
is_built_in(Oid object)
{
	return object < FirstGenbkiObjectId;
}

/*
 * Might comparing or hashing the index's values run user-defined code?  The
 * built-in functions for arrays, ranges and rows call those of their elements.
 */
static bool
support_can_fail(const ZmIndex *index)
{
	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *column = &index->columns[i];
		Oid type = getBaseType(column->type.oid);

		if (!zm_column_reads_values(column))
			continue;
		if ((column->class_kind != NULL &&
			 column->class_kind->id >= ZM_FIRST_FOREIGN_KIND) ||
			(column->type.compare != NULL &&
			 !is_built_in(column->type.compare->fn_oid)) ||
			(column->hash != NULL && !is_built_in(column->hash->fn_oid)) ||
			(!is_built_in(type) && !type_is_enum(type)))
			return true;
	}
	return false;
}

/* Might a row's values make summarizing it fail?  This loads no expression. */
bool
zm_summarizing_can_fail(const ZmIndex *index)
{
	return index->partial ||
		   !heap_attisnull(index->rel->rd_indextuple, Anum_pg_index_indexprs,
						   NULL) ||
		   support_can_fail(index);
}

static void
add_context(void *line)
{
	errcontext("%s", (const char *) line);
}

/*
 * A function keeps its state in its FmgrInfo, and an SQL function that an error has stopped
 * would go on from there at the next call.  So have the next call start afresh.
 */
static void
forget_state(FmgrInfo *function)
{
	if (function != NULL && !is_built_in(function->fn_oid))
		function->fn_extra = NULL;
}

static void
forget_support_state(const ZmIndex *index)
{
	for (const ZmColumn *column = index->columns;
		 column < index->columns + index->ncolumns; column++)
	{
		forget_state(column->type.compare);
		forget_state(column->element.compare);
		forget_state(column->subtype.compare);
		forget_state(column->hash);
	}
}

static void
warn_once(ZmGuard *guard, const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
	bool has_own_remedy =
		error->hint != NULL && (category == ERRCODE_INSUFFICIENT_RESOURCES ||
								category == ERRCODE_INTERNAL_ERROR);

	if (guard->warned)
		return;
	guard->warned = true;
	ereport(
		WARNING,
		(errcode(error->sqlerrcode),
		 errmsg("could not refresh all summaries of zonemap index \"%s\": %s",
				RelationGetRelationName(guard->index->rel), error->message),
		 errdetail("Queries stay correct, but may read more of the table."),
		 has_own_remedy ? errhint("%s", error->hint)
		 : zm_summarizing_can_fail(guard->index)
			 ? errhint("Repair the functions that the index uses. "
					   "zonemap_refresh() reports the error in full.")
			 : errhint("zonemap_refresh() reports the error in full.")));
}

/*
 * Calls work(arg) in a subtransaction, and returns its error, or NULL if it succeeded.
 * "doing" is a line for the error's context.  Calls may be nested.
 *
 * The work must release every pin and read stream that it takes, and none that
 * it did not take.  After a failure they are gone, and whatever pointed to them
 * must not be used again.  Nor may any ExprState or FmgrInfo that the work was calling.
 * It allocates in the caller's memory context.  A cancel is not caught.
 */
ErrorData *
zm_in_subtransaction(const char *doing, void (*work)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = add_context,
									 .arg = unconstify(char *, doing)};
	ErrorData *volatile error = NULL;

	Assert(!IsInParallelMode());
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);

	/*
	 * Other backends overlook a VACUUM's transaction ID, so no function may
	 * write rows.  The end of the subtransaction restores the setting.
	 */
	XactReadOnly = true;

	PG_TRY();
	{
		error_context_stack = &callback;
		work(arg);
		error_context_stack = callback.previous;
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}

/*
 * The same, but says whether it succeeded.  The guard's first failure becomes a warning.
 * With no guard, this just does the work.
 */
bool
zm_guarded(ZmGuard *guard, void (*work)(void *arg), void *arg)
{
	ErrorData *error = NULL;

	if (guard == NULL)
		work(arg);
	else
	{
		char *doing = psprintf("while refreshing zonemap index \"%s\"",
							   RelationGetRelationName(guard->index->rel));

		error = zm_in_subtransaction(doing, work, arg);
		pfree(doing);
	}
	if (error == NULL)
		return true;
	forget_support_state(guard->index);
	warn_once(guard, error);
	return false;
}
