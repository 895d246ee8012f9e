/*
 * wal.h
 *	  Atomic, logged changes to up to four index pages.
 */
#ifndef ZM_WAL_H
#define ZM_WAL_H

#include "storage/bufmgr.h"

#include "server/generic_delta.h"
#include "storage/format.h"

#define ZM_CHANGE_PAGES 4

/* What is to happen to one page. */
typedef struct ZmPageChange
{
	Buffer buffer;
	const char *contents; /* of a new page, or NULL */
	ZmDelta delta;
} ZmPageChange;

/*
 * A change that is being put together.  No page is touched before
 * zm_change_finish(), and the caller holds every buffer's exclusive lock until
 * then.
 */
typedef struct ZmChange
{
	bool logged;
	int npages;
	ZmPageChange pages[ZM_CHANGE_PAGES];
} ZmChange;

extern void zm_change_start(ZmChange *change, bool logged);
extern void zm_change_write(ZmChange *change, Buffer buffer, const void *target,
							const void *source, Size len);
extern void zm_change_new_page(ZmChange *change, Buffer buffer,
							   const char *contents);
extern void zm_change_finish(ZmChange *change);
extern void zm_write(bool logged, Buffer buffer, const void *target,
					 const void *source, Size len);

#endif /* ZM_WAL_H */
