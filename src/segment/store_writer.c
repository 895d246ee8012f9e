/*
 * store_writer.c
 *	  Writes objects, and reuses the room that old ones leave.
 *
 * An object is first taken off the directory, then removed, then written anew, and listed last.
 * Each step changes one page, and stopping after any of them leaves no such object.
 *
 * Between writers, the shelves that have room are in a free list.  A writer takes shelves off
 * it as it needs them, and at its end puts on those that it has left with room.  Only then does
 * it mark the store as tidy.  A writer that finds no such mark comes after an error or a crash.
 * It alone goes through all the shelves, to drop the pieces that the directory does not list and
 * to make the free list anew.  Format 2 has no mark, since release 2.0.0 would not take it away.
 *
 * There is one writer at a time, except in a parallel build.  There each has its own objects
 * and shelves, and they add pages under the relation's extension lock.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"

#include "segment/store.h"
#include "storage/meta.h"
#include "storage/wait.h"
#include "storage/wal.h"

/* A shelf with less room than this is not gone back to. */
#define MIN_ROOM 256

/*
 * On-disk format.  The free list goes from the directory's first page through the shelves, by
 * the "parent" in their special space.  These flags are there too.
 */
#define STORE_IS_TIDY 0x02
#define SHELF_IS_FREE 0x02

struct ZmStoreWriter
{
	const ZmIndex *index;
	MemoryContext context;
	ZmDirectory directory;
	bool is_new; /* this is a build, so the free list is of no use */
	bool needs_shortcuts;
	List *roomy; /* our shelves that may have room; the last is tried first */
};

/* Where a page is in the free list. */
typedef struct Link
{
	BlockNumber next;
	uint8 flags;
} Link;

static Link
read_link(Buffer buffer)
{
	const ZmPageOpaque *opaque = zm_page_opaque(BufferGetPage(buffer));

	return (Link){opaque->parent, opaque->flags};
}

static void
change_link(ZmChange *change, Buffer buffer, Link link)
{
	const ZmPageOpaque *stored = zm_page_opaque(BufferGetPage(buffer));
	ZmPageOpaque opaque = *stored;

	opaque.parent = link.next;
	opaque.flags = link.flags;
	zm_change_write(change, buffer, stored, &opaque, sizeof(opaque));
}

static void
write_link(const ZmStoreWriter *writer, Buffer buffer, Link link)
{
	ZmChange change;

	zm_change_start(&change, writer->index->logged);
	change_link(&change, buffer, link);
	zm_change_finish(&change);
}

static Buffer
lock_head(const ZmStoreWriter *writer)
{
	return zm_read_page(writer->index->rel, writer->directory.first,
						ZM_PAGE_DIRECTORY, true);
}

/* Puts a shelf on the free list if it has room, and is not there already. */
static void
give_back(const ZmStoreWriter *writer, BlockNumber block)
{
	Buffer head = lock_head(writer);
	ZmShelf *shelf;
	Buffer buffer = zm_shelf_lock(writer->index, block, true, &shelf);
	ZmChange change;

	zm_change_start(&change, writer->index->logged);
	if (ZM_SHELF_ROOM - shelf->used >= MIN_ROOM &&
		read_link(buffer).flags != SHELF_IS_FREE)
	{
		change_link(&change, buffer,
					(Link){read_link(head).next, SHELF_IS_FREE});
		change_link(&change, head, (Link){block, read_link(head).flags});
	}
	zm_change_finish(&change);
	UnlockReleaseBuffer(buffer);
	UnlockReleaseBuffer(head);
}

/* Takes the first shelf off the free list, or returns 0. */
static BlockNumber
take_free(const ZmStoreWriter *writer)
{
	Buffer head = lock_head(writer);
	BlockNumber block = read_link(head).next;

	if (block == writer->directory.first)
		zm_corrupt(writer->index->rel, block,
				   "The list of free shelves is broken.");
	if (block != 0)
	{
		ZmShelf *shelf;
		Buffer buffer = zm_shelf_lock(writer->index, block, true, &shelf);
		ZmChange change;

		/* Clearing the flag also stops a damaged loop. */
		if (read_link(buffer).flags != SHELF_IS_FREE)
			zm_corrupt(writer->index->rel, block,
					   "The list of free shelves is broken.");
		zm_change_start(&change, writer->index->logged);
		change_link(&change, head, (Link){read_link(buffer).next});
		change_link(&change, buffer, (Link){0});
		zm_change_finish(&change);
		UnlockReleaseBuffer(buffer);
	}
	UnlockReleaseBuffer(head);
	return block;
}

static void
note_room(ZmStoreWriter *writer, int position, BlockNumber block)
{
	MemoryContext old = MemoryContextSwitchTo(writer->context);

	writer->roomy = list_insert_nth_oid(writer->roomy, position, block);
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

/* Removes a shelf's piece of an object's version.  Returns the block of the next one, or 0. */
static BlockNumber
remove_piece(const ZmStoreWriter *writer, BlockNumber block, uint32 object,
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
		if (piece.object == object && piece.version == version)
			next = piece.next;
		else
		{
			memcpy(kept.pieces + kept.used, shelf->pieces + at, size);
			kept.used += size;
		}
	}
	write_shelf(writer, buffer, &kept);
	return next;
}

/* Drops a shelf's unlisted pieces, puts it on the new free list, and returns the next shelf. */
static BlockNumber
tidy_shelf(ZmStoreWriter *writer, BlockNumber block)
{
	ZmPiece pieces[ZM_SHELF_ROOM / sizeof(ZmPiece)];
	int npieces = 0;
	ZmShelf *shelf;
	Buffer buffer = zm_shelf_lock(writer->index, block, true, &shelf);
	BlockNumber next = shelf->next;

	for (uint32 at = 0; at < shelf->used; npieces++)
	{
		pieces[npieces] = zm_piece_at(writer->index, buffer, at);
		at += sizeof(ZmPiece) + pieces[npieces].len;
	}

	/*
	 * A new shelf is added at the file's end and the list's front, so blocks must fall.
	 * That stops a damaged loop.
	 */
	if (next >= block)
		zm_corrupt(writer->index->rel, block,
				   "The next shelf is out of range.");
	write_link(writer, buffer, (Link){0});
	UnlockReleaseBuffer(buffer);

	for (int i = 0; i < npieces; i++)
	{
		ZmDirEntry entry =
			zm_directory_read(&writer->directory, pieces[i].object);

		if (entry.block == 0 || entry.version != pieces[i].version)
			(void) remove_piece(writer, block, pieces[i].object,
								pieces[i].version);
	}
	give_back(writer, block);
	return next;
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

/* Adds a shelf, or else the directory's first page unless that is there.  Returns its block. */
static BlockNumber
add_to_roots(const ZmIndex *index, ZmPageType type)
{
	ZmStoreRoots roots;

	LockRelationForExtension(index->rel, ExclusiveLock);
	roots = zm_meta_read_tail(index->rel).store_roots;
	if (type == ZM_PAGE_SHELF)
		roots.shelves = add_page(index, type, roots.shelves);
	else if (roots.directory == 0)
		roots.directory = add_page(index, type, 0);
	ZM_META_WRITE(index, store_roots, roots);
	UnlockRelationForExtension(index->rel, ExclusiveLock);
	return type == ZM_PAGE_SHELF ? roots.shelves : roots.directory;
}

/*
 * Returns the directory page that a member of another names, adding one if there is none.
 * "offset" is that of the member.
 */
static BlockNumber
follow_or_add(const ZmIndex *index, BlockNumber from, Size offset)
{
	Buffer buffer;
	BlockNumber block;

	LockRelationForExtension(index->rel, ExclusiveLock);
	buffer = zm_read_page(index->rel, from, ZM_PAGE_DIRECTORY, true);
	memcpy(&block, PageGetContents(BufferGetPage(buffer)) + offset,
		   sizeof(block));
	if (block == 0)
		block = add_page(index, ZM_PAGE_DIRECTORY, 0);
	zm_write(index->logged, buffer,
			 PageGetContents(BufferGetPage(buffer)) + offset, &block,
			 sizeof(block));
	UnlockReleaseBuffer(buffer);
	UnlockRelationForExtension(index->rel, ExclusiveLock);
	return block;
}

/* Sets an entry of a directory, and returns whether that had to grow. */
static bool
write_entry(ZmDirectory *directory, uint32 number, ZmDirEntry entry)
{
	ZmDirEntry *stored;
	Buffer buffer;
	bool grew = false;

	while ((buffer = zm_directory_lock(directory, number, true, &stored)) ==
		   InvalidBuffer)
	{
		(void) follow_or_add(directory->index, directory->block,
							 offsetof(ZmDirectoryPage, next));
		grew = true;
	}
	zm_write(directory->index->logged, buffer, stored, &entry, sizeof(entry));
	UnlockReleaseBuffer(buffer);
	return grew;
}

/* Gives each page of the directory its shortcut, from the third on. */
static void
add_shortcuts(const ZmStoreWriter *writer)
{
	const ZmIndex *index = writer->index;
	ZmDirectory pages = zm_directory_open(index, writer->directory.first);
	ZmDirectory shortcuts = {0};
	ZmDirEntry *entry;
	Buffer buffer;

	for (uint32 number = 2;
		 number < PG_UINT32_MAX / ZM_DIR_ENTRIES_PER_PAGE &&
		 (buffer = zm_directory_lock(&pages, number * ZM_DIR_ENTRIES_PER_PAGE,
									 false, &entry)) != InvalidBuffer;
		 number++)
	{
		UnlockReleaseBuffer(buffer);
		if (shortcuts.first == 0)
			shortcuts = zm_directory_open(
				index, follow_or_add(index, pages.first,
									 offsetof(ZmDirectoryPage, shortcuts)));
		(void) write_entry(&shortcuts, number, (ZmDirEntry){pages.block});
	}
}

/*
 * Prepares to write, in the current memory context.  The caller is the one sealer, or else takes
 * part in a build and says "is_new".  After an error the writer must not be used again.
 */
ZmStoreWriter *
zm_store_writer_create(const ZmIndex *index, bool is_new)
{
	ZmStoreWriter *writer = palloc(sizeof(ZmStoreWriter));
	Buffer head;
	Link link;

	*writer = (ZmStoreWriter){
		index, CurrentMemoryContext,
		zm_directory_open(index, add_to_roots(index, ZM_PAGE_DIRECTORY)),
		is_new};
	if (is_new)
		return writer;

	head = lock_head(writer);
	link = read_link(head);
	write_link(writer, head,
			   (Link){link.flags == STORE_IS_TIDY ? link.next : 0});
	UnlockReleaseBuffer(head);
	if (link.flags == STORE_IS_TIDY)
		return writer;

	add_shortcuts(writer);
	for (BlockNumber block = zm_meta_read_tail(index->rel).store_roots.shelves;
		 block != 0;)
	{
		CHECK_FOR_INTERRUPTS();
		block = tidy_shelf(writer, block);
	}
	return writer;
}

/* Gives back the shelves that have room, and marks the store as tidy. */
void
zm_store_writer_finish(ZmStoreWriter *writer)
{
	Buffer head;

	for (int i = 0; i < list_length(writer->roomy); i++)
	{
		CHECK_FOR_INTERRUPTS();
		give_back(writer, list_nth_oid(writer->roomy, i));
	}
	if (writer->needs_shortcuts)
		add_shortcuts(writer);
	head = lock_head(writer);
	write_link(writer, head,
			   (Link){read_link(head).next,
					  writer->index->format >= 3 ? STORE_IS_TIDY : 0});
	UnlockReleaseBuffer(head);
}

/* Finds a shelf with room that is not the given one, adding one if need be.  Sets *room. */
static BlockNumber
find_room(ZmStoreWriter *writer, BlockNumber filled, uint32 *room)
{
	for (;; writer->roomy = list_delete_last(writer->roomy))
	{
		ZmShelf *shelf;
		Buffer buffer;
		BlockNumber block;

		if (writer->roomy == NIL)
		{
			block = writer->is_new ? 0 : take_free(writer);
			note_room(writer, 0,
					  block != 0 ? block
								 : add_to_roots(writer->index, ZM_PAGE_SHELF));
		}
		block = llast_oid(writer->roomy);
		buffer = zm_shelf_lock(writer->index, block, false, &shelf);
		*room = ZM_SHELF_ROOM - shelf->used;
		UnlockReleaseBuffer(buffer);
		if (*room >= MIN_ROOM && block != filled)
			return block;
	}
}

/* Takes an object away, if there is one.  Returns the last version that it had. */
uint32
zm_store_remove(ZmStoreWriter *writer, uint32 object)
{
	ZmDirEntry old = zm_directory_read(&writer->directory, object);
	int position = list_length(writer->roomy);

	if (old.block != 0)
		(void) write_entry(&writer->directory, object,
						   (ZmDirEntry){0, old.version});

	/* The next object gets these shelves in the same order, which is best for reading ahead. */
	for (BlockNumber block = old.block; block != 0;)
	{
		note_room(writer, position, block);
		block = remove_piece(writer, block, object, old.version);
	}
	return old.version;
}

/*
 * Writes an object that has been removed, or never was there.  All its pieces but the last fill
 * their shelves, so no shelf gets two, which remove_piece() relies on.
 */
void
zm_store_put(ZmStoreWriter *writer, uint32 object, uint32 version,
			 const StringInfoData *bytes)
{
	ZmPiece piece = {object, version, bytes->len};
	uint32 room;
	BlockNumber first = find_room(writer, 0, &room);

	for (BlockNumber block = first; block != 0; block = piece.next)
	{
		ZmShelf *shelf;
		ZmShelf contents;
		Buffer buffer;

		piece.len = Min(piece.left, room - sizeof(piece));
		piece.next =
			piece.len < piece.left ? find_room(writer, block, &room) : 0;

		buffer = zm_shelf_lock(writer->index, block, true, &shelf);
		memcpy(&contents, shelf, offsetof(ZmShelf, pieces) + shelf->used);
		memcpy(contents.pieces + contents.used, &piece, sizeof(piece));
		memcpy(contents.pieces + contents.used + sizeof(piece),
			   bytes->data + bytes->len - piece.left, piece.len);
		contents.used += sizeof(piece) + piece.len;
		write_shelf(writer, buffer, &contents);
		piece.left -= piece.len;
	}
	zm_wait_point("store-before-directory");
	writer->needs_shortcuts |=
		write_entry(&writer->directory, object, (ZmDirEntry){first, version});
}
