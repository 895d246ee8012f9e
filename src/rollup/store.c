/*
 * store.c
 *	  Reads rollups from the pages that hold them.
 *
 * A rollup may be a few dozen bytes or many pages long, so it is stored in pieces, and a shelf
 * page holds pieces of several.  A directory gives the shelf of each segment's first piece.
 *
 * A reader locks one page at a time, so VACUUM may rewrite the rollup under it.  Every piece
 * therefore names its segment and version.  If the next one is not where it should be, the
 * reader does without that rollup.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "rollup/store.h"
#include "storage/wait.h"

/* A place at the start of the directory whose first block the metapage gave. */
ZmDirectory
zm_directory_open(const ZmIndex *index, BlockNumber first)
{
	return (ZmDirectory){index, first, first, 0};
}

/*
 * Locks the page with a segment's directory entry.  Returns InvalidBuffer if the directory ends before
 * it, and is then at its last page.
 */
Buffer
zm_directory_lock(ZmDirectory *directory, uint32 segment, bool exclusive,
				  ZmDirEntry **entry)
{
	uint32 wanted = segment / ZM_DIR_ENTRIES_PER_PAGE;

	if (wanted < directory->number)
		*directory = zm_directory_open(directory->index, directory->first);
	while (directory->block != 0)
	{
		Buffer buffer = zm_read_page(directory->index->rel, directory->block,
									 ZM_PAGE_DIRECTORY,
									 exclusive && directory->number == wanted);
		ZmDirectoryPage *page =
			(ZmDirectoryPage *) PageGetContents(BufferGetPage(buffer));
		BlockNumber next = page->next;

		*entry = &page->entries[segment % ZM_DIR_ENTRIES_PER_PAGE];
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

/* A segment's directory entry, which is zeros if it has never had one. */
ZmDirEntry
zm_directory_read(ZmDirectory *directory, uint32 segment)
{
	ZmDirEntry *stored;
	Buffer buffer = zm_directory_lock(directory, segment, false, &stored);
	ZmDirEntry entry = {0};

	if (BufferIsValid(buffer))
	{
		entry = *stored;
		UnlockReleaseBuffer(buffer);
	}
	return entry;
}

/* Locks a shelf, and checks its header. */
Buffer
zm_shelf_lock(const ZmIndex *index, BlockNumber block, bool exclusive,
			  ZmShelf **shelf)
{
	Buffer buffer = zm_read_page(index->rel, block, ZM_PAGE_SHELF, exclusive);

	*shelf = (ZmShelf *) PageGetContents(BufferGetPage(buffer));
	if ((*shelf)->used > ZM_SHELF_ROOM)
		zm_corrupt(index->rel, block,
				   "The page holds more than it has room for.");
	return buffer;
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
				   "A piece of a rollup is out of range.");
	return piece;
}

/* A rollup that is being copied. */
typedef struct Copy
{
	uint32 segment;
	ZmDirEntry next;
	char *bytes;
	uint32 size;
	uint32 done;
} Copy;

/* Adds the next piece to the copy, or returns false if that has gone. */
static bool
copy_piece(const ZmIndex *index, Copy *copy)
{
	ZmShelf *shelf;
	Buffer buffer = zm_shelf_lock(index, copy->next.block, false, &shelf);
	bool found = false;

	for (uint32 at = 0; at < shelf->used && !found;)
	{
		ZmPiece piece = zm_piece_at(index, buffer, at);

		at += sizeof(piece) + piece.len;
		found = piece.segment == copy->segment &&
				piece.version == copy->next.version &&
				(copy->bytes == NULL || piece.left == copy->size - copy->done);
		if (!found)
			continue;
		if (copy->bytes == NULL)
		{
			/* The first piece gives the size.  Vectors are read by whole words, so add one. */
			copy->size = piece.left;
			copy->bytes = palloc(copy->size + sizeof(uint64));
			memset(copy->bytes + copy->size, 0, sizeof(uint64));
		}
		memcpy(copy->bytes + copy->done, shelf->pieces + at - piece.len,
			   piece.len);
		copy->done += piece.len;
		copy->next.block = piece.next;
	}
	UnlockReleaseBuffer(buffer);
	return found;
}

/*
 * Returns a segment's rollup in the current memory context, or NULL if it has none just now.
 * Sets "block" to the page that it starts on.  segment.c says whether it can be believed.
 */
ZmRollup *
zm_rollup_load(ZmDirectory *directory, uint32 segment, BlockNumber *block)
{
	Copy copy = {segment, zm_directory_read(directory, segment)};
	ZmRollup *rollup;
	ZmBlame blame;

	*block = copy.next.block;
	if (copy.next.block == 0)
		return NULL;
	while (copy.next.block != 0)
	{
		zm_wait_point(copy.done == 0 ? "rollup-after-listing"
									 : "rollup-between-pieces");
		if (!copy_piece(directory->index, &copy))
			return NULL;
	}
	zm_blame_begin(&blame, directory->index->rel, *block);
	rollup = zm_rollup_parse(directory->index, copy.bytes, (int) copy.size);
	zm_blame_end(&blame);
	return rollup;
}
