/*
 * buffer.c
 *	  Finding pages in the buffer cache, with few misses in the processor's.
 *
 * A search of the shared buffer table is a third of the cost of a sweep over the
 * leaves, so a backend notes where it last found each.  A note can be out of
 * date in any way: ReadRecentBuffer() checks what the buffer holds.  Higher pages
 * have no notes, because all backends would queue for their header locks.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "storage/smgr.h"

#include "compat.h"
#include "tree/buffer.h"

typedef struct Note
{
	Oid rel;
	BlockNumber block;
	Buffer buffer; /* a shared one */
} Note;

/* Enough for 128 MB of leaves.  Those that are never used take no memory. */
static Note notes[16384];

/*
 * The lesser of end and the relation's length, mostly without a system call.
 *
 * The length that smgr last saw can only be too short: a truncation takes an
 * exclusive lock and sends an invalidation, which we took in with our own lock.
 */
BlockNumber
zm_clamp_to_length(Relation rel, BlockNumber end)
{
	BlockNumber length =
		RelationGetSmgr(rel)->smgr_cached_nblocks[MAIN_FORKNUM];

	if (length == InvalidBlockNumber || length < end)
		length = RelationGetNumberOfBlocks(rel);
	return Min(length, end);
}

static bool
exists(Relation rel, BlockNumber block)
{
	return block <= MaxBlockNumber &&
		   zm_clamp_to_length(rel, block + 1) > block;
}

static inline Note *
note_for(Relation rel, BlockNumber block)
{
	return &notes[(murmurhash32(RelationGetRelid(rel)) + block) %
				  lengthof(notes)];
}

static inline Buffer
noted_buffer(Relation rel, BlockNumber block)
{
	const Note *note = note_for(rel, block);

	return note->rel == RelationGetRelid(rel) && note->block == block
			   ? note->buffer
			   : InvalidBuffer;
}

/* InvalidBuffer if the block lies beyond the end. */
Buffer
zm_pin_page(Relation rel, BlockNumber block)
{
	return exists(rel, block) ? ReadBuffer(rel, block) : InvalidBuffer;
}

/*
 * ReadRecentBuffer() may not raise the usage count, and would then let a busy
 * page be evicted.  That makes no difference while the count is at its highest.
 */
static inline bool
is_most_used(Buffer buffer)
{
	uint32 state = pg_atomic_read_u32(&GetBufferDescriptor(buffer - 1)->state);

	return BUF_STATE_GET_USAGECOUNT(state) == BM_MAX_USAGE_COUNT;
}

/* The same as zm_pin_page(), by way of the notes. */
Buffer
zm_pin_leaf(Relation rel, BlockNumber block)
{
	Buffer buffer = noted_buffer(rel, block);

	if (buffer != InvalidBuffer && is_most_used(buffer) &&
		ReadRecentBuffer(zm_file_of(rel), MAIN_FORKNUM, block, buffer))
	{
		pgstat_count_buffer_read(rel);
		pgstat_count_buffer_hit(rel);
		return buffer;
	}

	buffer = zm_pin_page(rel, block);
	if (buffer > InvalidBuffer)
		*note_for(rel, block) = (Note){RelationGetRelid(rel), block, buffer};
	return buffer;
}

/* The misses on a page's ends are most of the cost of a visit. */
static const char *
expect_buffer(Buffer buffer)
{
	const char *page;

	if (buffer <= InvalidBuffer)
		return NULL;

	page = BufferBlocks + (Size) (buffer - 1) * BLCKSZ;
	zm_prefetch(GetBufferDescriptor(buffer - 1));
	zm_prefetch(page);
	zm_prefetch(page + BLCKSZ - 1);
	return page;
}

/* Announces a page that will be read next, so that the wait overlaps other work. */
void
zm_expect_page(Relation rel, BlockNumber block)
{
	expect_buffer(PrefetchBuffer(rel, MAIN_FORKNUM, block).recent_buffer);
}

/*
 * The same for a leaf, which need not exist.  Returns NULL, or an address that
 * is good for more prefetching and for nothing else.
 */
const char *
zm_expect_leaf(Relation rel, BlockNumber block)
{
	Buffer buffer = noted_buffer(rel, block);

	if (buffer == InvalidBuffer && exists(rel, block))
		buffer = PrefetchBuffer(rel, MAIN_FORKNUM, block).recent_buffer;
	return expect_buffer(buffer);
}
