/*
 * groups.c
 *	  The groups that the aggregate node has open.
 *
 * Core groups our output again, so we may split a group freely: keys are told
 * apart by their bytes, and when memory runs out we hand over what we have.
 *
 * While the first key keeps ascending, each new group just goes on the end of a
 * list.  A hash table is built only when that order breaks, and the groups are many.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "exec/aggregate/groups.h"

/* While keys ascend no group comes back, so we need hold only a few. */
#define MAX_ORDERED_GROUPS 32

/* So few are searched sooner than a key is hashed. */
#define FEW_GROUPS 8

/* Groups are allocated up to so many at a time. */
#define SLAB_GROUPS 128

typedef struct Bucket
{
	NullableDatum *keys; /* which lie just before their group */
	uint32 hash;
	char status;
} Bucket;

static inline bool
keys_match(const ZmGroups *groups, const NullableDatum *a,
		   const NullableDatum *b)
{
	for (int i = 0; i < groups->nkeys; i++)
	{
		if (!zm_group_is(&groups->keys[i], a[i], b[i]))
			return false;
	}
	return true;
}

static inline uint32
hash_keys(const ZmGroups *groups, const NullableDatum *keys)
{
	uint32 hash = 0;

	for (int i = 0; i < groups->nkeys; i++)
	{
		Datum value = keys[i].value;

		if (!keys[i].isnull)
			hash = hash_combine(
				hash,
				groups->keys[i].byval
					? murmurhash32((uint32) (value ^ value >> 32))
					: datum_image_hash(value, false, groups->keys[i].len));
	}
	return hash;
}

#define SH_PREFIX zmgroups
#define SH_ELEMENT_TYPE Bucket
#define SH_KEY_TYPE NullableDatum *
#define SH_KEY keys
#define SH_HASH_KEY(table, key) hash_keys((table)->private_data, key)
#define SH_EQUAL(table, a, b) keys_match((table)->private_data, a, b)
#define SH_FILLFACTOR 0.6
#define SH_STORE_HASH
#define SH_GET_HASH(table, bucket) ((bucket)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static inline ZmGroup *
group_of(const ZmGroups *groups, NullableDatum *keys)
{
	return (ZmGroup *) (keys + groups->nkeys);
}

static ZmGroup *
add_group(ZmGroups *groups, const NullableDatum *keys)
{
	MemoryContext old = MemoryContextSwitchTo(groups->context);
	Size size = offsetof(ZmGroup, accumulators) +
				sizeof(ZmAccumulator) * groups->ninputs;
	ZmGroup *group;

	size += sizeof(NullableDatum) * groups->nkeys;
	if (groups->nspare == 0)
	{
		groups->nspare = Min(groups->count / 4 + 1, SLAB_GROUPS);
		groups->spare = palloc0(size * groups->nspare);
	}
	group = group_of(groups, (NullableDatum *) groups->spare);
	group->keys = (NullableDatum *) groups->spare;
	groups->spare += size;
	groups->nspare--;
	for (int i = 0; i < groups->nkeys; i++)
	{
		group->keys[i] = keys[i];
		if (!keys[i].isnull)
			group->keys[i].value = datumCopy(
				keys[i].value, groups->keys[i].byval, groups->keys[i].len);
	}
	MemoryContextSwitchTo(old);

	*(groups->last != NULL ? &groups->last->next : &groups->first) = group;
	groups->count++;
	return groups->last = group;
}

static bool
keeps_order(const ZmGroups *groups, const NullableDatum *keys)
{
	return groups->last == NULL ||
		   (groups->keys[0].byval && !keys[0].isnull &&
			!groups->last->keys[0].isnull &&
			(int64) keys[0].value > (int64) groups->last->keys[0].value);
}

static void
create_table(ZmGroups *groups)
{
	bool found;

	groups->table = zmgroups_create(groups->context, 64, groups);
	for (ZmGroup *group = groups->first; group != NULL; group = group->next)
		(void) zmgroups_insert(groups->table, group->keys, &found);
}

static inline ZmGroup *
find_by_hash(ZmGroups *groups, NullableDatum *keys, uint32 hash)
{
	Bucket *bucket = zmgroups_lookup_hash(groups->table, keys, hash);
	bool found;

	if (bucket == NULL && groups->is_frozen)
		return NULL;
	if (bucket == NULL)
		bucket = zmgroups_insert_hash(
			groups->table, add_group(groups, keys)->keys, hash, &found);
	return group_of(groups, bucket->keys);
}

/* Returns the group with these keys.  A new one gets copies of them; if frozen, that gives NULL. */
ZmGroup *
zm_groups_find(ZmGroups *groups, NullableDatum *keys)
{
	if (groups->recent != NULL &&
		keys_match(groups, groups->recent->keys, keys))
		return groups->recent;
	if (!groups->unordered && keeps_order(groups, keys))
		return groups->recent = add_group(groups, keys);

	groups->unordered = true;
	if (groups->count < FEW_GROUPS)
	{
		ZmGroup *group = groups->first;

		while (group != NULL && !keys_match(groups, group->keys, keys))
			group = group->next;
		return groups->recent = group != NULL || groups->is_frozen
									? group
									: add_group(groups, keys);
	}
	if (groups->table == NULL)
		create_table(groups);
	return groups->recent = find_by_hash(groups, keys, hash_keys(groups, keys));
}

/*
 * The same for the listed rows of the keys' vectors.  A large table misses the processor's caches,
 * so we ask for all the rows' buckets, and then for their groups, before we look at any.
 */
void
zm_groups_find_rows(ZmGroups *groups, const ZmVector *vectors,
					const uint16 *rows, int nrows, ZmGroup **found)
{
	Size nkeys = groups->nkeys;
	NullableDatum *keys = palloc(sizeof(NullableDatum) * nkeys * nrows);
	const zmgroups_hash *table = groups->table;
	uint32 hashes[ZM_BATCH_ROWS];

	for (Size k = 0; k < nkeys; k++)
	{
		for (int i = 0; i < nrows; i++)
			keys[i * nkeys + k] = zm_vector_value(&vectors[k], rows[i]);
	}
	if (table == NULL)
	{
		for (int i = 0; i < nrows; i++)
			found[i] = zm_groups_find(groups, &keys[i * nkeys]);
		return;
	}
	for (int i = 0; i < nrows; i++)
	{
		hashes[i] = hash_keys(groups, &keys[i * nkeys]);
		zm_prefetch(&table->data[hashes[i] & table->sizemask]);
	}
	for (int i = 0; i < nrows; i++)
	{
		const Bucket *bucket = &table->data[hashes[i] & table->sizemask];

		if (bucket->status != zmgroups_SH_EMPTY)
		{
			zm_prefetch(bucket->keys);
			zm_prefetch((char *) bucket->keys + PG_CACHE_LINE_SIZE / 2);
		}
	}
	for (int i = 0; i < nrows; i++)
		found[i] = find_by_hash(groups, &keys[i * nkeys], hashes[i]);
}

/*
 * Should the groups be handed over now?  The limit is half of what a hash table may take, because
 * the context and the table grow by doubling.
 */
bool
zm_groups_are_full(const ZmGroups *groups)
{
	if (!groups->unordered && groups->count > MAX_ORDERED_GROUPS)
		return true;
	return groups->count > 1 &&
		   MemoryContextMemAllocated(groups->context, true) >
			   get_hash_memory_limit() / 2;
}

/* Frees all the groups, but remembers whether the keys came out of order. */
void
zm_groups_clear(ZmGroups *groups)
{
	ReScanExprContext(groups->holder);
	groups->count = groups->nspare = 0;
	groups->generation++;
	groups->table = NULL;
	groups->first = groups->last = groups->recent = NULL;
}
