/*
 * trim.c
 *	  Shrinks runs to the keys that their heap pages have now.
 *
 * Runs outlive their rows, and are extended further than they need be.  This is the only
 * code that makes one cover less, so it is the only code that could lose a row.  It is
 * safe because it works under the leaf's exclusive lock, from an oracle that knows the key
 * of every row on the heap page whose inserter has been to the leaf already.  Any other
 * inserter comes to the leaf after us, and adds a run again.
 *
 * There are four oracles.  heap_keys.c looks at the page there and then, and a patrol can read keys
 * just before.  VACUUM knows which rows are dead, which is enough for a run that names one, and later
 * remembers the keys that it read for sealing.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "common/hashfn.h"
#include "utils/memutils.h"

#include "compat.h"
#include "locator/reshape.h"
#include "locator/trim.h"
#include "storage/wait.h"

/*
 * A run is crowded if this many others start inside it.  A search for any of their keys
 * reads its page too, mostly in vain.
 */
#define CROWD 48

/* So many heap pages may be read to break up crowded runs, each time a leaf is packed. */
#define MAX_BROKEN_UP 8

/* A leaf looks stale if STALE_PROBES of PROBES runs have no row left. */
#define PROBES 6
#define STALE_PROBES 2

static inline int
compare_keys(const uint8 *a, const uint8 *b)
{
	return zm_normkey_compare(a + 1, a[0], b + 1, b[0]);
}

typedef const uint8 *Key;

#define ST_SORT sort_keys
#define ST_ELEMENT_TYPE Key
#define ST_COMPARE(a, b) compare_keys(*(a), *(b))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* The gathered keys in order.  The result points into them. */
ZmSortedKeys
zm_page_keys_sort(ZmPageKeys *keys)
{
	for (int i = 0; i < keys->count; i++)
		keys->sorted[i] = &keys->normkeys[i].len;
	sort_keys(keys->sorted, keys->count);
	return (ZmSortedKeys){keys->count, keys->sorted};
}

/* The same, as one allocation in a context. */
ZmSortedKeys
zm_page_keys_keep(ZmPageKeys *keys, MemoryContext context)
{
	ZmSortedKeys sorted = zm_page_keys_sort(keys);
	Size size = sizeof(uint8 *) * sorted.count;
	const uint8 **items;
	uint8 *bytes;

	for (int i = 0; i < sorted.count; i++)
		size += 1 + sorted.items[i][0];
	items = MemoryContextAlloc(context, size);
	bytes = (uint8 *) (items + sorted.count);
	for (int i = 0; i < sorted.count; i++)
	{
		items[i] = memcpy(bytes, sorted.items[i], 1 + sorted.items[i][0]);
		bytes += 1 + sorted.items[i][0];
	}
	return (ZmSortedKeys){sorted.count, items};
}

/* Unlike zm_run_reaches(), this counts a folded key that starts with a whole last end, which may have no other run in format 2. */
static inline bool
may_reach(const ZmRun *run, const uint8 *key)
{
	return zm_prefix_compare(run->last, run->last_len, key + 1, key[0]) >= 0;
}

/*
 * Counts the keys before the run's start or, if "end", those that are not past its end.
 * The first "low" keys are known to count.
 */
static int
count_keys_before(const ZmSortedKeys *keys, int low, const ZmRun *run, bool end)
{
	for (int high = keys->count; low < high;)
	{
		int middle = low + (high - low) / 2;
		const uint8 *key = keys->items[middle];

		if (end ? may_reach(run, key)
				: zm_normkey_compare(key + 1, key[0], run->first,
									 run->first_len) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Is the i'th key the first that does not come before the run?  This checks a bookmark. */
static bool
starts_at(const ZmSortedKeys *keys, int i, const ZmRun *run)
{
	const uint8 *const *key = keys->items + i;

	return i > 0 && i < keys->count &&
		   zm_normkey_compare(key[-1] + 1, key[-1][0], run->first,
							  run->first_len) < 0 &&
		   zm_normkey_compare(key[0] + 1, key[0][0], run->first,
							  run->first_len) >= 0;
}

/* Those of a page's keys that the run covers. */
static ZmSortedKeys
keys_in_run(const ZmSortedKeys *keys, const ZmRun *run)
{
	int first = keys->bookmark != NULL && starts_at(keys, *keys->bookmark, run)
					? *keys->bookmark
					: count_keys_before(keys, 0, run, false);
	int end = first;

	/* In a table with no order most runs have one key, so step twice before bisecting. */
	while (end < keys->count && may_reach(run, keys->items[end]))
	{
		if (++end - first < 2)
			continue;
		end = count_keys_before(keys, end, run, true);
		break;
	}
	if (keys->bookmark != NULL)
		*keys->bookmark = end;
	return (ZmSortedKeys){end - first, keys->items + first};
}

static bool
starts_with(const uint8 *key, const uint8 *end, int len)
{
	return len <= key[0] && memcmp(key + 1, end, len) == 0;
}

static bool
is_crowded(const ZmRuns *runs, int i)
{
	const ZmRun *run = &runs->items[i];

	return i + CROWD < runs->count &&
		   !(run->whole && run->first == run->last) &&
		   zm_run_reaches(run, run[CROWD].first, run[CROWD].first_len);
}

static inline bool
names_dead_row(const ZmRun *run, ZmKeyOracle *oracle)
{
	return run->row != InvalidOffsetNumber && oracle->is_gone != NULL &&
		   oracle->is_gone(oracle, run->block, run->row);
}

/*
 * Adds to "into" what should take the place of a run, and returns true; or returns false
 * if the run should stay.  A crowded run may span a gap that the rule would not allow now,
 * so it becomes one run for each key, to be merged again.
 */
static bool
trim_run(const ZmRun *run, bool crowded, ZmKeyOracle *oracle, ZmRuns *into)
{
	ZmSortedKeys keys;
	ZmRun trimmed = *run;

	if (names_dead_row(run, oracle))
		return true;
	if (oracle->keys_of == NULL || !oracle->keys_of(oracle, run, &keys))
		return false;
	keys = keys_in_run(&keys, run);

	if (keys.count > 0 && !crowded)
	{
		const uint8 *least = keys.items[0];
		const uint8 *greatest = keys.items[keys.count - 1];

		/* Both ends are still prefixes of real keys, so the run is tight already. */
		if (starts_with(least, run->first, run->first_len) &&
			starts_with(greatest, run->last, run->last_len))
			return false;
		trimmed = zm_run_of_key(least + 1, least[0], run->block, run->row);
		trimmed.last = greatest + 1;
		trimmed.last_len = greatest[0];
	}

	/* Keys that were read earlier may be out of date.  Asking takes a lock, so it comes last. */
	if (oracle->still_holds != NULL && !oracle->still_holds(oracle, run))
		return false;

	if (keys.count > 0 && !crowded)
		zm_runs_add_copy(into, trimmed);
	for (int i = 0; crowded && i < keys.count; i++)
		zm_runs_add_copy(into,
						 zm_run_of_key(keys.items[i] + 1, keys.items[i][0],
									   run->block, run->row));
	return true;
}

/* Drops the runs that are flagged, and adds others.  The list stays sorted. */
static void
replace_runs(ZmRuns *runs, const bool *dropped, const ZmRuns *added)
{
	int kept = 0;

	for (int i = 0; i < runs->count; i++)
	{
		if (!dropped[i])
			runs->items[kept++] = runs->items[i];
	}
	runs->count = kept;
	for (int i = 0; i < added->count; i++)
		zm_runs_add(runs, added->items[i]);
	zm_runs_sort(runs, kept);
}

static int
compare_blocks(const void *a, const void *b, void *items)
{
	BlockNumber left = ((const ZmRun *) items)[*(const int *) a].block;
	BlockNumber right = ((const ZmRun *) items)[*(const int *) b].block;

	return (left > right) - (left < right);
}

/* Trims all of a leaf's sorted runs, and says whether any changed. */
bool
zm_runs_trim(ZmRuns *runs, ZmKeyOracle *oracle)
{
	int *order = palloc(sizeof(int) * runs->count);
	bool *dropped = palloc(runs->count);
	ZmRuns added = {0};
	bool changed = false;

	for (int i = 0; i < runs->count; i++)
		order[i] = i;
	if (oracle->reads_pages)
		qsort_arg(order, runs->count, sizeof(int), compare_blocks, runs->items);

	/*
	 * The oracle of heap_keys.c reads only so many pages, and the runs that it does not get
	 * to stay as they are.  Vary the starting point, so that those are not always the same
	 * ones.
	 */
	for (int n = 0; n < runs->count; n++)
	{
		int i =
			order[(n + murmurhash32(runs->count) % runs->count) % runs->count];

		dropped[i] =
			trim_run(&runs->items[i], is_crowded(runs, i), oracle, &added);
		changed |= dropped[i];
	}
	if (changed)
		replace_runs(runs, dropped, &added);
	return changed;
}

/*
 * Trims just a few crowded runs, and says whether any changed.  One key far ahead of the
 * others makes its page's run reach over all the keys that come later.  A few such runs use
 * up what pages_per_lookup allows, and then no later run could be extended or merged.
 */
bool
zm_runs_break_up_crowded(ZmRuns *runs, ZmKeyOracle *oracle)
{
	bool *dropped = palloc0(runs->count);
	ZmRuns added = {0};
	bool changed = false;

	for (int i = 0, tried = 0; i < runs->count && tried < MAX_BROKEN_UP; i++)
	{
		if (!is_crowded(runs, i))
			continue;
		dropped[i] = trim_run(&runs->items[i], true, oracle, &added);
		changed |= dropped[i];
		tried++;
	}
	if (changed)
		replace_runs(runs, dropped, &added);
	return changed;
}

/* Samples a few runs, to tell whether trimming them all is worth a heap read for each. */
bool
zm_runs_look_stale(const ZmRuns *runs, ZmKeyOracle *oracle, uint32 seed)
{
	int stale = 0;

	for (int i = 0; i < PROBES && stale < STALE_PROBES && runs->count > 0; i++)
	{
		const ZmRun *run =
			&runs->items[murmurhash32(seed * PROBES + i) % runs->count];
		ZmSortedKeys keys;

		stale += names_dead_row(run, oracle) ||
				 (oracle->keys_of(oracle, run, &keys) &&
				  keys_in_run(&keys, run).count == 0);
	}
	return stale >= STALE_PROBES;
}

/*
 * Trims the leaf that holds a place, tries to join it with a neighbor if it is then small,
 * and moves the place on to the next leaf.  Returns true if any run was trimmed.
 */
bool
zm_trim_leaf(const ZmIndex *index, ZmFence *place, ZmKeyOracle *oracle,
			 bool only_if_stale)
{
	ZmLocatorPage leaf;
	ZmFence low;
	ZmRuns runs;
	bool changed;
	bool is_small;

	zm_locator_descend(&leaf, index, place, 0, ZM_EXCLUSIVE, NULL);
	low = zm_low_fence(leaf.contents);
	*place = zm_high_fence(leaf.contents);
	runs = zm_leaf_runs(&leaf);
	changed = (!only_if_stale ||
			   zm_runs_look_stale(&runs, oracle, leaf.block + runs.count)) &&
			  zm_runs_trim(&runs, oracle);
	if (changed)
	{
		/* Only an oracle of keys can bring in some from beyond the leaf. */
		if (oracle->keys_of != NULL)
			runs = zm_runs_between(&runs, &low, place);
		zm_runs_tidy(&runs, &index->locator);

		/* Runs that were broken up may not fit.  The old ones are still right. */
		changed = zm_leaf_repack(&leaf, &runs, ZM_BODY_SIZE);
	}

	/* A join locks the anchor, so try one for an unchanged leaf only if it is nearly empty. */
	is_small =
		leaf.contents->header.tail_end < ZM_BODY_SIZE / (changed ? 2 : 8) &&
		leaf.block != index->locator.root;
	zm_locator_unlock(&leaf);

	if (is_small)
		zm_join_neighbors(index, &low);
	return changed;
}

/* Trims every leaf, for VACUUM or zonemap_refresh(). */
void
zm_locator_sweep(const ZmIndex *index, ZmKeyOracle *oracle)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap sweep", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	ZmFence place = {0};

	while (!place.infinite)
	{
		zm_vacuum_delay_point();
		zm_wait_point("sweep-before-leaf");
		zm_trim_leaf(index, &place, oracle, false);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
}
