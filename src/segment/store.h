/*
 * store.h
 *	  The pages that hold rollups and stripes, and the directory that finds them.
 *
 * The store knows only numbered objects, each a string of bytes with a version.
 */
#ifndef ZM_STORE_H
#define ZM_STORE_H

#include "lib/stringinfo.h"

#include "storage/index.h"
#include "storage/page.h"

/* So many bytes after an object that has been read can be read too, as unpacking does. */
#define ZM_READ_SLACK 128

/* On-disk format: where an object starts. */
typedef struct ZmDirEntry
{
	BlockNumber block; /* 0 if there is no such object */
	uint32 version;	   /* grows each time that it is written */
} ZmDirEntry;

#define ZM_DIR_ENTRIES_PER_PAGE \
	((ZM_CONTENTS_SIZE - sizeof(ZmDirEntry)) / sizeof(ZmDirEntry))

/* On-disk format.  The directory is a list of these, in the order of the objects. */
typedef struct ZmDirectoryPage
{
	BlockNumber next; /* 0 if none */

	/* In the first page: another directory, whose n'th entry names this one's n'th page; or 0. */
	BlockNumber shortcuts;
	ZmDirEntry entries[ZM_DIR_ENTRIES_PER_PAGE];
} ZmDirectoryPage;

/* On-disk format: what comes before each piece of an object.  It is not aligned. */
typedef struct ZmPiece
{
	uint32 object;
	uint32 version;
	uint32 left;	  /* the object's bytes from this piece on */
	BlockNumber next; /* of the next piece, or 0 */
	uint32 len;
} ZmPiece;

#define ZM_SHELF_ROOM (ZM_CONTENTS_SIZE - 2 * (int) sizeof(uint32))

/* On-disk format: a page of pieces.  All such pages are in one list. */
typedef struct ZmShelf
{
	BlockNumber next; /* 0 if none */
	uint32 used;
	char pieces[ZM_SHELF_ROOM];
} ZmShelf;

/* A place in the directory, which is quickest to move forwards. */
typedef struct ZmDirectory
{
	const ZmIndex *index;
	BlockNumber first; /* 0 if there is no directory */
	BlockNumber block;
	uint32 number; /* of that page, from 0 */
} ZmDirectory;

/* store.c */
extern ZmDirectory zm_directory_open(const ZmIndex *index, BlockNumber first);
extern Buffer zm_directory_lock(ZmDirectory *directory, uint32 object,
								bool exclusive, ZmDirEntry **entry);
extern ZmDirEntry zm_directory_read(ZmDirectory *directory, uint32 object);
extern void zm_verify_shortcuts(const ZmIndex *index, BlockNumber first);
extern Buffer zm_shelf_lock(const ZmIndex *index, BlockNumber block,
							bool exclusive, ZmShelf **shelf);
extern ZmPiece zm_piece_at(const ZmIndex *index, Buffer buffer, uint32 offset);
extern bool zm_store_read(const ZmIndex *index, uint32 object, ZmDirEntry entry,
						  StringInfo bytes);

/* store_writer.c */
typedef struct ZmStoreWriter ZmStoreWriter;

extern ZmStoreWriter *zm_store_writer_create(const ZmIndex *index, bool is_new);
extern uint32 zm_store_remove(ZmStoreWriter *writer, uint32 object);
extern void zm_store_put(ZmStoreWriter *writer, uint32 object, uint32 version,
						 const StringInfoData *bytes);
extern void zm_store_writer_finish(ZmStoreWriter *writer);

#endif /* ZM_STORE_H */
