/*
 * pack.c
 *	  Writes runs to a leaf of the locator.
 *
 * leaf.c explains the coding.  A new run goes to the tail.  When that is full, only the groups
 * that its runs fall in are decoded and packed again, and the others are copied as they are.
 * Keys tend to come at a few spots, such as the end of the table or of one tenant, so that
 * is mostly two groups out of forty.
 */
#include "postgres.h"

#include "locator/leaf.h"
#include "locator/leaf_format.h"
#include "locator/pack.h"
#include "storage/wal.h"

#define MAX_PACKED_RUN (2 * (3 + ZM_NORMKEY_BYTES) + 5)
#define MAX_TAIL_RUN (TAIL_TRAILER + 1 + 2 * ZM_NORMKEY_BYTES)
#define MAX_GROUPS (ZM_BODY_SIZE / (int) sizeof(ZmRunGroup))

/* The groups of a leaf, as they are put together. */
typedef struct Packer
{
	int room; /* for them and the directory */
	bool names_rows;
	int size;
	int ngroups;
	ZmRunGroup groups[MAX_GROUPS];
	const ZmRun *farthest[MAX_GROUPS]; /* of each; NULL if its reach is known */
	uint8 bytes[ZM_BODY_SIZE + MAX_PACKED_RUN];
} Packer;

/* Can the tail take one more run, whose two ends have at most so many bytes together? */
bool
zm_leaf_has_room(const ZmLocatorPage *leaf, int bytes)
{
	const ZmLocatorHeader *header = &leaf->contents->header;

	return header->tail_count < ZM_MAX_TAIL_RUNS &&
		   header->tail_end + bytes + (int) sizeof(OffsetNumber) +
				   TAIL_TRAILER <=
			   zm_body_room(header);
}

/*
 * Adds a run to the tail of an exclusively locked leaf that has room, and logs that.  It
 * can take the place of the newest run, if it covers all that that one does.
 */
void
zm_leaf_append(const ZmLocatorPage *leaf, const ZmRun *run,
			   bool replaces_newest)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	bool one_key = run->whole && run->first == run->last;
	bool is_named = one_key && run->row != InvalidOffsetNumber;
	int last_len = is_named	 ? (int) sizeof(OffsetNumber)
				   : one_key ? 0
							 : run->last_len;
	bool is_long = last_len >= TAIL_LONG_LAST;
	int size = run->first_len + last_len + is_long + TAIL_TRAILER;
	int at = header->tail_end;
	uint8 stored[MAX_TAIL_RUN];
	uint16 counts[2];
	ZmChange change;
	ZmRun newest;

	Assert(at + size <= zm_body_room(header) && run->last_len > 0);
	memcpy(stored, run->first, run->first_len);
	memcpy(stored + run->first_len,
		   is_named ? (const uint8 *) &run->row : run->last, last_len);
	if (is_long)
		stored[run->first_len + last_len] = (uint8) last_len;
	memcpy(stored + size - TAIL_TRAILER, &run->block, sizeof(BlockNumber));
	stored[size - 2] = run->first_len;
	stored[size - 1] = (uint8) (is_named ? TAIL_NAMES_ROW
										 : Min(last_len, TAIL_LONG_LAST) |
											   (run->whole ? RUN_WHOLE : 0));

	if (replaces_newest && zm_leaf_newest(leaf, InvalidBlockNumber, &newest))
		at = (int) (newest.first - leaf->contents->body);
	counts[0] = header->tail_count + (at == header->tail_end);
	counts[1] = (uint16) (at + size);

	zm_change_start(&change, leaf->index->logged);
	zm_change_write(&change, leaf->buffer, &header->tail_count, counts,
					sizeof(counts));
	zm_change_write(&change, leaf->buffer, leaf->contents->body + at, stored,
					size);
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
write_run(uint8 *to, const ZmRun *before, const ZmRun *run, bool names_rows)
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
	to = write_block(to, before->block, run->block);
	if (has_last || !names_rows)
		return to;
	*to++ = (uint8) Min(run->row, LONG_ROW);
	if (run->row >= LONG_ROW)
		*to++ = (uint8) (run->row - LONG_ROW);
	return to;
}

/* Of some sorted runs, one that ends last. */
static const ZmRun *
farthest_of(const ZmRun *runs, int count)
{
	const ZmRun *farthest = &runs[count - 1];

	for (const ZmRun *run = runs; run < runs + count - 1; run++)
	{
		/* A run of one whole key ends before any later run does. */
		if (!(run->whole && run->first == run->last) &&
			zm_run_ends_compare(run, farthest) > 0)
			farthest = run;
	}
	return farthest;
}

/* The fences' overflows come out of the room. */
static void
start_packing(Packer *packer, const ZmLocator *locator, int room, int low_len,
			  int high_len)
{
	Assert(room <= ZM_BODY_SIZE);
	packer->room = room - zm_overflow_of(low_len) - zm_overflow_of(high_len);
	packer->names_rows = locator->naming != ZM_NAMES_NONE;
	packer->size = packer->ngroups = 0;
}

/* Is there room for one more group, that ends here? */
static inline bool
fits(const Packer *packer, int end)
{
	return end + (packer->ngroups + 1) * (int) sizeof(ZmRunGroup) <=
		   packer->room;
}

static void
add_group(Packer *packer, int end, int reach, const ZmRun *farthest)
{
	packer->groups[packer->ngroups] =
		(ZmRunGroup){(uint16) packer->size, (uint16) reach};
	packer->farthest[packer->ngroups++] = farthest;
	packer->size = end;
}

/* Adds groups with as many of the sorted runs as fit, and returns how many that is. */
static int
add_runs(Packer *packer, const ZmRuns *runs)
{
	static const ZmRun nothing = {0};
	int count = 0;

	while (count < runs->count)
	{
		const ZmRun *group = &runs->items[count];
		int wanted = Min(runs->count - count, ZM_RUNS_PER_GROUP);
		int end = packer->size;
		bool only_keys = packer->names_rows;
		int n;

		for (n = 0; n < wanted; n++)
		{
			int next = (int) (write_run(packer->bytes + end,
										n == 0 ? &nothing : &group[n - 1],
										&group[n], packer->names_rows) -
							  packer->bytes);

			if (!fits(packer, next))
				break;
			only_keys &=
				(packer->bytes[end] & (RUN_WHOLE | RUN_HAS_LAST)) == RUN_WHOLE;
			end = next;
		}
		if (n > 0)
			add_group(packer, end, only_keys ? ONLY_KEYS : 0,
					  farthest_of(group, n));
		count += n;
		if (n < wanted)
			break;
	}
	return count;
}

static int
reach_of(const Packer *packer, int group)
{
	int beyond = group + 1;

	for (; beyond < packer->ngroups; beyond++)
	{
		int len;
		const uint8 *start =
			zm_group_start(packer->bytes + packer->groups[beyond].offset, &len);

		if (!zm_run_reaches(packer->farthest[group], start, len))
			break;
	}
	return beyond - group - 1;
}

static void
start_repacking(Packer *packer, const ZmLocatorPage *leaf, int room)
{
	const ZmLocatorHeader *header = &leaf->contents->header;

	start_packing(packer, &leaf->index->locator, room, header->low.len,
				  header->high.len);
}

/* Fills in all of the contents but their fences. */
static void
finish_packing(Packer *packer, ZmLocatorContents *contents)
{
	Size directory = sizeof(ZmRunGroup) * packer->ngroups;
	uint16 end = (uint16) (packer->size + directory);

	for (int g = 0; g < packer->ngroups; g++)
	{
		if (packer->farthest[g] != NULL)
			packer->groups[g].reach =
				(uint16) ((packer->groups[g].reach & ONLY_KEYS) |
						  reach_of(packer, g));
	}
	memcpy(contents->body, packer->bytes, packer->size);
	memcpy(contents->body + packer->size, packer->groups, directory);
	contents->header = (ZmLocatorHeader){
		.count = (uint16) packer->ngroups, .end = end, .tail_end = end};
}

/* Gives an exclusively locked leaf these groups and no tail, and logs that. */
static void
store(Packer *packer, const ZmLocatorPage *leaf)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	ZmLocatorContents contents;

	finish_packing(packer, &contents);
	contents.header.low = header->low;
	contents.header.high = header->high;
	zm_write(leaf->index->logged, leaf->buffer, leaf->contents, &contents,
			 zm_contents_used(&contents));
}

/*
 * Makes the contents of a leaf, with no tail, from as many of the sorted runs as fit in
 * "room" bytes.  Returns how many that is.
 */
int
zm_leaf_pack(ZmLocatorContents *contents, const ZmLocator *locator,
			 const ZmRuns *runs, const ZmFence *low, const ZmFence *high,
			 int room)
{
	Packer packer;
	int count;

	start_packing(&packer, locator, room, low->key.len, high->key.len);
	count = add_runs(&packer, runs);
	finish_packing(&packer, contents);
	zm_set_fences(contents, low, high);
	return count;
}

/* Replaces an exclusively locked leaf's runs and logs that, if they fit in "room". */
bool
zm_leaf_repack(const ZmLocatorPage *leaf, const ZmRuns *runs, int room)
{
	Packer packer;

	start_repacking(&packer, leaf, room);
	if (add_runs(&packer, runs) < runs->count)
		return false;
	store(&packer, leaf);
	return true;
}

/* Adds a group as it is.  Its reach may change if the next group does. */
static bool
copy_group(Packer *packer, const ZmLocatorPage *leaf, int number,
		   bool next_changes)
{
	ZmRunGroup group = zm_group_at(leaf->contents, number);
	int size = zm_group_size(leaf, number);
	ZmRuns runs = {0};

	if (!fits(packer, packer->size + size))
		return false;
	memcpy(packer->bytes + packer->size, leaf->contents->body + group.offset,
		   size);
	if (zm_group_reach(group) > 0 && next_changes)
		zm_group_runs(leaf, number, &runs);
	add_group(packer, packer->size + size, group.reach,
			  runs.count > 0 ? farthest_of(runs.items, runs.count) : NULL);
	return true;
}

/*
 * Moves an exclusively locked leaf's tail into its groups, and logs that.  Returns false,
 * and changes nothing, if that takes more than "room", or if some run reaches past the next
 * group, so that all the leaf must be looked at.
 *
 * Each group that gains a run is packed together with the one before it, for two reasons.
 * Merging must see any run that reaches in from there.  And the earlier group keeps its
 * first key, so the stored reaches of the groups before it stay right.
 */
bool
zm_leaf_pack_tail(const ZmLocatorPage *leaf, int room)
{
	int ngroups = leaf->contents->header.count;
	bool *changes = palloc0(ngroups + 1);
	ZmRuns tail = {0};
	ZmRuns runs = {0};
	int *homes; /* the group of each run of the tail */
	Packer packer;

	for (int g = 0; g < ngroups; g++)
	{
		if (zm_group_reach(zm_group_at(leaf->contents, g)) > 1)
			return false;
	}
	zm_tail_runs(leaf, &tail);
	zm_runs_sort(&tail, 0);
	homes = palloc(sizeof(int) * tail.count);
	for (int i = 0; i < tail.count; i++)
	{
		const ZmRun *run = &tail.items[i];

		homes[i] = zm_group_for(leaf, run->first, run->first_len, run->block);
		changes[homes[i]] = changes[Max(homes[i] - 1, 0)] = true;
	}

	start_repacking(&packer, leaf, room);
	for (int g = 0, next = 0; g < ngroups; g++)
	{
		int npacked;

		if (!changes[g])
		{
			if (!copy_group(&packer, leaf, g, changes[g + 1]))
				return false;
			continue;
		}
		zm_group_runs(leaf, g, &runs);
		if (changes[g + 1])
			continue;

		for (npacked = runs.count; next < tail.count && homes[next] <= g;
			 next++)
			zm_runs_add(&runs, tail.items[next]);
		zm_runs_sort(&runs, npacked);
		zm_runs_tidy(&runs, &leaf->index->locator);
		if (add_runs(&packer, &runs) < runs.count)
			return false;

		/* The packer still points into that list, so start another. */
		runs = (ZmRuns){.spare = runs.spare, .nspare = runs.nspare};
	}
	if (ngroups > 0)
		store(&packer, leaf);
	return ngroups > 0;
}
