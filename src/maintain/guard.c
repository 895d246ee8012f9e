/*
 * guard.c
 *	  Keeps an error in user-defined code from ending a VACUUM.
 *
 * Vacuuming a B-tree runs no index expression and no comparison function, but
 * sealing runs both.  They can fail on a row that they once accepted: a
 * function has been replaced, or it depends on search_path.  If that ended the
 * VACUUM, the table's relfrozenxid would never advance.  Seals only save time,
 * so such work runs in a subtransaction, and an error becomes a warning.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "compat.h"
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
bool
zm_support_can_fail(const ZmIndex *index)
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
		   zm_support_can_fail(index);
}

/* May zm_guarded() be called?  A parallel VACUUM's leader is in parallel mode. */
bool
zm_guard_available(void)
{
	return ZM_HAVE_PARALLEL_SUBTRANSACTIONS || !IsInParallelMode();
}

static void
add_context(void *line)
{
	errcontext("%s", (const char *) line);
}

/*
 * A cancel must end the command.  So must the error of a parallel worker, which
 * the leader raises wherever it happens to be, but without the local context.
 */
static bool
is_failure_of_work(const ErrorData *error, const char *context_line)
{
	return error->sqlerrcode != ERRCODE_QUERY_CANCELED &&
		   error->context != NULL &&
		   strstr(error->context, context_line) != NULL;
}

static void
warn_once(ZmGuard *guard, const ErrorData *error)
{
	if (guard->warned)
		return;
	guard->warned = true;
	ereport(
		WARNING,
		(errcode(error->sqlerrcode),
		 errmsg("could not refresh all summaries of zonemap index \"%s\": %s",
				RelationGetRelationName(guard->rel), error->message),
		 errdetail("Queries stay correct, but may read more of the table."),
		 errhint("Repair the functions that the index uses. "
				 "zonemap_refresh() reports the error in full.")));
}

/*
 * Calls work(arg) in a subtransaction, and returns its error, or NULL if it succeeded.
 * "doing" is a line for the error's context.  Calls may be nested.
 *
 * The work must release every pin and read stream that it takes, and none that
 * it did not take.  After a failure they are gone, and whatever pointed to them
 * must not be used again.  It allocates in the caller's memory context.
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

	Assert(zm_guard_available());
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

	if (error != NULL && !is_failure_of_work(error, doing))
		ReThrowError(error);
	return error;
}

/* The same, but says whether it succeeded.  The guard's first failure becomes a warning. */
bool
zm_guarded(ZmGuard *guard, void (*work)(void *arg), void *arg)
{
	ErrorData *error =
		zm_in_subtransaction(psprintf("while refreshing zonemap index \"%s\"",
									  RelationGetRelationName(guard->rel)),
							 work, arg);

	if (error == NULL)
		return true;
	warn_once(guard, error);
	return false;
}
