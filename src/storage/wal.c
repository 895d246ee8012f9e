/*
 * wal.c
 *	  Atomic, logged changes to up to four index pages.
 *
 * The records are generic, so that replay needs no preloaded library.  The
 * GenericXLog API copies and compares whole pages, which would be most of the
 * cost of an insert; we know what changed, and assemble the record ourselves.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "storage/bufmgr.h"

#include "storage/wal.h"

/* Larger than a ZmFragment, so that a delta never outgrows what it describes. */
#define WORD sizeof(uint64)

/* Starts an empty change.  It will write WAL only if "logged". */
void
zm_change_start(ZmChange *change, bool logged)
{
	change->logged = logged;
	change->npages = 0;
}

static ZmPageChange *
page_change(ZmChange *change, Buffer buffer)
{
	ZmPageChange *page;

	for (int i = 0; i < change->npages; i++)
	{
		if (change->pages[i].buffer == buffer)
			return &change->pages[i];
	}

	Assert(change->npages < ZM_CHANGE_PAGES);
	page = &change->pages[change->npages++];
	page->buffer = buffer;
	page->contents = NULL;
	page->delta.len = 0;
	return page;
}

/*
 * Returns the bits that differ in the word at this offset, with its first byte
 * lowest.  Bytes from len on count as equal.
 */
static inline uint64
difference(const char *a, const char *b, Size at, Size len)
{
	uint64 left = 0;
	uint64 right = 0;

	if (likely(at + WORD <= len))
	{
		memcpy(&left, a + at, WORD);
		memcpy(&right, b + at, WORD);
	}
	else if (at < len)
	{
		memcpy(&left, a + at, len - at);
		memcpy(&right, b + at, len - at);
	}
	return pg_bswap64(pg_hton64(left ^ right));
}

/*
 * Notes that the len bytes at target, which points into the buffer's page, are
 * to become those at source.  Only the bytes that differ are kept, so source
 * may be reused at once.
 */
void
zm_change_write(ZmChange *change, Buffer buffer, const void *target,
				const void *source, Size len)
{
	Size base = (const char *) target - (const char *) BufferGetPage(buffer);
	ZmPageChange *page = NULL;

	Assert(base + len <= BLCKSZ);
	for (Size at = 0; at < len; at += WORD)
	{
		uint64 bits = difference(target, source, at, len);
		uint64 next;
		Size start;
		Size end;

		if (bits == 0)
			continue;
		start = at + pg_rightmost_one_pos64(bits) / BITS_PER_BYTE;
		for (; (next = difference(target, source, at + WORD, len)) != 0;
			 at += WORD)
			bits = next;
		end = at + pg_leftmost_one_pos64(bits) / BITS_PER_BYTE + 1;

		if (page == NULL)
			page = page_change(change, buffer);
		zm_delta_add(&page->delta, (ZmFragment){base + start, end - start},
					 (const char *) source + start, len - start);
	}
}

/*
 * Notes that the whole page is to get these contents, which must last until the
 * change is finished.
 */
void
zm_change_new_page(ZmChange *change, Buffer buffer, const char *contents)
{
	page_change(change, buffer)->contents = contents;
}

static void
apply(const ZmPageChange *change, char *page)
{
	if (change->contents != NULL)
		memcpy(page, change->contents, BLCKSZ);
	zm_delta_apply(&change->delta, page);
}

static void
apply_and_log(ZmChange *change)
{
	XLogRecPtr lsn;

	XLogBeginInsert();
	START_CRIT_SECTION();
	for (int i = 0; i < change->npages; i++)
	{
		ZmPageChange *page = &change->pages[i];

		apply(page, BufferGetPage(page->buffer));
		MarkBufferDirty(page->buffer);
		XLogRegisterBuffer(
			i, page->buffer,
			REGBUF_STANDARD |
				(page->contents != NULL ? REGBUF_FORCE_IMAGE : 0));
		if (page->contents == NULL)
			XLogRegisterBufData(i, page->delta.bytes, page->delta.len);
	}
	lsn = XLogInsert(RM_GENERIC_ID, 0);
	for (int i = 0; i < change->npages; i++)
		PageSetLSN(BufferGetPage(change->pages[i].buffer), lsn);
	END_CRIT_SECTION();
}

/*
 * Applies the change and logs it, as one record.  The buffers stay locked.  A
 * change that alters nothing dirties and logs nothing.
 */
void
zm_change_finish(ZmChange *change)
{
	if (change->npages == 0)
		return;
	if (change->logged)
	{
		apply_and_log(change);
		return;
	}
	for (int i = 0; i < change->npages; i++)
	{
		apply(&change->pages[i], BufferGetPage(change->pages[i].buffer));
		MarkBufferDirty(change->pages[i].buffer);
	}
}

/* Starts, notes and finishes a change to one range of one locked page. */
void
zm_write(bool logged, Buffer buffer, const void *target, const void *source,
		 Size len)
{
	ZmChange change;

	zm_change_start(&change, logged);
	zm_change_write(&change, buffer, target, source, len);
	zm_change_finish(&change);
}
