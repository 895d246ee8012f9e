/*
 * verify.c
 *	  zonemap_verify(index): checks the index against its table.
 *
 * Under writes, or after a crash, a child may be ahead of its parent, so levels
 * are not compared with each other.  Each is compared with the rows that our
 * snapshot sees, all of which were summarized before it was taken.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relscan.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "am/am.h"
#include "api/access.h"
#include "api/table_rows.h"
#include "api/verify_rollups.h"
#include "api/verify_stripes.h"
#include "heap/chains.h"
#include "heap/visibility.h"
#include "locator/check.h"
#include "segment/segment.h"
#include "storage/meta.h"
#include "tree/tree_page.h"
#include "unique/unique.h"

PG_FUNCTION_INFO_V1(zonemap_verify);

/* The page that the walk is in at one level.  A missing page has block 0. */
typedef struct Level
{
	ZmAddress address;
	int position;
	bool open;
	char *stored;	  /* its entries */
	char *recomputed; /* and what the heap says that they should be */
} Level;

typedef struct Verifier
{
	ZmIndex *index;
	ZmVisibility visibility;
	ZmTableRows rows; /* keeps step with the walk over the leaves */
	bool may_have_seals;
	bool check_seals;
	int top;
	Level levels[ZM_MAX_LEVELS];
} Verifier;

/* Raises the error for the current entry of a level.  "column" may be NULL. */
static void
report(const Verifier *verifier, int level, const ZmColumn *column,
	   const char *problem)
{
	const ZmIndex *index = verifier->index;
	const Level *at = &verifier->levels[level];

	/* For a missing page, blame the entry that should point to it. */
	while (at->address.block == ZM_NO_CHILD)
		at++;
	ereport(
		ERROR,
		(errcode(ERRCODE_INDEX_CORRUPTED),
		 column != NULL
			 ? errmsg("zonemap index \"%s\" is corrupted at block %u, "
					  "column \"%s\"",
					  RelationGetRelationName(index->rel), at->address.block,
					  zm_column_name(index, column))
			 : errmsg("zonemap index \"%s\" is corrupted at block %u",
					  RelationGetRelationName(index->rel), at->address.block),
		 errdetail("Entry %d of level %d %s.", at->position, at->address.level,
				   problem),
		 errhint("Please REINDEX it.")));
}

static void
report_uncovered(const Verifier *verifier, int level, const ZmColumn *column,
				 BlockNumber block)
{
	report(verifier, level, column,
		   psprintf("does not cover a row of heap block %u", block));
}

static char *
entry_at(const Verifier *verifier, int level, char *entries)
{
	return entries + (Size) verifier->levels[level].position *
						 zm_layout(verifier->index, level)->width;
}

/* Checks that a search by this condition would reach the heap block. */
static void
check_found(const Verifier *verifier, const ZmCond *cond,
			const ZmColumn *column, BlockNumber block)
{
	for (int level = 0; level <= verifier->top; level++)
	{
		const ZmLayout *layout = zm_layout(verifier->index, level);
		const char *entry =
			entry_at(verifier, level, verifier->levels[level].stored);
		ZmVerdict verdict = ZM_SOME;

		if (zm_entry_state(entry) == ZM_OPEN)
			continue;
		zm_cond_judge(cond, &(ZmBatch){ZM_ENTRIES, 1, layout, entry}, &verdict);
		if (verdict == ZM_NONE || zm_entry_is_empty(layout, entry) ||
			!zm_cond_parts(cond, layout, entry,
						   zm_part_of_block(verifier->index, block)))
			report_uncovered(verifier, level, column, block);
	}
}

/* Checks the summaries that no comparison looks at. */
static void
check_covered(const Verifier *verifier, const ZmColumn *column,
			  const ZmValues *values, BlockNumber block)
{
	for (int level = 0; level <= verifier->top; level++)
	{
		const ZmField *fields =
			zm_layout(verifier->index, level)->fields + column->first_field;
		const char *entry =
			entry_at(verifier, level, verifier->levels[level].stored);

		for (const ZmField *field = fields; field < fields + column->nfields;
			 field++)
		{
			if (field->kind->covers != NULL &&
				zm_entry_state(entry) != ZM_OPEN &&
				!field->kind->covers(field, entry + field->offset, values))
				report_uncovered(verifier, level, column, block);
		}
	}
}

static void
check_row(const Verifier *verifier, BlockNumber block, const ZmNewRows *row)
{
	for (int c = 0; c < verifier->index->ncolumns; c++)
	{
		const ZmColumn *column = &verifier->index->columns[c];
		const ZmValues *values = &row->columns[c];

		check_covered(verifier, column, values, block);
		if (values->nnulls > 0)
			check_found(verifier, zm_cond_make(ZM_COND_IS_NULL, column), column,
						block);
		for (int i = 0; i < values->count; i++)
			check_found(verifier,
						zm_cond_compare(column, BTEqualStrategyNumber,
										column->input_type, values->datums[i]),
						column, block);
	}
}

/* Checks the rows under the current leaf, and recomputes its entries. */
static void
check_leaf_rows(Verifier *verifier)
{
	const ZmIndex *index = verifier->index;
	ZmTableRows *rows = &verifier->rows;
	Level *at = &verifier->levels[0];
	BlockNumber end =
		zm_zone_start(index, at->address.first_zone + index->reach[1]);

	for (; rows->block < end; zm_table_rows_advance(rows))
	{
		MemoryContext old = MemoryContextSwitchTo(rows->row_context);

		at->position = zm_zone_position(index, at->address,
										zm_zone_of_block(index, rows->block));
		check_row(verifier, rows->block, &rows->row);
		if (zm_has_locator(index))
			zm_locator_check_row(
				index, &rows->key, rows->block,
				zm_root_of(rows->scan->rs_rd, &rows->slot->tts_tid));
		zm_entry_add(zm_layout(index, 0), entry_at(verifier, 0, at->recomputed),
					 &rows->row);
		MemoryContextSwitchTo(old);
	}
}

/*
 * If the current entry's seal holds, checks its exact fields against the rows.
 */
static void
check_seal(Verifier *verifier, int level)
{
	const ZmLayout *layout = zm_layout(verifier->index, level);
	const Level *at = &verifier->levels[level];
	const char *recomputed = entry_at(verifier, level, at->recomputed);
	ZmEntrySpace entry;

	if (!verifier->check_seals ||
		zm_entry_state(entry_at(verifier, level, at->stored)) != ZM_SEALED ||
		zm_read_seals(&verifier->visibility, at->address, at->position, 1,
					  entry.data) == 0 ||
		zm_entry_state(entry.data) != ZM_SEALED)
		return;

	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];
		const char *summary = entry.data + field->offset;

		if (field->kind->is_exact != NULL &&
			field->kind->is_exact(field, summary) &&
			field->kind->is_exact(field, recomputed + field->offset) &&
			memcmp(summary, recomputed + field->offset, field->width) != 0)
			report(
				verifier, level, field->column,
				psprintf("is sealed, but has the wrong %s", field->kind->name));
	}
}

static void
check_header(const Verifier *verifier, int level)
{
	const Level *at = &verifier->levels[level];
	const char *entry = entry_at(verifier, level, at->stored);
	ZmSealState state = zm_entry_state(entry);
	bool possible = state == ZM_UNSEALED ||
					(state == ZM_SEALED && verifier->may_have_seals) ||
					(level == 0 ? state == ZM_SEALING || state == ZM_NARROWED
								: state == ZM_OPEN && at->open);

	if (!possible)
		report(verifier, level, NULL, "is in an impossible state");
	if (level > 0 && zm_entry_child(entry) == ZM_NO_CHILD &&
		!zm_entry_is_empty(zm_layout(verifier->index, level), entry))
		report(verifier, level, NULL, "has rows but no child");
}

static void
check_ranks(Verifier *verifier, int level)
{
	const ZmLayout *layout = zm_layout(verifier->index, level);
	Level *at = &verifier->levels[level];

	for (int i = 0; i < layout->nfields; i++)
	{
		ZmSummaries summaries =
			zm_layout_summaries(layout, i, at->stored, layout->fanout);

		if (summaries.field->kind->check_ranks == NULL)
			continue;
		at->position = summaries.field->kind->check_ranks(&summaries);
		if (at->position >= 0)
			report(verifier, level, summaries.field->column,
				   "is ranked out of order");
	}
}

static void
load_page(Verifier *verifier, ZmAddress address)
{
	Level *at = &verifier->levels[address.level];
	const Level *above = at + 1;
	ZmLockedPage page;
	BlockNumber parent;

	at->address = address;
	at->open = false;
	memset(at->stored, 0, ZM_CONTENTS_SIZE);
	memset(at->recomputed, 0, ZM_CONTENTS_SIZE);
	if (address.block == ZM_NO_CHILD)
		return;

	zm_lock_page(&page, verifier->index, address, false);
	memcpy(at->stored, page.entries, ZM_CONTENTS_SIZE);
	at->open = (page.opaque->flags & ZM_PAGE_OPEN) != 0;
	parent = page.opaque->parent;
	zm_unlock_page(&page);

	if (address.level == verifier->top)
	{
		if (parent == InvalidBlockNumber && !at->open)
			zm_corrupt(verifier->index->rel, address.block,
					   "The root is not open.");
	}
	else if (parent != above->address.block)
		report(verifier, address.level + 1, NULL,
			   "has a child that does not point back at it");
	/* The parent was read first, and nothing is opened a second time. */
	else if (at->open && zm_entry_state(entry_at(verifier, address.level + 1,
												 above->stored)) != ZM_OPEN)
		report(verifier, address.level + 1, NULL,
			   "is closed, but its child is not");
}

/* Checks a page and all that is under it, and recomputes its entries. */
static void
verify_page(Verifier *verifier, ZmAddress address)
{
	const ZmIndex *index = verifier->index;
	int level = address.level;
	const ZmLayout *layout = zm_layout(index, level);
	Level *at = &verifier->levels[level];

	CHECK_FOR_INTERRUPTS();
	load_page(verifier, address);
	check_ranks(verifier, level);
	if (level == 0)
		check_leaf_rows(verifier);

	for (int position = 0; position < layout->fanout; position++)
	{
		at->position = position;
		check_header(verifier, level);
		if (level > 0)
		{
			ZmAddress child = zm_child_address(
				index, address, position,
				zm_entry_child(entry_at(verifier, level, at->stored)));
			const ZmLayout *child_layout = zm_layout(index, child.level);

			if (child.block == ZM_NO_CHILD &&
				zm_zone_start(index, child.first_zone) >=
					verifier->visibility.nblocks)
				continue;
			verify_page(verifier, child);
			zm_entry_merge(layout, entry_at(verifier, level, at->recomputed),
						   child_layout,
						   verifier->levels[child.level].recomputed,
						   child_layout->fanout, NULL);
		}
		check_seal(verifier, level);
	}
}

/*
 * A build can leave out row versions that only older snapshots see.  A snapshot
 * taken since we locked the index is never one of those.
 */
static void
check_serves_snapshot(Relation rel, Snapshot snapshot)
{
	if (IsolationUsesXactSnapshot() && rel->rd_index->indcheckxmin &&
		!TransactionIdPrecedes(
			HeapTupleHeaderGetXmin(rel->rd_indextuple->t_data), snapshot->xmin))
		ereport(ERROR,
				(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				 errmsg("index \"%s\" is newer than the transaction's snapshot",
						RelationGetRelationName(rel)),
				 errhint("Verify it in a new transaction.")));
}

/* Release 2.0.0 accepted such a key, and a type can gain an order of its own at any time. */
static void
check_key_classes(Relation rel)
{
	const char *borrowing =
		zm_enforces_key(rel->rd_index) ? zm_borrowed_class(rel) : NULL;

	if (borrowing != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			 errmsg("zonemap index \"%s\" admits duplicates of its key",
					RelationGetRelationName(rel)),
			 errdetail_internal("%s", borrowing),
			 errhint(
				 "Delete any duplicates, call zonemap_add_type() for the type, and create the index again.")));
}

static void
verify_member(Oid index_oid)
{
	ZmAccess access = zm_access_member(index_oid, ZM_TO_INSPECT);
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	ZmIndex *index = access.index;
	Verifier *verifier = palloc0(sizeof(Verifier));
	ZmAddress root = zm_root_address(index);

	check_key_classes(index->rel);
	check_serves_snapshot(index->rel, snapshot);
	zm_table_rows_begin(&verifier->rows, index, access.heap, snapshot);
	(void) zm_meta_read_overlap(index->rel);
	(void) zm_meta_read_tail(index->rel);
	if (zm_has_locator(index))
		zm_locator_check(index);

	verifier->index = index;
	/* Release 1.0.0 sealed an index whose predicate folds to true. */
	verifier->may_have_seals = verifier->rows.predicate == NULL;
	verifier->check_seals = zm_seals_usable(index, snapshot);
	verifier->top = root.level;
	for (int level = 0; level <= root.level; level++)
	{
		verifier->levels[level].stored = palloc(ZM_CONTENTS_SIZE);
		verifier->levels[level].recomputed = palloc(ZM_CONTENTS_SIZE);
	}
	zm_visibility_begin(&verifier->visibility, index, access.heap);

	verify_page(verifier, root);
	if (verifier->rows.block != InvalidBlockNumber)
		zm_corrupt(index->rel, root.block,
				   psprintf("The tree does not reach a row of heap block %u.",
							verifier->rows.block));

	zm_table_rows_end(&verifier->rows);
	zm_visibility_end(&verifier->visibility);
	zm_verify_shortcuts(index,
						zm_meta_read_tail(index->rel).store_roots.directory);
	if (verifier->check_seals)
		zm_verify_rollups(index, access.heap, snapshot);
	if (verifier->check_seals && zm_has_stripes(index))
		zm_verify_stripes(index, access.heap, snapshot);
	zm_verify_uniqueness(access.heap, index->rel);
	UnregisterSnapshot(snapshot);
	zm_access_close(&access);
}

/* Raises an error at the first thing that is wrong with the index, or with a partition's. */
Datum
zonemap_verify(PG_FUNCTION_ARGS)
{
	List *members = zm_access_members(PG_GETARG_OID(0), ZM_TO_INSPECT);
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap_verify", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);

	for (int i = 0; i < list_length(members); i++)
	{
		verify_member(list_nth_oid(members, i));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
	PG_RETURN_VOID();
}
