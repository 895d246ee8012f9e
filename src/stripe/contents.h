/*
 * contents.h
 *	  A stripe's table of contents: its pages' rows, and its columns' sizes and checksums.
 */
#ifndef ZM_CONTENTS_H
#define ZM_CONTENTS_H

#include "stripe/chunk.h"

typedef struct ZmStripeColumn
{
	ZmEncoding encoding;
	uint32 bytes;
	uint32 checksum;
} ZmStripeColumn;

/* Pages count from the segment's first. */
typedef struct ZmStripeContents
{
	uint32 npages;
	bool *is_present;
	int *starts; /* each page's first row, and then the number of rows */
	uint32 *
		lacking; /* for each page, a bit for each column whose values it has not got */
	uint32
		omitted; /* a bit for each column of which only the NULLs are stored */
	int ncolumns;
	ZmStripeColumn *columns;
} ZmStripeContents;

static inline bool
zm_contents_has_page(const ZmStripeContents *contents, uint32 page,
					 uint32 columns)
{
	return page < contents->npages && contents->is_present[page] &&
		   ((contents->lacking[page] | contents->omitted) & columns) == 0;
}

extern ZmStripeContents zm_contents_create(uint32 npages, int ncolumns);
extern void zm_contents_write(StringInfo out, const ZmStripeContents *contents);
extern ZmStripeContents zm_contents_parse(ZmBytesLeft in, uint32 most_pages,
										  int ncolumns);

#endif /* ZM_CONTENTS_H */
