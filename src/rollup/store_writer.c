/*
 * store_writer.c
 *	  Writes rollups, and reuses the room that old ones leave.
 *
 * Only the sealer writes, so there is one writer at a time.  It starts by going through all the
 * shelves, to learn where there is room.  On the way it drops the pieces that the directory does
 * not list, which an error or a crash left behind.
 *
 * A rollup is first taken off the directory, then removed, then written anew, and listed last.
 * Each step changes one page, and stopping after any of them leaves the segment with none.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "rollup/store.h"
#include "storage/meta.h"
#include "storage/wait.h"
#include "storage/wal.h"

/* A shelf with less room than this is not gone back to. */
#define MIN_ROOM 256

struct ZmStoreWriter
{
	const ZmIndex *index;
	MemoryContext context;
	ZmDirectory directory;
	BlockNumber first_shelf;
	List *
		roomy; /* blocks of shelves that may have room; the last is tried first */
};

static void
note_room(ZmStoreWriter *writer, BlockNumber block)
{
	MemoryContext old = MemoryContextSwitchTo(writer->context);

	writer->roomy = lappend_oid(writer->roomy, block);
	MemoryContextSwitchTo(old);
}

/* Replaces the contents of a locked shelf, and unlocks it. */
static void
write_shelf(const ZmStoreWriter *writer, Buffer buffer, const ZmShelf *contents)
{
	zm_write(writer->index->logged, buffer,
			 PageGetContents(BufferGetPage(buffer)), contents,
			 offsetof(ZmShelf, pieces) + contents->used);
	UnlockReleaseBuffer(buffer);
}

/* Removes a shelf's piece of a segment's version.  Returns the block of the next one, or 0. */
static BlockNumber
remove_piece(ZmStoreWriter *writer, BlockNumber block, uint32 segment,
			 uint32 version)
{
	ZmShelf *shelf;
	Buffer buffer = zm_shelf_lock(writer->index, block, true, &shelf);
	ZmShelf kept;
	BlockNumber next = 0;

	kept.next = shelf->next;
	kept.used = 0;
	for (uint32 at = 0, size; at < shelf->used; at += size)
	{
		ZmPiece piece = zm_piece_at(writer->index, buffer, at);

		size = sizeof(piece) + piece.len;
		if (piece.segment == segment && piece.version == version)
			next = piece.next;
		else
		{
			memcpy(kept.pieces + kept.used, shelf->pieces + at, size);
			kept.used += size;
		}
	}
	write_shelf(writer, buffer, &kept);
	note_room(writer, block);
	return next;
}

/* Drops a shelf's unlisted pieces, notes its room, and returns the next shelf. */
static BlockNumber
survey_shelf(ZmStoreWriter *writer, BlockNumber block,
			 const ZmDirEntry *entries, uint32 nentries)
{
	ZmPiece strays[ZM_SHELF_ROOM / sizeof(ZmPiece)];
	int nstrays = 0;
	ZmShelf *shelf;
	Buffer buffer = zm_shelf_lock(writer->index, block, false, &shelf);
	BlockNumber next = shelf->next;

	for (uint32 at = 0; at < shelf->used;)
	{
		ZmPiece piece = zm_piece_at(writer->index, buffer, at);

		if (piece.segment >= nentries || entries[piece.segment].block == 0 ||
			entries[piece.segment].version != piece.version)
			strays[nstrays++] = piece;
		at += sizeof(piece) + piece.len;
	}

	/*
	 * A new shelf is added at the file's end and the list's front, so blocks must fall.
	 * That stops a damaged loop.
	 */
	if (next >= block)
		zm_corrupt(writer->index->rel, block,
				   "The next page of rollups is out of range.");
	if (ZM_SHELF_ROOM - shelf->used >= MIN_ROOM)
		note_room(writer, block);
	UnlockReleaseBuffer(buffer);

	for (int i = 0; i < nstrays; i++)
		(void) remove_piece(writer, block, strays[i].segment,
							strays[i].version);
	return next;
}

/* Copies the whole directory, which has eight bytes for each segment. */
static ZmDirEntry *
read_entries(ZmDirectory *directory, uint32 *count)
{
	ZmDirEntry *entries = palloc(sizeof(ZmDirEntry));
	ZmDirEntry *page;
	Buffer buffer;

	for (*count = 0; (buffer = zm_directory_lock(directory, *count, false,
												 &page)) != InvalidBuffer;
		 *count += ZM_DIR_ENTRIES_PER_PAGE)
	{
		entries = repalloc(entries, sizeof(ZmDirEntry) *
										(*count + ZM_DIR_ENTRIES_PER_PAGE));
		memcpy(entries + *count, page,
			   sizeof(ZmDirEntry) * ZM_DIR_ENTRIES_PER_PAGE);
		UnlockReleaseBuffer(buffer);
	}
	return entries;
}

/* Prepares to write, in the current memory context.  The caller is the one sealer. */
ZmStoreWriter *
zm_store_writer_create(const ZmIndex *index)
{
	ZmRollupRoots roots = zm_meta_read_tail(index->rel).rollup_roots;
	ZmStoreWriter *writer = palloc(sizeof(ZmStoreWriter));
	ZmDirEntry *entries;
	uint32 count;

	*writer = (ZmStoreWriter){index, CurrentMemoryContext,
							  zm_directory_open(index, roots.directory),
							  roots.shelves};
	entries = read_entries(&writer->directory, &count);
	for (BlockNumber block = roots.shelves; block != 0;)
	{
		CHECK_FOR_INTERRUPTS();
		block = survey_shelf(writer, block, entries, count);
	}
	pfree(entries);
	return writer;
}

/* Adds a page that starts with this block number, and is otherwise empty. */
static BlockNumber
add_page(const ZmIndex *index, ZmPageType type, BlockNumber next)
{
	Buffer buffer = zm_new_page(index->rel, MAIN_FORKNUM);
	BlockNumber block = BufferGetBlockNumber(buffer);
	PGAlignedBlock page;
	ZmChange change;

	zm_page_init(page.data, type, ZM_CONTENTS_SIZE);
	memcpy(PageGetContents(page.data), &next, sizeof(next));
	zm_change_start(&change, index->logged);
	zm_change_new_page(&change, buffer, page.data);
	zm_change_finish(&change);
	UnlockReleaseBuffer(buffer);
	return block;
}

static void
write_roots(const ZmStoreWriter *writer)
{
	ZmRollupRoots roots = {writer->directory.first, writer->first_shelf};

	ZM_META_WRITE(writer->index, rollup_roots, roots);
}

/* Adds a page to the directory, which is at its last one. */
static void
extend_directory(ZmStoreWriter *writer)
{
	const ZmIndex *index = writer->index;
	BlockNumber block = add_page(index, ZM_PAGE_DIRECTORY, 0);
	Buffer last;

	if (writer->directory.first == 0)
	{
		writer->directory = zm_directory_open(index, block);
		write_roots(writer);
		return;
	}
	last = zm_read_page(index->rel, writer->directory.block, ZM_PAGE_DIRECTORY,
						true);
	zm_write(index->logged, last, PageGetContents(BufferGetPage(last)), &block,
			 sizeof(block));
	UnlockReleaseBuffer(last);
}

static void
write_entry(ZmStoreWriter *writer, uint32 segment, ZmDirEntry entry)
{
	ZmDirEntry *stored;
	Buffer buffer;

	while ((buffer = zm_directory_lock(&writer->directory, segment, true,
									   &stored)) == InvalidBuffer)
		extend_directory(writer);
	zm_write(writer->index->logged, buffer, stored, &entry, sizeof(entry));
	UnlockReleaseBuffer(buffer);
}

/* Locks a shelf that has room, adding one if need be. */
static Buffer
lock_roomy_shelf(ZmStoreWriter *writer, ZmShelf **shelf)
{
	for (;;)
	{
		Buffer buffer;

		if (writer->roomy == NIL)
		{
			writer->first_shelf =
				add_page(writer->index, ZM_PAGE_SHELF, writer->first_shelf);
			write_roots(writer);
			note_room(writer, writer->first_shelf);
		}
		buffer =
			zm_shelf_lock(writer->index, llast_oid(writer->roomy), true, shelf);
		if (ZM_SHELF_ROOM - (*shelf)->used >= MIN_ROOM)
			return buffer;
		UnlockReleaseBuffer(buffer);
		writer->roomy = list_delete_last(writer->roomy);
	}
}

/*
 * Writes the pieces from last to first, so that each can name the next one's block, and
 * returns the block of the first.  All but the first fill their shelves, so no shelf gets
 * two, which remove_piece() relies on.
 */
static BlockNumber
write_pieces(ZmStoreWriter *writer, ZmPiece piece, const StringInfoData *bytes)
{
	while (piece.left < (uint32) bytes->len)
	{
		ZmShelf *shelf;
		Buffer buffer = lock_roomy_shelf(writer, &shelf);
		ZmShelf contents;

		memcpy(&contents, shelf, offsetof(ZmShelf, pieces) + shelf->used);
		piece.len = Min(bytes->len - piece.left,
						ZM_SHELF_ROOM - shelf->used - sizeof(piece));
		piece.left += piece.len;
		memcpy(contents.pieces + contents.used, &piece, sizeof(piece));
		memcpy(contents.pieces + contents.used + sizeof(piece),
			   bytes->data + bytes->len - piece.left, piece.len);
		contents.used += sizeof(piece) + piece.len;
		piece.next = BufferGetBlockNumber(buffer);
		write_shelf(writer, buffer, &contents);
	}
	return piece.next;
}

/* Gives a segment this rollup, or none if "bytes" is NULL. */
void
zm_store_replace(ZmStoreWriter *writer, uint32 segment,
				 const StringInfoData *bytes)
{
	ZmDirEntry old = zm_directory_read(&writer->directory, segment);
	ZmDirEntry new = {0, old.version + 1};

	if (old.block != 0)
		write_entry(writer, segment, (ZmDirEntry){0, old.version});
	for (BlockNumber block = old.block; block != 0;)
		block = remove_piece(writer, block, segment, old.version);
	if (bytes == NULL)
		return;
	new.block = write_pieces(writer, (ZmPiece){segment, new.version}, bytes);
	zm_wait_point("roll-before-listing");
	write_entry(writer, segment, new);
}
