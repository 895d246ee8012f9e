/*
 * shelver.c
 *	  Writes rollups, and reuses the room that old ones leave.
 *
 * Only the sealer writes, so there is one shelver at a time.  It starts by going through all the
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

struct ZmShelver
{
	const ZmIndex *index;
	MemoryContext context;
	ZmDirectory directory;
	BlockNumber first_shelf;
	List *
		roomy; /* blocks of shelves that may have room; the last is tried first */
};

static void
note_room(ZmShelver *shelver, BlockNumber block)
{
	MemoryContext old = MemoryContextSwitchTo(shelver->context);

	shelver->roomy = lappend_oid(shelver->roomy, block);
	MemoryContextSwitchTo(old);
}

/* Replaces the contents of a locked shelf, and unlocks it. */
static void
write_shelf(const ZmShelver *shelver, Buffer buffer, const ZmShelf *contents)
{
	zm_write(shelver->index->logged, buffer,
			 PageGetContents(BufferGetPage(buffer)), contents,
			 offsetof(ZmShelf, pieces) + contents->used);
	UnlockReleaseBuffer(buffer);
}

/* Removes a shelf's piece of a segment's edition.  Returns the block of the next one, or 0. */
static BlockNumber
remove_piece(ZmShelver *shelver, BlockNumber block, uint32 segment,
			 uint32 edition)
{
	ZmShelf *shelf;
	Buffer buffer = zm_shelf_lock(shelver->index, block, true, &shelf);
	ZmShelf kept;
	BlockNumber next = 0;

	kept.next = shelf->next;
	kept.used = 0;
	for (uint32 at = 0, size; at < shelf->used; at += size)
	{
		ZmPiece piece = zm_piece_at(shelver->index, buffer, at);

		size = sizeof(piece) + piece.len;
		if (piece.segment == segment && piece.edition == edition)
			next = piece.next;
		else
		{
			memcpy(kept.pieces + kept.used, shelf->pieces + at, size);
			kept.used += size;
		}
	}
	write_shelf(shelver, buffer, &kept);
	note_room(shelver, block);
	return next;
}

/* Drops a shelf's unlisted pieces, notes its room, and returns the next shelf. */
static BlockNumber
survey_shelf(ZmShelver *shelver, BlockNumber block, const ZmListing *listings,
			 uint32 nlistings)
{
	ZmPiece strays[ZM_SHELF_ROOM / sizeof(ZmPiece)];
	int nstrays = 0;
	ZmShelf *shelf;
	Buffer buffer = zm_shelf_lock(shelver->index, block, false, &shelf);
	BlockNumber next = shelf->next;

	for (uint32 at = 0; at < shelf->used;)
	{
		ZmPiece piece = zm_piece_at(shelver->index, buffer, at);

		if (piece.segment >= nlistings || listings[piece.segment].block == 0 ||
			listings[piece.segment].edition != piece.edition)
			strays[nstrays++] = piece;
		at += sizeof(piece) + piece.len;
	}

	/*
	 * A new shelf is added at the file's end and the list's front, so blocks must fall.
	 * That stops a damaged loop.
	 */
	if (next >= block)
		zm_corrupt(shelver->index->rel, block,
				   "The next page of rollups is out of range.");
	if (ZM_SHELF_ROOM - shelf->used >= MIN_ROOM)
		note_room(shelver, block);
	UnlockReleaseBuffer(buffer);

	for (int i = 0; i < nstrays; i++)
		(void) remove_piece(shelver, block, strays[i].segment,
							strays[i].edition);
	return next;
}

/* Copies the whole directory, which has eight bytes for each segment. */
static ZmListing *
read_listings(ZmDirectory *directory, uint32 *count)
{
	ZmListing *listings = palloc(sizeof(ZmListing));
	ZmListing *page;
	Buffer buffer;

	for (*count = 0; (buffer = zm_directory_lock(directory, *count, false,
												 &page)) != InvalidBuffer;
		 *count += ZM_LISTINGS_PER_PAGE)
	{
		listings = repalloc(listings, sizeof(ZmListing) *
										  (*count + ZM_LISTINGS_PER_PAGE));
		memcpy(listings + *count, page,
			   sizeof(ZmListing) * ZM_LISTINGS_PER_PAGE);
		UnlockReleaseBuffer(buffer);
	}
	return listings;
}

/* Prepares to write, in the current memory context.  The caller is the one sealer. */
ZmShelver *
zm_shelver_create(const ZmIndex *index)
{
	ZmRollupRoots roots = zm_meta_read_tail(index->rel).rollup_roots;
	ZmShelver *shelver = palloc(sizeof(ZmShelver));
	ZmListing *listings;
	uint32 count;

	*shelver =
		(ZmShelver){index, CurrentMemoryContext,
					zm_directory_open(index, roots.directory), roots.shelves};
	listings = read_listings(&shelver->directory, &count);
	for (BlockNumber block = roots.shelves; block != 0;)
	{
		CHECK_FOR_INTERRUPTS();
		block = survey_shelf(shelver, block, listings, count);
	}
	pfree(listings);
	return shelver;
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
write_roots(const ZmShelver *shelver)
{
	zm_meta_write_rollup_roots(
		shelver->index->rel, shelver->index->logged,
		(ZmRollupRoots){shelver->directory.first, shelver->first_shelf});
}

/* Adds a page to the directory, which is at its last one. */
static void
extend_directory(ZmShelver *shelver)
{
	const ZmIndex *index = shelver->index;
	BlockNumber block = add_page(index, ZM_PAGE_DIRECTORY, 0);
	Buffer last;

	if (shelver->directory.first == 0)
	{
		shelver->directory = zm_directory_open(index, block);
		write_roots(shelver);
		return;
	}
	last = zm_read_page(index->rel, shelver->directory.block, ZM_PAGE_DIRECTORY,
						true);
	zm_write(index->logged, last, PageGetContents(BufferGetPage(last)), &block,
			 sizeof(block));
	UnlockReleaseBuffer(last);
}

static void
write_listing(ZmShelver *shelver, uint32 segment, ZmListing listing)
{
	ZmListing *stored;
	Buffer buffer;

	while ((buffer = zm_directory_lock(&shelver->directory, segment, true,
									   &stored)) == InvalidBuffer)
		extend_directory(shelver);
	zm_write(shelver->index->logged, buffer, stored, &listing, sizeof(listing));
	UnlockReleaseBuffer(buffer);
}

/* Locks a shelf that has room, adding one if need be. */
static Buffer
lock_roomy_shelf(ZmShelver *shelver, ZmShelf **shelf)
{
	for (;;)
	{
		Buffer buffer;

		if (shelver->roomy == NIL)
		{
			shelver->first_shelf =
				add_page(shelver->index, ZM_PAGE_SHELF, shelver->first_shelf);
			write_roots(shelver);
			note_room(shelver, shelver->first_shelf);
		}
		buffer = zm_shelf_lock(shelver->index, llast_oid(shelver->roomy), true,
							   shelf);
		if (ZM_SHELF_ROOM - (*shelf)->used >= MIN_ROOM)
			return buffer;
		UnlockReleaseBuffer(buffer);
		shelver->roomy = list_delete_last(shelver->roomy);
	}
}

/*
 * Writes the pieces from last to first, so that each can name the next one's block, and
 * returns the block of the first.  All but the first fill their shelves, so no shelf gets
 * two, which remove_piece() relies on.
 */
static BlockNumber
write_pieces(ZmShelver *shelver, ZmPiece piece, const StringInfoData *bytes)
{
	while (piece.left < (uint32) bytes->len)
	{
		ZmShelf *shelf;
		Buffer buffer = lock_roomy_shelf(shelver, &shelf);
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
		write_shelf(shelver, buffer, &contents);
	}
	return piece.next;
}

/* Gives a segment this rollup, or none if "bytes" is NULL. */
void
zm_shelver_replace(ZmShelver *shelver, uint32 segment,
				   const StringInfoData *bytes)
{
	ZmListing old = zm_directory_read(&shelver->directory, segment);
	ZmListing new = {0, old.edition + 1};

	if (old.block != 0)
		write_listing(shelver, segment, (ZmListing){0, old.edition});
	for (BlockNumber block = old.block; block != 0;)
		block = remove_piece(shelver, block, segment, old.edition);
	if (bytes == NULL)
		return;
	new.block = write_pieces(shelver, (ZmPiece){segment, new.edition}, bytes);
	zm_wait_point("roll-before-listing");
	write_listing(shelver, segment, new);
}
