/*
 * leaf_format.h
 *	  The bytes of a leaf, for the two files that read and write them.
 *
 * The body has the groups of packed runs, their directory, and the tail.  The header's
 * count is that of the groups, and its "end" is the directory's.  Nothing is aligned.
 */
#ifndef ZM_LEAF_FORMAT_H
#define ZM_LEAF_FORMAT_H

#include "locator/locator_page.h"

/* On-disk format: one item of the directory. */
typedef struct ZmRunGroup
{
	uint16 offset;
	uint16
		reach; /* how many of the following groups start within its runs, and ONLY_KEYS */
} ZmRunGroup;

/* From format 3 on, this bit says that each of the group's runs is one whole key. */
#define ONLY_KEYS 0x8000

static inline int
zm_group_reach(ZmRunGroup group)
{
	return group.reach & ~ONLY_KEYS;
}

/* The first byte of a packed run.  A count of 7 says that it is in a byte of its own. */
#define RUN_WHOLE 0x80
#define RUN_HAS_LAST 0x40
#define COUNT_BITS 3
#define COUNT_FOLLOWS 7

/* A difference of blocks takes one byte below this, and two below the next. */
#define SMALL_DIFFERENCES 128
#define LONG_MARK 254
#define MEDIUM_DIFFERENCES \
	(SMALL_DIFFERENCES + (LONG_MARK - SMALL_DIFFERENCES) * 256)

/* A row takes one byte below this.  Otherwise the byte is this, and the rest follows in another. */
#define LONG_ROW 255

/* In the tail, this in place of the last end's length says that a row is there instead. */
#define TAIL_NAMES_ROW 0x7F

/* And this says that the length is in a byte of its own, after the end. */
#define TAIL_LONG_LAST 0x7E

/* A run of the tail has its ends, its block and the two lengths, and is read backwards. */
#define TAIL_TRAILER ((int) sizeof(BlockNumber) + 2)

/* Where the directory starts, and so where the last group ends. */
static inline int
zm_directory_offset(const ZmLocatorContents *contents)
{
	return contents->header.end -
		   contents->header.count * (int) sizeof(ZmRunGroup);
}

/* The directory's item for a group. */
static inline ZmRunGroup
zm_group_at(const ZmLocatorContents *contents, int number)
{
	ZmRunGroup group;

	Assert(number >= 0 && number < contents->header.count);
	memcpy(&group,
		   contents->body + zm_directory_offset(contents) +
			   sizeof(ZmRunGroup) * number,
		   sizeof(ZmRunGroup));
	return group;
}

/* The first end of a group that starts at these bytes.  It is stored in full. */
static inline const uint8 *
zm_group_start(const uint8 *bytes, int *len)
{
	*len = *bytes++ & COUNT_FOLLOWS;
	if (*len == COUNT_FOLLOWS)
		*len = *bytes++;
	return bytes;
}

extern int zm_group_size(const ZmLocatorPage *leaf, int group);
extern int zm_group_for(const ZmLocatorPage *leaf, const uint8 *key, int len,
						BlockNumber block);
extern void zm_group_runs(const ZmLocatorPage *leaf, int group, ZmRuns *runs);
extern void zm_tail_runs(const ZmLocatorPage *leaf, ZmRuns *runs);

#endif /* ZM_LEAF_FORMAT_H */
