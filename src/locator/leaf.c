/*
 * leaf.c
 *	  How a leaf of the locator stores its runs, and how to read them.
 *
 * Most are packed, in order, at four or five bytes each.  Each end is stored as a change
 * to the end before it: how many bytes to drop, and which to add.  Each heap block is
 * stored as the difference from the one before.  So after a run that ends with 01 8A 3F
 * on block 100, one for the single key 01 8A 52 on block 97 is
 *
 *		09 52 05		drop 1 and add 1;  the byte to add;  a difference of -3
 *
 * From format 3 on, a run whose ends are the same has one more byte, for its row.
 *
 * The coding starts afresh in each group of up to 32 runs, and a directory of the groups lets
 * a search bisect.  A long run can reach past many short ones that start after it, so the
 * directory also says how many of the following groups each one reaches into.
 *
 * Putting a new run among those would shift half the page, and all of that would go to
 * the WAL.  So new runs are appended, as they are, to a short unsorted tail, which pack.c
 * moves into the groups when it is full.  docs/format.md has every byte.
 */
#include "postgres.h"

#include "locator/leaf.h"
#include "locator/leaf_format.h"
#include "access/htup_details.h"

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
	if (unlikely(len < 0 || len + add > ZM_NORMKEY_BYTES ||
				 *at + add > leaf->contents->header.end))
		report_bad_run(leaf);

	/* Copying a fixed size saves a call.  The extra bytes still lie within the page. */
	if (likely(add <= (int) sizeof(uint64) &&
			   len + sizeof(uint64) <= ZM_NORMKEY_BYTES))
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

/* The bytes that a group's runs take, which are checked to lie before the directory. */
int
zm_group_size(const ZmLocatorPage *leaf, int group)
{
	const ZmLocatorContents *contents = leaf->contents;
	int start = zm_group_at(contents, group).offset;
	int end = group + 1 < contents->header.count
				  ? zm_group_at(contents, group + 1).offset
				  : zm_directory_offset(contents);

	if (unlikely(start >= end || end > zm_directory_offset(contents)))
		report_bad_run(leaf);
	return end - start;
}

static void
enter_group(ZmLeafScan *scan)
{
	scan->at = zm_group_at(scan->leaf->contents, scan->group).offset;
	scan->group_end = scan->at + zm_group_size(scan->leaf, scan->group);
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
			memcpy(scan->first_bytes, scan->last_bytes, ZM_SHORT_NORMKEY_BYTES);
		if (unlikely(len > ZM_SHORT_NORMKEY_BYTES))
			memcpy(scan->first_bytes, scan->last_bytes, len);
		len = read_end(leaf, &at, counts, scan->last_bytes, len);
	}
	run->last_len = (uint8) len;
	run->block = read_block(leaf, &at, run->block);
	run->row = InvalidOffsetNumber;
	if (!(flags & RUN_HAS_LAST) && leaf->index->locator.naming != ZM_NAMES_NONE)
	{
		run->row = (OffsetNumber) read_byte(leaf, &at);
		if (unlikely(run->row == LONG_ROW))
			run->row += read_byte(leaf, &at);
		if (unlikely(run->row > MaxHeapTuplesPerPage))
			report_bad_run(leaf);
	}
	run->whole = (flags & RUN_WHOLE) != 0;
	run->fresh = 0;
	scan->at = at;
}

/* The place in the locator's order at which a group's first run starts. */
static ZmFence
start_of_group(const ZmLocatorPage *leaf, int group)
{
	ZmLeafScan scan = {.leaf = leaf, .group = group};

	enter_group(&scan);
	read_run(&scan);
	return zm_fence_at(scan.run.first, scan.run.first_len, scan.run.block);
}

static bool
group_starts_by(const ZmLocatorPage *leaf, int group, const uint8 *key, int len,
				BlockNumber block)
{
	int at = zm_group_at(leaf->contents, group).offset;
	const uint8 *first;
	int first_len;
	int order;

	(void) read_byte(leaf, &at);
	first = zm_group_start(leaf->contents->body + at - 1, &first_len);
	if (unlikely(at + first_len >= leaf->contents->header.end))
		report_bad_run(leaf);
	order = zm_normkey_compare(first, first_len, key, len);
	return order != 0 ? order < 0
					  : block == InvalidBlockNumber ||
							start_of_group(leaf, group).block <= block;
}

/* The last group that starts at or before a key and block, or else 0. */
int
zm_group_for(const ZmLocatorPage *leaf, const uint8 *key, int len,
			 BlockNumber block)
{
	int low = 1;
	int high = leaf->contents->header.count;

	Assert(leaf->level == 0);
	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (group_starts_by(leaf, middle, key, len, block))
			low = middle + 1;
		else
			high = middle;
	}
	return low - 1;
}

/* Starts on the runs that meet the keys from "first" to those that start with "last". */
void
zm_leaf_scan_start(ZmLeafScan *scan, const ZmLocatorPage *leaf,
				   const ZmNormKey *first, const ZmNormKey *last)
{
	scan->leaf = leaf;
	scan->first = first;
	scan->last = last;
	scan->start_group =
		zm_group_for(leaf, first->bytes, first->len, InvalidBlockNumber);
	scan->knows_start = false;
	scan->group = scan->at = scan->group_end = 0;
	scan->tail_at = leaf->contents->header.tail_end;
}

/*
 * May a group that comes before the scan's starting one have a run that it wants?  Only if it reaches
 * into that one.  The groups of a key with many rows all reach its last, but end where that starts.
 */
static inline bool
may_reach_start(ZmLeafScan *scan)
{
	ZmRunGroup group = zm_group_at(scan->leaf->contents, scan->group);

	if (scan->group + zm_group_reach(group) < scan->start_group)
		return false;
	if (!(group.reach & ONLY_KEYS))
		return true;
	if (!scan->knows_start)
	{
		ZmFence start = start_of_group(scan->leaf, scan->start_group);

		scan->starts_before =
			zm_prefix_compare(start.key.bytes, start.key.len,
							  scan->first->bytes, scan->first->len) < 0;
		scan->knows_start = true;
	}
	return !scan->starts_before;
}

/* Goes on to the next group that can matter.  False if there is none. */
static bool
next_group(ZmLeafScan *scan)
{
	const ZmLocatorContents *contents = scan->leaf->contents;

	while (scan->group < scan->start_group && !may_reach_start(scan))
		scan->group++;
	if (scan->group >= contents->header.count)
		return false;
	enter_group(scan);
	return true;
}

/* The next such run among the packed ones, or NULL.  It lasts until the next call. */
static inline const ZmRun *
next_packed(ZmLeafScan *scan)
{
	const ZmRun *run = &scan->run;

	while (scan->at < scan->group_end || next_group(scan))
	{
		read_run(scan);
		if (zm_prefix_compare(run->last, run->last_len, scan->first->bytes,
							  scan->first->len) < 0)
			continue;
		if (zm_prefix_compare(run->first, run->first_len, scan->last->bytes,
							  scan->last->len) <= 0)
			return run;

		/* The runs are sorted by their starts, so none of the rest can match. */
		scan->group = PG_UINT16_MAX;
		scan->group_end = 0;
	}
	return NULL;
}

/* Reads the tail's run that ends here, and moves back past it. */
static pg_attribute_always_inline ZmRun
tail_run(const ZmLocatorPage *leaf, int *at)
{
	const uint8 *trailer = leaf->contents->body + *at - TAIL_TRAILER;
	int first_len = trailer[sizeof(BlockNumber)];
	int last_code = trailer[sizeof(BlockNumber) + 1];
	int last_len = last_code == TAIL_NAMES_ROW ? (int) sizeof(OffsetNumber)
											   : last_code & ~RUN_WHOLE;
	ZmRun run;

	if (unlikely(last_len == TAIL_LONG_LAST))
	{
		last_len = trailer[-1];
		*at -= 1;
	}
	*at -= TAIL_TRAILER + first_len + last_len;
	if (unlikely(*at < leaf->contents->header.end ||
				 first_len > ZM_NORMKEY_BYTES || last_len > ZM_NORMKEY_BYTES))
		report_bad_run(leaf);
	run = zm_run_of_key(leaf->contents->body + *at, first_len, 0,
						InvalidOffsetNumber);
	memcpy(&run.block, trailer, sizeof(BlockNumber));

	/* A run of one whole key stores no last end. */
	if (last_code == TAIL_NAMES_ROW)
	{
		memcpy(&run.row, run.first + first_len, sizeof(OffsetNumber));
		if (unlikely(run.row == InvalidOffsetNumber ||
					 run.row > MaxHeapTuplesPerPage ||
					 leaf->index->locator.naming == ZM_NAMES_NONE))
			report_bad_run(leaf);
	}
	else if (last_len > 0)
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
	int end = scan->leaf->contents->header.end;

	if (packed != NULL)
		return packed;
	for (int at = scan->tail_at; at > end;)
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

/* Passes over the packed runs up to the scan's last group, for an estimate.  Returns how many bytes they take. */
int
zm_leaf_leap(ZmLeafScan *scan)
{
	ZmFence end = zm_fence_after(scan->last);
	int last = end.infinite
				   ? scan->leaf->contents->header.count - 1
				   : zm_group_for(scan->leaf, end.key.bytes, end.key.len, 0);
	int from = scan->at;

	if (last < scan->group)
		return 0;
	scan->group = last;
	enter_group(scan);
	return scan->at - from;
}

/*
 * Finds the run of a heap page that was last added to the tail, or for InvalidBlockNumber
 * that of any page.  Returns where in the body it ends, or 0 if there is none.
 */
int
zm_leaf_newest(const ZmLocatorPage *leaf, BlockNumber block, ZmRun *run)
{
	const ZmLocatorHeader *header = &leaf->contents->header;

	for (int at = header->tail_end; at > header->end;)
	{
		int end = at;

		*run = tail_run(leaf, &at);
		if (run->block == block || block == InvalidBlockNumber)
			return end;
	}
	return 0;
}

/* Adds copies of a group's runs to a list. */
void
zm_group_runs(const ZmLocatorPage *leaf, int group, ZmRuns *runs)
{
	ZmLeafScan scan = {.leaf = leaf, .group = group};

	for (enter_group(&scan); scan.at < scan.group_end;)
	{
		read_run(&scan);
		zm_runs_add_copy(runs, scan.run);
	}
}

/* Adds copies of the tail's runs to a list, oldest first.  They are marked as fresh. */
void
zm_tail_runs(const ZmLocatorPage *leaf, ZmRuns *runs)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	int first = runs->count;

	for (int at = header->tail_end; at > header->end;)
		zm_runs_add_copy(runs, tail_run(leaf, &at));

	/* Keys mostly rise, and a sort is quickest when it finds them in order. */
	for (int last = runs->count - 1; first < last; first++, last--)
	{
		ZmRun run = runs->items[first];

		runs->items[first] = runs->items[last];
		runs->items[last] = run;
	}
}

/* Copies of all the leaf's runs, sorted.  Those of the tail are marked as fresh. */
ZmRuns
zm_leaf_runs(const ZmLocatorPage *leaf)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	ZmRuns runs = {.room = header->count * ZM_RUNS_PER_GROUP +
						   2 * ZM_MAX_TAIL_RUNS};
	int npacked;

	runs.items = palloc(sizeof(ZmRun) * runs.room);
	for (int g = 0; g < header->count; g++)
		zm_group_runs(leaf, g, &runs);
	npacked = runs.count;
	zm_tail_runs(leaf, &runs);
	zm_runs_sort(&runs, npacked);
	return runs;
}

/*
 * The start of the group that lies so many after, or before, the one that holds a place.
 * Returns false if the leaf has no such group, or it is the first.
 */
bool
zm_leaf_group_near(const ZmLocatorPage *leaf, const ZmFence *place,
				   int distance, ZmFence *start)
{
	int group =
		zm_group_for(leaf, place->key.bytes, place->key.len, place->block) +
		distance;

	if (group <= 0 || group >= leaf->contents->header.count)
		return false;
	*start = start_of_group(leaf, group);
	return true;
}

/* Raises an error unless the packed runs are in order, and the directory is right. */
void
zm_leaf_check(const ZmLocatorPage *leaf)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	ZmRuns runs = {0};
	ZmRuns tail = {0};

	for (int g = 0; g < header->count; g++)
	{
		ZmRunGroup group = zm_group_at(leaf->contents, g);
		int beyond = g + zm_group_reach(group) + 1;
		ZmFence limit = {.infinite = true};
		int i = runs.count;

		if (beyond < header->count)
			limit = start_of_group(leaf, beyond);
		for (zm_group_runs(leaf, g, &runs); i < runs.count; i++)
		{
			const ZmRun *run = &runs.items[i];

			if (!zm_run_reaches(run, run->first, run->first_len) ||
				(i > 0 && zm_normkey_compare(run[-1].first, run[-1].first_len,
											 run->first, run->first_len) > 0))
				zm_locator_damaged(leaf, "The runs are out of order.");
			if ((!limit.infinite &&
				 zm_run_reaches(run, limit.key.bytes, limit.key.len)) ||
				((group.reach & ONLY_KEYS) &&
				 !(run->whole &&
				   zm_normkey_compare(run->first, run->first_len, run->last,
									  run->last_len) == 0)))
				zm_locator_damaged(
					leaf, "A group of runs reaches further than it says.");
		}
	}
	zm_tail_runs(leaf, &tail);
	if (tail.count != header->tail_count)
		zm_locator_damaged(leaf,
						   "The tail has another number of runs than it says.");
}
