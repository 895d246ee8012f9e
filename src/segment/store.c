/*
 * store.c
 *	  Reads objects from the pages that hold them.
 *
 * An object may be a few dozen bytes or many pages long, so it is stored in pieces, and a shelf
 * page holds pieces of several.  A directory gives the shelf of each object's first piece.
 *
 * A reader locks one page at a time, so VACUUM may rewrite the object under it.  Every piece
 * therefore names its object and version.  If the next one is not where it should be, the
 * reader does without that object.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "segment/store.h"
#include "storage/wait.h"

/* A place at the start of the directory whose first block the metapage gave. */
ZmDirectory
zm_directory_open(const ZmIndex *index, BlockNumber first)
{
	return (ZmDirectory){index, first, first, 0};
}

/* Moves straight to a later page of the directory, if there is a shortcut to it. */
static void
take_shortcut(ZmDirectory *directory, uint32 wanted)
{
	Buffer buffer = zm_read_page(directory->index->rel, directory->first,
								 ZM_PAGE_DIRECTORY, false);
	ZmDirectory shortcuts = zm_directory_open(
		directory->index,
		((ZmDirectoryPage *) PageGetContents(BufferGetPage(buffer)))
			->shortcuts);
	BlockNumber block;

	UnlockReleaseBuffer(buffer);

	/* This ends, as each level has a thousandth of the entries. */
	block = zm_directory_read(&shortcuts, wanted).block;
	if (block != 0)
	{
		directory->block = block;
		directory->number = wanted;
	}
}

/*
 * Locks the page with an object's directory entry.  Returns InvalidBuffer if the directory ends before
 * it, and is then at its last page.
 */
Buffer
zm_directory_lock(ZmDirectory *directory, uint32 object, bool exclusive,
				  ZmDirEntry **entry)
{
	uint32 wanted = object / ZM_DIR_ENTRIES_PER_PAGE;

	if (wanted < directory->number)
		*directory = zm_directory_open(directory->index, directory->first);
	if (wanted > directory->number + 1 && directory->first != 0)
		take_shortcut(directory, wanted);
	while (directory->block != 0)
	{
		Buffer buffer = zm_read_page(directory->index->rel, directory->block,
									 ZM_PAGE_DIRECTORY,
									 exclusive && directory->number == wanted);
		ZmDirectoryPage *page =
			(ZmDirectoryPage *) PageGetContents(BufferGetPage(buffer));
		BlockNumber next = page->next;

		*entry = &page->entries[object % ZM_DIR_ENTRIES_PER_PAGE];
		if (directory->number == wanted)
			return buffer;
		UnlockReleaseBuffer(buffer);
		if (next == 0)
			break;

		/* Pages are added at the file's end, so blocks must rise.  That stops a damaged loop. */
		if (next <= directory->block)
			zm_corrupt(directory->index->rel, directory->block,
					   "The directory's next page is out of range.");
		directory->block = next;
		directory->number++;
		CHECK_FOR_INTERRUPTS();
	}
	return InvalidBuffer;
}

/* An object's directory entry, which is zeros if it has never had one. */
ZmDirEntry
zm_directory_read(ZmDirectory *directory, uint32 object)
{
	ZmDirEntry *stored;
	Buffer buffer = zm_directory_lock(directory, object, false, &stored);
	ZmDirEntry entry = {0};

	if (BufferIsValid(buffer))
	{
		entry = *stored;
		UnlockReleaseBuffer(buffer);
	}
	return entry;
}

/* Raises an error if a shortcut leads to another page than the directory's list does. */
void
zm_verify_shortcuts(const ZmIndex *index, BlockNumber first)
{
	ZmDirectory listed = zm_directory_open(index, first);

	for (uint32 number = 1; number < PG_UINT32_MAX / ZM_DIR_ENTRIES_PER_PAGE;
		 number++)
	{
		ZmDirectory direct;

		(void) zm_directory_read(&listed, number * ZM_DIR_ENTRIES_PER_PAGE);
		if (listed.number != number)
			return;
		direct = listed;
		take_shortcut(&direct, number);
		if (direct.block != listed.block)
			zm_corrupt(index->rel, listed.block,
					   "The shortcut to this page of the directory is wrong.");
	}
}

static Buffer
lock_shelf(const ZmIndex *index, BlockNumber block, bool exclusive,
		   ZmBufferLine *line, ZmShelf **shelf)
{
	Buffer buffer =
		zm_read_next_page(index->rel, block, ZM_PAGE_SHELF, exclusive, line);

	*shelf = (ZmShelf *) PageGetContents(BufferGetPage(buffer));
	if ((*shelf)->used > ZM_SHELF_ROOM)
		zm_corrupt(index->rel, block,
				   "The page holds more than it has room for.");
	return buffer;
}

/* Locks a shelf, and checks its header. */
Buffer
zm_shelf_lock(const ZmIndex *index, BlockNumber block, bool exclusive,
			  ZmShelf **shelf)
{
	return lock_shelf(index, block, exclusive, NULL, shelf);
}

/* The piece that starts at this offset of a locked shelf, checked to lie within it. */
ZmPiece
zm_piece_at(const ZmIndex *index, Buffer buffer, uint32 offset)
{
	const ZmShelf *shelf =
		(const ZmShelf *) PageGetContents(BufferGetPage(buffer));
	ZmPiece piece = {0};

	if (offset + sizeof(piece) <= shelf->used)
		memcpy(&piece, shelf->pieces + offset, sizeof(piece));
	if (piece.len == 0 || piece.len > shelf->used - offset - sizeof(piece) ||
		piece.len > piece.left ||
		(piece.next == 0) != (piece.len == piece.left) ||
		piece.left > MaxAllocSize / 16)
		zm_corrupt(index->rel, BufferGetBlockNumber(buffer),
				   "A piece of a rollup or a stripe is out of range.");
	return piece;
}

/* Appends the piece that "at" names and moves on to the next, or returns false if it has gone. */
static bool
copy_piece(const ZmIndex *index, uint32 object, ZmDirEntry *at, uint32 *left,
		   ZmBufferLine *line, StringInfo bytes)
{
	ZmShelf *shelf;
	Buffer buffer = lock_shelf(index, at->block, false, line, &shelf);
	bool found = false;

	for (uint32 offset = 0; offset < shelf->used && !found;)
	{
		ZmPiece piece = zm_piece_at(index, buffer, offset);

		offset += sizeof(piece) + piece.len;
		found = piece.object == object && piece.version == at->version &&
				(bytes->len == 0 || piece.left == *left);
		if (!found)
			continue;
		enlargeStringInfo(bytes, (int) piece.left + ZM_READ_SLACK);
		appendBinaryStringInfoNT(bytes, shelf->pieces + offset - piece.len,
								 (int) piece.len);
		*left = piece.left - piece.len;
		at->block = piece.next;
	}
	UnlockReleaseBuffer(buffer);
	return found;
}

/* Copies the object that a directory entry names.  Returns false if there is none, or it has gone. */
bool
zm_store_read(const ZmIndex *index, uint32 object, ZmDirEntry entry,
			  StringInfo bytes)
{
	/* The next object mostly lies in line with this one.  A wrong guess only costs time. */
	static ZmBufferLine line;
	uint32 left = 0;

	resetStringInfo(bytes);
	while (entry.block != 0)
	{
		zm_wait_point(bytes->len == 0 ? "store-after-directory"
									  : "store-between-pieces");
		if (!copy_piece(index, object, &entry, &left, &line, bytes))
			return false;
	}
	if (bytes->len > 0)
		memset(bytes->data + bytes->len, 0, ZM_READ_SLACK);
	return bytes->len > 0;
}
