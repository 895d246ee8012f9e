/*
 * stream.c
 *	  Reads ranges of heap blocks, and reads ahead once they turn out cold.
 *
 * Setting up read-ahead costs about as much as a warm lookup's pages do, so
 * pages are read one by one until the first that is not in the buffer cache.
 *
 * From then on a read stream does the work.  On servers that have none, we tell
 * the kernel of the coming blocks with PrefetchBuffer().
 */
#include "postgres.h"

#include "executor/instrument.h"
#include "miscadmin.h"
#include "utils/spccache.h"

#include "compat.h"
#include "heap/stream.h"

#if ZM_HAVE_READ_STREAM
#include "storage/read_stream.h"
#endif

#define CACHE_LINE 64

static BlockNumber
next_block(ZmStream *stream, ZmTag *tag)
{
	ZmBlockRange *range = &stream->range;
	BlockNumber block;

	while ((block = zm_range_next(range)) == InvalidBlockNumber)
	{
		if (stream->exhausted || !stream->source(stream->arg, range))
		{
			stream->exhausted = true;
			range->first = range->end;
			return InvalidBlockNumber;
		}
		range->end = zm_clamp_to_length(stream->heap, range->end);
	}
	*tag = range->tag;
	return block;
}

static Buffer
read_block(ZmStream *stream, BlockNumber block)
{
	if (block == InvalidBlockNumber)
		return InvalidBuffer;
	if (stream->warms)
		return zm_read_in_line(stream->heap, block, &stream->line);
	return ReadBufferExtended(stream->heap, MAIN_FORKNUM, block, RBM_NORMAL,
							  stream->strategy);
}

#if ZM_HAVE_READ_STREAM

typedef struct ZmReadAhead
{
	ReadStream *stream;
} ZmReadAhead;

static BlockNumber
feed_read_stream(ReadStream *read_stream, void *arg, void *tag)
{
	return next_block(arg, tag);
}

static void
ahead_init(ZmStream *stream)
{
	int flags =
		READ_STREAM_FULL | (stream->maintenance ? READ_STREAM_MAINTENANCE : 0);

	stream->ahead->stream = read_stream_begin_relation(
		flags, stream->strategy, stream->heap, MAIN_FORKNUM, feed_read_stream,
		stream, sizeof(ZmTag));
}

static Buffer
ahead_next(ZmStream *stream, ZmTag *tag)
{
	void *data;
	Buffer buffer = read_stream_next_buffer(stream->ahead->stream, &data);

	if (BufferIsValid(buffer))
		*tag = *(ZmTag *) data;
	return buffer;
}

static void
ahead_reset(ZmReadAhead *ahead)
{
	read_stream_reset(ahead->stream);
}

static void
ahead_end(ZmReadAhead *ahead)
{
	read_stream_end(ahead->stream);
}

#else

#define MAX_DISTANCE 256

/* A ring of the blocks that the kernel has been told of. */
typedef struct ZmReadAhead
{
	int distance;
	int head;
	int count;
	BlockNumber blocks[MAX_DISTANCE];
	ZmTag tags[MAX_DISTANCE];
} ZmReadAhead;

static void
ahead_init(ZmStream *stream)
{
	Oid tablespace = stream->heap->rd_rel->reltablespace;
	int concurrency =
		stream->maintenance
			? get_tablespace_maintenance_io_concurrency(tablespace)
			: get_tablespace_io_concurrency(tablespace);

	/* As the read stream does, count sixteen blocks as one request. */
	stream->ahead->distance = Min(concurrency * 16 + 1, MAX_DISTANCE);
}

static Buffer
ahead_next(ZmStream *stream, ZmTag *tag)
{
	ZmReadAhead *ahead = stream->ahead;
	int head = ahead->head;

	while (ahead->count < ahead->distance)
	{
		int tail = (head + ahead->count) % MAX_DISTANCE;

		ahead->blocks[tail] = next_block(stream, &ahead->tags[tail]);
		if (ahead->blocks[tail] == InvalidBlockNumber)
			break;
		if (ahead->count++ > 0)
			PrefetchBuffer(stream->heap, MAIN_FORKNUM, ahead->blocks[tail]);
	}
	if (ahead->count == 0)
		return InvalidBuffer;

	ahead->head = (head + 1) % MAX_DISTANCE;
	ahead->count--;
	*tag = ahead->tags[head];
	return read_block(stream, ahead->blocks[head]);
}

static void
ahead_reset(ZmReadAhead *ahead)
{
	ahead->count = 0;
}

static void
ahead_end(ZmReadAhead *ahead)
{
}

#endif

/*
 * Sets up a stream of the ranges that "source" gives.  It allocates in the
 * context that is current now.
 */
void
zm_stream_begin(ZmStream *stream, Relation heap, BufferAccessStrategy strategy,
				ZmRangeSource source, void *arg)
{
	*stream = (ZmStream){.heap = heap,
						 .strategy = strategy,
						 .source = source,
						 .arg = arg,
						 .context = CurrentMemoryContext};
}

static int64
blocks_read(void)
{
	return pgBufferUsage.shared_blks_read + pgBufferUsage.local_blks_read;
}

static Buffer
next_buffer(ZmStream *stream, ZmTag *tag)
{
	BlockNumber block;
	Buffer buffer;
	int64 before;

	CHECK_FOR_INTERRUPTS();

	if (stream->cold)
	{
		if (stream->ahead == NULL)
		{
			MemoryContext old = MemoryContextSwitchTo(stream->context);

			stream->ahead = palloc0(sizeof(ZmReadAhead));
			ahead_init(stream);
			MemoryContextSwitchTo(old);
		}
		return ahead_next(stream, tag);
	}

	block = next_block(stream, tag);
	before = blocks_read();
	buffer = read_block(stream, block);
	stream->cold = blocks_read() != before;
	return buffer;
}

/*
 * Returns the next page, pinned, and its range's tag.  The caller releases it.
 * Once the source has run out, returns InvalidBuffer until the stream is reset.
 */
Buffer
zm_stream_next(ZmStream *stream, ZmTag *tag)
{
	Buffer buffer = stream->warm;

	*tag = stream->warm_tag;
	stream->warm = InvalidBuffer;
	if (!BufferIsValid(buffer))
		buffer = next_buffer(stream, tag);
	if (!stream->warms || !BufferIsValid(buffer))
		return buffer;

	/* A page that is in the buffer cache is seldom in the processor's. */
	stream->warm = next_buffer(stream, &stream->warm_tag);
	for (int at = 0; BufferIsValid(stream->warm) && at < BLCKSZ;
		 at += CACHE_LINE)
		zm_prefetch(BufferGetPage(stream->warm) + at);
	return buffer;
}

static void
release_warm(ZmStream *stream)
{
	if (BufferIsValid(stream->warm))
		ReleaseBuffer(stream->warm);
	stream->warm = InvalidBuffer;
}

/* Drops what was read ahead, and has the source asked again. */
void
zm_stream_reset(ZmStream *stream)
{
	release_warm(stream);
	if (stream->cold && stream->ahead != NULL)
		ahead_reset(stream->ahead);
	stream->range.first = stream->range.end;
	stream->exhausted = false;
	stream->cold = false;
}

/* Releases whatever was read ahead. */
void
zm_stream_end(ZmStream *stream)
{
	release_warm(stream);
	if (stream->ahead != NULL)
		ahead_end(stream->ahead);
	stream->ahead = NULL;
}
