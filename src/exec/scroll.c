/*
 * scroll.c
 *	  Lets a cursor go back over the rows that a scan has returned.
 *
 * A cursor that is declared without SCROLL can still fetch backwards if its plan
 * can, as a sequential scan and a sort do.  Applications rely on that, so our
 * scans must be able to as well.  They search only forwards; under such a cursor
 * we note where each row was, and fetch it from there when it is wanted again.
 *
 * Neighboring rows share a note: (7,1) (7,2) (7,3) (9,5) takes two.  So a scan in
 * the table's order needs about eight bytes a page.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "storage/buffile.h"

#include "exec/scroll.h"

/* Later notes go to a temporary file. */
#define NOTES_IN_MEMORY 4096

/* Rows of one page at consecutive offsets, going up or down. */
typedef struct Note
{
	BlockNumber block;
	OffsetNumber first;
	OffsetNumber last;
} Note;

struct ZmScroll
{
	ScanState *node;
	ExecScanAccessMtd find_next;
	bool exhausted; /* find_next has returned its last row */
	int64 count;	/* of the notes */
	Note newest;	/* it may still grow, and is not stored yet */
	BufFile *file;

	/* The row last returned.  Before the first, "at" is -1; after the last, count. */
	int64 at;
	Note current;
	OffsetNumber offset;

	Note notes[NOTES_IN_MEMORY];
};

/*
 * Starts with no notes.  "find_next" must store the scan's next row in the
 * node's scan slot.
 */
ZmScroll *
zm_scroll_create(ScanState *node, ExecScanAccessMtd find_next)
{
	ZmScroll *scroll = palloc(sizeof(ZmScroll));

	scroll->node = node;
	scroll->find_next = find_next;
	scroll->file = NULL;
	zm_scroll_clear(scroll);
	return scroll;
}

static void
seek_note(ZmScroll *scroll, int64 number)
{
	off_t offset = (off_t) (number - NOTES_IN_MEMORY) * (off_t) sizeof(Note);

	if (BufFileSeek(scroll->file, 0, offset, SEEK_SET) != 0)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not seek in a cursor's temporary file")));
}

static void
store_note(ZmScroll *scroll, int64 number, Note note)
{
	if (number < NOTES_IN_MEMORY)
	{
		scroll->notes[number] = note;
		return;
	}
	if (scroll->file == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(scroll->node->ps.state->es_query_cxt);

		scroll->file = BufFileCreateTemp(false);
		MemoryContextSwitchTo(old);
	}
	seek_note(scroll, number);
	BufFileWrite(scroll->file, &note, sizeof(note));
}

static Note
load_note(ZmScroll *scroll, int64 number)
{
	Note note;

	Assert(number >= 0 && number < scroll->count);
	if (number == scroll->count - 1)
		return scroll->newest;
	if (number < NOTES_IN_MEMORY)
		return scroll->notes[number];
	seek_note(scroll, number);
	if (BufFileRead(scroll->file, &note, sizeof(note)) != sizeof(note))
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not read from a cursor's temporary file")));
	return note;
}

/* Notes a row that the scan has just found, and moves to it. */
static void
note_row(ZmScroll *scroll, ItemPointer tid)
{
	BlockNumber block = ItemPointerGetBlockNumber(tid);
	OffsetNumber offset = ItemPointerGetOffsetNumber(tid);
	Note *newest = &scroll->newest;

	/* No row comes twice, so a neighbor of the last goes on in the same direction. */
	if (scroll->count > 0 && newest->block == block &&
		abs(offset - newest->last) == 1)
		newest->last = offset;
	else
	{
		if (scroll->count > 0)
			store_note(scroll, scroll->count - 1, *newest);
		*newest = (Note){block, offset, offset};
		scroll->count++;
	}
	scroll->at = scroll->count - 1;
	scroll->current = *newest;
	scroll->offset = offset;
}

/* Moves one row on among the notes.  False if that passes an end of them. */
static bool
move(ZmScroll *scroll, bool forward)
{
	if (scroll->at >= 0 && scroll->at < scroll->count)
	{
		OffsetNumber end =
			forward ? scroll->current.last : scroll->current.first;

		if (scroll->offset != end)
		{
			scroll->offset += end > scroll->offset ? 1 : -1;
			return true;
		}
	}

	scroll->at =
		forward ? Min(scroll->at + 1, scroll->count) : Max(scroll->at - 1, -1);
	if (scroll->at < 0 || scroll->at == scroll->count)
		return false;
	scroll->current = load_note(scroll, scroll->at);
	scroll->offset = forward ? scroll->current.first : scroll->current.last;
	return true;
}

/* Returns the next row in the executor's direction, or an empty slot. */
TupleTableSlot *
zm_scroll_step(ZmScroll *scroll)
{
	ScanState *node = scroll->node;
	TupleTableSlot *slot = node->ss_ScanTupleSlot;
	bool forward = !ScanDirectionIsBackward(node->ps.state->es_direction);
	ItemPointerData tid;

	if (move(scroll, forward))
	{
		/* A row that our snapshot sees keeps its place for as long as that lasts. */
		ItemPointerSet(&tid, scroll->current.block, scroll->offset);
		if (!table_tuple_fetch_row_version(node->ss_currentRelation, &tid,
										   node->ps.state->es_snapshot, slot))
			elog(ERROR, "could not fetch a cursor's row again");
		return slot;
	}
	if (!forward || scroll->exhausted)
		return ExecClearTuple(slot);

	slot = scroll->find_next(node);
	scroll->exhausted = TupIsNull(slot);
	if (!scroll->exhausted)
		note_row(scroll, &slot->tts_tid);
	return slot;
}

/* Goes back to before the first row.  The same rows will come in the same order. */
void
zm_scroll_rewind(ZmScroll *scroll)
{
	scroll->at = -1;
}

/* Forgets all the rows, for a new search or for the end of the scan. */
void
zm_scroll_clear(ZmScroll *scroll)
{
	if (scroll->file != NULL)
		BufFileClose(scroll->file);
	scroll->file = NULL;
	scroll->exhausted = false;
	scroll->count = 0;
	scroll->at = -1;
}
