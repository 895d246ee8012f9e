/*
 * leaf.c
 *	  How a leaf of the locator stores its runs.
 *
 * Most are packed, in order, at four or five bytes each.  Each end is stored as a change
 * to the end before it: how many bytes to drop, and which to add.  Each heap block is
 * stored as the difference from the one before.  So after a run that ends with 01 8A 3F
 * on block 100, one for the single key 01 8A 52 on block 97 is
 *
 *		09 52 05		drop 1 and add 1;  the byte to add;  a difference of -3
 *
 * The coding starts afresh every 32 runs, and a directory of those groups lets a search
 * bisect.  A long run can reach past many short ones that start after it, so the directory
 * also says for each group which is the last that its runs reach into.
 *
 * Putting a new run among those would shift half the page, and all of that would go to
 * the WAL.  So new runs are appended, as they are, to a short unsorted tail, which is
 * packed along with the rest when it is full.  docs/format.md has every byte.
 */
#include "postgres.h"

#include "locator/leaf.h"
#include "storage/wal.h"

#define RUNS_PER_GROUP 32
#define MAX_TAIL_RUNS 128

/* On-disk format.  The body starts with one of these for each group. */
typedef struct Group
{
	uint16 offset;
	uint16 reach;
} Group;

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

#define MAX_PACKED_RUN (2 * (3 + ZM_IMAGE_BYTES) + 5)

/* A run of the tail: the block, the two lengths, and then the ends.  See tail_run(). */
#define TAIL_HEADER (sizeof(BlockNumber) + 2)
#define MAX_TAIL_RUN ((int) TAIL_HEADER + 2 * ZM_IMAGE_BYTES)

static inline int
count_groups(int nruns)
{
	return (nruns + RUNS_PER_GROUP - 1) / RUNS_PER_GROUP;
}

static inline const Group *
groups_of(const ZmLocatorPage *leaf)
{
	return (const Group *) leaf->contents->body;
}

static pg_noinline void
report_bad_run(const ZmLocatorPage *leaf)
{
	zm_locator_damaged(leaf, "A run is out of range.");
}

static pg_attribute_always_inline int
read_byte(const ZmLocatorPage *leaf, int *at)
{
	if (unlikely(*at >= leaf->contents->header.end))
		report_bad_run(leaf);
	return leaf->contents->body[(*at)++];
}

/* Changes an end as the counts say, and returns its new length. */
static pg_attribute_always_inline int
read_end(const ZmLocatorPage *leaf, int *at, int counts, uint8 *end, int len)
{
	int drop = counts >> COUNT_BITS & COUNT_FOLLOWS;
	int add = counts & COUNT_FOLLOWS;

	if (drop == COUNT_FOLLOWS)
		drop = read_byte(leaf, at);
	if (add == COUNT_FOLLOWS)
		add = read_byte(leaf, at);
	len -= drop;
	if (unlikely(len < 0 || len + add > ZM_IMAGE_BYTES ||
				 *at + add > leaf->contents->header.end))
		report_bad_run(leaf);

	/* Copying a whole word saves a call.  The page has a trailer to read into. */
	if (likely(add <= (int) sizeof(uint64) &&
			   len + sizeof(uint64) <= ZM_IMAGE_BYTES))
		memcpy(end + len, leaf->contents->body + *at, sizeof(uint64));
	else
		memcpy(end + len, leaf->contents->body + *at, add);
	*at += add;
	return len + add;
}

/* The lowest bit is the sign, so that small differences of either sign are short. */
static pg_attribute_always_inline BlockNumber
read_block(const ZmLocatorPage *leaf, int *at, BlockNumber before)
{
	uint32 code = read_byte(leaf, at);

	if (code >= LONG_MARK)
	{
		int nbytes = code == LONG_MARK ? 3 : 4;

		for (code = 0; nbytes > 0; nbytes--)
			code = code << BITS_PER_BYTE | read_byte(leaf, at);
	}
	else if (code >= SMALL_DIFFERENCES)
		code = SMALL_DIFFERENCES + (code - SMALL_DIFFERENCES) * 256 +
			   read_byte(leaf, at);
	return before + ((code >> 1) ^ (0 - (code & 1)));
}

static void
enter_group(ZmLeafScan *scan)
{
	int count = scan->leaf->contents->header.count;

	scan->at = groups_of(scan->leaf)[scan->group].offset;
	scan->left = Min(count - scan->group * RUNS_PER_GROUP, RUNS_PER_GROUP);
	scan->group++;
	scan->run.last_len = 0;
	scan->run.block = 0;
}

static pg_attribute_always_inline void
read_run(ZmLeafScan *scan)
{
	const ZmLocatorPage *leaf = scan->leaf;
	ZmRun *run = &scan->run;
	int at = scan->at;
	int flags = read_byte(leaf, &at);
	int len = read_end(leaf, &at, flags, scan->last_bytes, run->last_len);

	run->first = run->last = scan->last_bytes;
	run->first_len = (uint8) len;
	if (flags & RUN_HAS_LAST)
	{
		int counts = read_byte(leaf, &at);

		run->first =
			memcpy(scan->first_bytes, scan->last_bytes, ZM_IMAGE_BYTES);
		len = read_end(leaf, &at, counts, scan->last_bytes, len);
	}
	run->last_len = (uint8) len;
	run->block = read_block(leaf, &at, run->block);
	run->whole = (flags & RUN_WHOLE) != 0;
	run->fresh = 0;
	scan->at = at;
	scan->left--;
}

/* Does the group's first run start at or before the key? */
static bool
group_starts_by(const ZmLocatorPage *leaf, int group, const ZmImage *key)
{
	uint8 first[ZM_IMAGE_BYTES];
	int at = groups_of(leaf)[group].offset;
	int counts = read_byte(leaf, &at);
	int len = read_end(leaf, &at, counts, first, 0);

	return zm_image_compare(first, len, key->bytes, key->len) <= 0;
}

/* Starts on the runs that meet the keys from "first" to those that start with "last". */
void
zm_leaf_scan_start(ZmLeafScan *scan, const ZmLocatorPage *leaf,
				   const ZmImage *first, const ZmImage *last)
{
	int low = 1;
	int high = count_groups(leaf->contents->header.count);

	Assert(leaf->level == 0);
	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (group_starts_by(leaf, middle, first))
			low = middle + 1;
		else
			high = middle;
	}
	scan->leaf = leaf;
	scan->first = first;
	scan->last = last;
	scan->start_group = low - 1;
	scan->group = scan->left = 0;
	scan->tail_at = leaf->contents->header.end;
}

/* Goes on to the next group that can matter.  False if there is none. */
static bool
next_group(ZmLeafScan *scan)
{
	const Group *groups = groups_of(scan->leaf);

	while (scan->group < scan->start_group &&
		   groups[scan->group].reach < scan->start_group)
		scan->group++;
	if (scan->group >= count_groups(scan->leaf->contents->header.count))
		return false;
	enter_group(scan);
	return true;
}

/* The next such run among the packed ones, or NULL.  It lasts until the next call. */
static inline const ZmRun *
next_packed(ZmLeafScan *scan)
{
	const ZmRun *run = &scan->run;

	while (scan->left > 0 || next_group(scan))
	{
		read_run(scan);
		if (zm_prefix_compare(run->last, run->last_len, scan->first->bytes,
							  scan->first->len) < 0)
			continue;
		if (zm_prefix_compare(run->first, run->first_len, scan->last->bytes,
							  scan->last->len) <= 0)
			return run;
		scan->group = PG_UINT16_MAX;
		scan->left = 0;
	}
	return NULL;
}

/* Reads a run of the tail, and moves past it.  A last length of 0 means one whole key. */
static pg_attribute_always_inline ZmRun
tail_run(const ZmLocatorPage *leaf, int *at)
{
	const uint8 *stored = leaf->contents->body + *at;
	int first_len = stored[sizeof(BlockNumber)];
	int last_code = stored[sizeof(BlockNumber) + 1];
	int last_len = last_code & ~RUN_WHOLE;
	ZmRun run = zm_run_of_key(stored + TAIL_HEADER, first_len, 0);

	*at += (int) TAIL_HEADER + first_len + last_len;
	if (unlikely(*at > leaf->contents->header.tail_end ||
				 first_len > ZM_IMAGE_BYTES || last_len > ZM_IMAGE_BYTES))
		report_bad_run(leaf);
	memcpy(&run.block, stored, sizeof(BlockNumber));
	if (last_len > 0)
	{
		run.last = run.first + first_len;
		run.last_len = (uint8) last_len;
		run.whole = (last_code & RUN_WHOLE) != 0;
	}
	return run;
}

/* The next such run, packed or not, or NULL.  It lasts until the next call. */
const ZmRun *
zm_leaf_next(ZmLeafScan *scan)
{
	const ZmRun *packed = next_packed(scan);
	int end = scan->leaf->contents->header.tail_end;

	if (packed != NULL)
		return packed;
	for (int at = scan->tail_at; at < end;)
	{
		ZmRun run = tail_run(scan->leaf, &at);

		if (zm_prefix_compare(run.last, run.last_len, scan->first->bytes,
							  scan->first->len) >= 0 &&
			zm_prefix_compare(run.first, run.first_len, scan->last->bytes,
							  scan->last->len) <= 0)
		{
			scan->tail_at = at;
			scan->run = run;
			return &scan->run;
		}
	}
	scan->tail_at = end;
	return NULL;
}

/* Finds the run of a heap page that was last added to the tail, if there is one. */
bool
zm_leaf_newest_of_block(const ZmLocatorPage *leaf, BlockNumber block,
						ZmRun *run)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	int newest = -1;

	for (int at = header->end; at < header->tail_end;)
	{
		int start = at;

		if (tail_run(leaf, &at).block == block)
			newest = start;
	}
	if (newest < 0)
		return false;
	*run = tail_run(leaf, &newest);
	return true;
}

/* Copies of all the leaf's runs, sorted.  Those of the tail are marked as fresh. */
ZmRuns
zm_leaf_runs(const ZmLocatorPage *leaf)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	ZmLeafScan scan = {.leaf = leaf};
	ZmRuns runs = {.room = header->count + 2 * MAX_TAIL_RUNS};

	runs.items = palloc(sizeof(ZmRun) * runs.room);
	while (scan.left > 0 || next_group(&scan))
	{
		read_run(&scan);
		zm_runs_add_copy(&runs, scan.run);
	}
	for (int at = header->end; at < header->tail_end;)
		zm_runs_add_copy(&runs, tail_run(leaf, &at));
	zm_runs_sort(&runs, header->count);
	return runs;
}

/* Can the tail take one more run, however long? */
bool
zm_leaf_has_room(const ZmLocatorPage *leaf)
{
	const ZmLocatorHeader *header = &leaf->contents->header;

	return header->tail_count < MAX_TAIL_RUNS &&
		   header->tail_end + MAX_TAIL_RUN <= ZM_BODY_SIZE;
}

/* Adds a run to the tail of an exclusively locked leaf that has room, and logs that. */
void
zm_leaf_append(const ZmLocatorPage *leaf, const ZmRun *run)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	bool one_key = run->whole && run->first == run->last;
	int last_len = one_key ? 0 : run->last_len;
	int size = (int) TAIL_HEADER + run->first_len + last_len;
	uint16 counts[2] = {header->tail_count + 1,
						(uint16) (header->tail_end + size)};
	uint8 stored[MAX_TAIL_RUN];
	ZmChange change;

	Assert(zm_leaf_has_room(leaf) && run->last_len > 0);
	memcpy(stored, &run->block, sizeof(BlockNumber));
	stored[sizeof(BlockNumber)] = run->first_len;
	stored[sizeof(BlockNumber) + 1] =
		(uint8) (last_len | (run->whole ? RUN_WHOLE : 0));
	memcpy(stored + TAIL_HEADER, run->first, run->first_len);
	memcpy(stored + TAIL_HEADER + run->first_len, run->last, last_len);

	zm_change_start(&change, leaf->index->logged);
	zm_change_write(&change, leaf->buffer, &header->tail_count, counts,
					sizeof(counts));
	zm_change_write(&change, leaf->buffer,
					leaf->contents->body + header->tail_end, stored, size);
	zm_change_finish(&change);
}

/* Writes an end as a change to the one before.  "flags" share the counts' byte. */
static pg_attribute_always_inline uint8 *
write_end(uint8 *to, int flags, const uint8 *before, int before_len,
		  const uint8 *end, int len)
{
	int common = Min(len, before_len);
	int same = 0;
	int drop;
	int add;

	while (same < common && end[same] == before[same])
		same++;
	drop = before_len - same;
	add = len - same;
	*to++ = (uint8) (flags | Min(drop, COUNT_FOLLOWS) << COUNT_BITS |
					 Min(add, COUNT_FOLLOWS));
	if (drop >= COUNT_FOLLOWS)
		*to++ = (uint8) drop;
	if (add >= COUNT_FOLLOWS)
		*to++ = (uint8) add;
	while (same < len)
		*to++ = end[same++];
	return to;
}

static pg_attribute_always_inline uint8 *
write_block(uint8 *to, BlockNumber before, BlockNumber block)
{
	uint32 difference = block - before;
	uint32 code = difference << 1 ^ (0 - (difference >> 31));

	if (code >= MEDIUM_DIFFERENCES)
	{
		int nbytes = code >> 24 == 0 ? 3 : 4;

		*to++ = (uint8) (LONG_MARK + (nbytes == 4));
		while (nbytes-- > 1)
			*to++ = (uint8) (code >> nbytes * BITS_PER_BYTE);
	}
	else if (code >= SMALL_DIFFERENCES)
	{
		code -= SMALL_DIFFERENCES;
		*to++ = (uint8) (SMALL_DIFFERENCES + code / 256);
	}
	*to++ = (uint8) code;
	return to;
}

static pg_attribute_always_inline uint8 *
write_run(uint8 *to, const ZmRun *before, const ZmRun *run)
{
	bool has_last = run->first_len != run->last_len ||
					(run->first != run->last &&
					 memcmp(run->first, run->last, run->first_len) != 0);

	to = write_end(to,
				   (run->whole ? RUN_WHOLE : 0) | (has_last ? RUN_HAS_LAST : 0),
				   before->last, before->last_len, run->first, run->first_len);
	if (has_last)
		to = write_end(to, 0, run->first, run->first_len, run->last,
					   run->last_len);
	return write_block(to, before->block, run->block);
}

/* The last group of the sorted runs that those of the given group reach into. */
static int
reach_of(const ZmRun *runs, int count, int group)
{
	int end = Min((group + 1) * RUNS_PER_GROUP, count);
	int reach = group;

	for (int i = group * RUNS_PER_GROUP; i < end; i++)
	{
		/* Any other run is a single key, which only the next one can equal. */
		if (runs[i].first == runs[i].last && runs[i].whole && i + 1 < end)
			continue;
		while ((reach + 1) * RUNS_PER_GROUP < count &&
			   zm_run_reaches(&runs[i],
							  runs[(reach + 1) * RUNS_PER_GROUP].first,
							  runs[(reach + 1) * RUNS_PER_GROUP].first_len))
			reach++;
	}
	return reach;
}

/*
 * Makes the contents of a leaf, with no tail, from as many of the sorted runs as fit in
 * "room" bytes.  Returns how many that is.
 */
int
zm_leaf_pack(ZmLocatorContents *contents, const ZmRuns *runs,
			 const ZmFence *low, const ZmFence *high, int room)
{
	static const ZmRun nothing = {0};
	uint8 packed[ZM_BODY_SIZE + MAX_PACKED_RUN];
	Group *groups = (Group *) contents->body;
	int directory;
	int size = 0;
	int count;

	Assert(room <= ZM_BODY_SIZE);
	for (count = 0; count < runs->count; count++)
	{
		const ZmRun *run = &runs->items[count];
		bool starts_group = count % RUNS_PER_GROUP == 0;
		int end = (int) (write_run(packed + size,
								   starts_group ? &nothing : run - 1, run) -
						 packed);

		if (end + count_groups(count + 1) * (int) sizeof(Group) > room)
			break;
		if (starts_group)
			groups[count / RUNS_PER_GROUP].offset = (uint16) size;
		size = end;
	}

	directory = count_groups(count) * (int) sizeof(Group);
	for (int g = 0; g < count_groups(count); g++)
		groups[g] = (Group){(uint16) (groups[g].offset + directory),
							(uint16) reach_of(runs->items, count, g)};
	memcpy(contents->body + directory, packed, size);
	size += directory;
	contents->header = (ZmLocatorHeader){*low,			*high, (uint16) count,
										 (uint16) size, 0,	   (uint16) size};
	return count;
}

/* Replaces an exclusively locked leaf's runs and logs that, if they fit in "room". */
bool
zm_leaf_repack(const ZmLocatorPage *leaf, const ZmRuns *runs, int room)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	ZmLocatorContents contents;

	if (zm_leaf_pack(&contents, runs, &header->low, &header->high, room) <
		runs->count)
		return false;
	zm_write(leaf->index->logged, leaf->buffer, leaf->contents, &contents,
			 zm_contents_used(&contents));
	return true;
}

/* Raises an error unless the packed runs are in order, and the directory is right. */
void
zm_leaf_check(const ZmLocatorPage *leaf)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	ZmLeafScan scan = {.leaf = leaf};
	ZmRuns runs = {0};
	int ntail = 0;

	while (scan.left > 0 || next_group(&scan))
	{
		const ZmRun *before =
			runs.count > 0 ? &runs.items[runs.count - 1] : NULL;

		read_run(&scan);
		if (!zm_run_reaches(&scan.run, scan.run.first, scan.run.first_len) ||
			(before != NULL &&
			 zm_image_compare(before->first, before->first_len, scan.run.first,
							  scan.run.first_len) > 0))
			zm_locator_damaged(leaf, "The runs are out of order.");
		zm_runs_add_copy(&runs, scan.run);
	}
	for (int g = 0; g < count_groups(runs.count); g++)
	{
		if (groups_of(leaf)[g].reach < reach_of(runs.items, runs.count, g))
			zm_locator_damaged(leaf,
							   "A group of runs reaches further than it says.");
	}
	for (int at = header->end; at < header->tail_end; ntail++)
		(void) tail_run(leaf, &at);
	if (ntail != header->tail_count)
		zm_locator_damaged(leaf,
						   "The tail has another number of runs than it says.");
}
