/*
 * store.h
 *	  The pages that hold the rollups, and the directory that finds a segment's.
 */
#ifndef ZM_STORE_H
#define ZM_STORE_H

#include "rollup/rollup.h"
#include "storage/page.h"

/* On-disk format: where a segment's rollup starts. */
typedef struct ZmDirEntry
{
	BlockNumber block; /* 0 if it has none */
	uint32 version;	   /* counts the times that it has been written */
} ZmDirEntry;

#define ZM_DIR_ENTRIES_PER_PAGE \
	((ZM_CONTENTS_SIZE - sizeof(ZmDirEntry)) / sizeof(ZmDirEntry))

/* On-disk format.  The directory is a list of these, in the order of the segments. */
typedef struct ZmDirectoryPage
{
	BlockNumber next; /* 0 if none */
	uint32 unused;
	ZmDirEntry entries[ZM_DIR_ENTRIES_PER_PAGE];
} ZmDirectoryPage;

/* On-disk format: what comes before each piece of a rollup.  It is not aligned. */
typedef struct ZmPiece
{
	uint32 segment;
	uint32 version;
	uint32 left;	  /* the rollup's bytes from this piece on */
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
extern Buffer zm_directory_lock(ZmDirectory *directory, uint32 segment,
								bool exclusive, ZmDirEntry **entry);
extern ZmDirEntry zm_directory_read(ZmDirectory *directory, uint32 segment);
extern Buffer zm_shelf_lock(const ZmIndex *index, BlockNumber block,
							bool exclusive, ZmShelf **shelf);
extern ZmPiece zm_piece_at(const ZmIndex *index, Buffer buffer, uint32 offset);
extern ZmRollup *zm_rollup_load(ZmDirectory *directory, uint32 segment,
								BlockNumber *block);

/* store_writer.c */
typedef struct ZmStoreWriter ZmStoreWriter;

extern ZmStoreWriter *zm_store_writer_create(const ZmIndex *index);
extern void zm_store_replace(ZmStoreWriter *writer, uint32 segment,
							 const StringInfoData *bytes);

#endif /* ZM_STORE_H */
