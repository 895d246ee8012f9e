/*
 * key_locks.c
 *	  Predicate locks on the locator's keys, for serializable transactions.
 *
 * A serializable search must conflict with any later row that has a key in its spans.  As in a
 * B-tree, it can lock the leaves that it reads, and an inserter checks the leaf of its row.
 *
 * But one of our leaves can stand for a hundred of a B-tree's, and then that is far too much.  So
 * where it can, a search locks only the keys that start with some hexadecimal digits:
 *
 *		keys wanted			prefixes locked
 *		01 4A 27			014A27
 *		01 4A 27 to 01 4A 3C		014A2, 014A3
 *		01 4A 27 to 01 4C 90		014A, 014B, 014C
 *
 * The server knows only locks on pages, so a prefix is hashed to the number of a page that lies
 * beyond the index's end.  An inserter checks each prefix of its key.  Two prefixes with one hash
 * can cause a needless conflict, but never hide one.  The README has the races.
 */
#include "postgres.h"

#include "storage/predicate.h"

#include "locator/key_locks.h"

#define DIGIT_BITS 4
#define DIGIT_MASK ((1 << DIGIT_BITS) - 1)

/* A span is covered by at most so many prefixes. */
#define MAX_PREFIXES 3

/*
 * They have up to so many bytes more than the span's two ends share.  A key in the span can be
 * shorter than that, so an inserter goes on as if as many zeros followed its key.
 */
#define EXTRA_BYTES 3

/*
 * By default the server turns 32 locks on an index into one on all of it.  So a transaction that
 * has locked this many prefixes goes on with locks that its next searches are likely to share.
 */
#define BUDGET 16

/* Indexes whose budgets we follow at a time.  One that is displaced gets a new budget. */
#define LEDGERS 31

/* The hash of the prefix that has no digits. */
#define NO_DIGITS UINT64CONST(0x243F6A8885A308D3)

/* Some bytes, each followed by one of the numbers from "low" to "high", which have "bits" bits. */
typedef struct Cover
{
	const uint8 *bytes;
	int len;
	int bits;
	uint32 low;
	uint32 high;
} Cover;

/* The prefixes that a transaction has locked in an index.  This affects only how fine its locks are. */
typedef struct Ledger
{
	Oid index;
	int count;
	TimestampTz transaction;
	BlockNumber targets[BUDGET];
} Ledger;

/* Returns the hash of a prefix that has been extended by the last so many bits of a number. */
static uint64
add_digits(uint64 hash, uint32 number, int bits)
{
	while ((bits -= DIGIT_BITS) >= 0)
	{
		hash = (hash ^ (number >> bits & DIGIT_MASK)) *
			   UINT64CONST(0x9E3779B97F4A7C15);
		hash ^= hash >> 29;
	}
	return hash;
}

/* The page that stands for a prefix. */
static BlockNumber
target_of(uint64 hash)
{
	return (BlockNumber) (hash >> 34) | (BlockNumber) 1 << 31;
}

/* The bytes of an end that follow the shared ones, as a number. */
static uint32
rest_of(const ZmNormKey *end, int shared, uint8 padding)
{
	uint32 rest = 0;

	for (int i = shared; i < shared + EXTRA_BYTES; i++)
		rest = rest << BITS_PER_BYTE | (i < end->len ? end->bytes[i] : padding);
	return rest;
}

/* The longest prefixes that are few enough, and that between them start every key of a span. */
static Cover
cover_of(const ZmKeySpan *span)
{
	Cover cover = {span->first.bytes, 0, EXTRA_BYTES * BITS_PER_BYTE};

	while (cover.len < Min(span->first.len, span->last.len) &&
		   span->first.bytes[cover.len] == span->last.bytes[cover.len])
		cover.len++;
	cover.low = rest_of(&span->first, cover.len, 0);
	cover.high = rest_of(&span->last, cover.len, PG_UINT8_MAX);
	for (; cover.high - cover.low >= MAX_PREFIXES; cover.bits -= DIGIT_BITS)
	{
		cover.low >>= DIGIT_BITS;
		cover.high >>= DIGIT_BITS;
	}
	return cover;
}

/* Compares the cover's bytes, followed by a number of EXTRA_BYTES, with a fence's key. */
static int
compare_edge(const Cover *cover, uint32 rest, const ZmFence *fence)
{
	int order = zm_prefix_compare(cover->bytes, cover->len, fence->key.bytes,
								  fence->key.len);
	uint32 other = rest_of(&fence->key, cover->len, 0);

	if (order != 0)
		return order;
	return fence->key.len < cover->len ? 1 : (rest > other) - (rest < other);
}

/* Would locking the cover take in no more keys than locking the leaf does? */
static bool
lies_within(const Cover *cover, const ZmLocatorPage *leaf)
{
	ZmFence low = zm_low_fence(leaf->contents);
	ZmFence high = zm_high_fence(leaf->contents);
	int dropped = EXTRA_BYTES * BITS_PER_BYTE - cover->bits;

	return cover->len + cover->bits > 0 &&
		   compare_edge(cover, cover->low << dropped, &low) >= 0 &&
		   (high.infinite ||
			compare_edge(cover, ((cover->high + 1) << dropped) - 1, &high) < 0);
}

/* Lists the pages that stand for a cover's prefixes, and returns their number. */
static int
list_targets(const Cover *cover, BlockNumber *targets)
{
	uint64 hash = NO_DIGITS;
	int count = 0;

	for (int i = 0; i < cover->len; i++)
		hash = add_digits(hash, cover->bytes[i], BITS_PER_BYTE);
	for (uint32 number = cover->low; number <= cover->high; number++)
		targets[count++] = target_of(add_digits(hash, number, cover->bits));
	return count;
}

/* Enters a cover's prefixes in the transaction's ledger, or returns false if that is full. */
static bool
can_afford(const ZmIndex *index, const Cover *cover)
{
	static Ledger ledgers[LEDGERS];
	Oid oid = RelationGetRelid(index->rel);
	TimestampTz transaction = GetCurrentTransactionStartTimestamp();
	Ledger *ledger = &ledgers[oid % LEDGERS];
	BlockNumber targets[MAX_PREFIXES];
	int count = list_targets(cover, targets);

	if (ledger->index != oid || ledger->transaction != transaction)
		*ledger = (Ledger){oid, 0, transaction};
	for (int i = 0; i < count; i++)
	{
		int at = 0;

		while (at < ledger->count && ledger->targets[at] != targets[i])
			at++;
		if (at == BUDGET)
			return false;
		if (at == ledger->count)
			ledger->targets[ledger->count++] = targets[i];
	}
	return true;
}

static void
lock_cover(const ZmIndex *index, const Cover *cover)
{
	BlockNumber targets[MAX_PREFIXES];
	int count = list_targets(cover, targets);

	/* The page of the empty prefix covers no key.  It tells inserters that others are locked. */
	PredicateLockPage(index->rel, target_of(NO_DIGITS), index->snapshot);
	for (int i = 0; i < count; i++)
		PredicateLockPage(index->rel, targets[i], index->snapshot);
}

/* Does zm_lock_keys() lock all of this span, in whichever leaf?  It does if that is one prefix. */
bool
zm_locks_at_once(const ZmKeySpan *span)
{
	return span->first.len > 0 &&
		   zm_normkey_compare(span->first.bytes, span->first.len,
							  span->last.bytes, span->last.len) == 0;
}

/* Locks at least those keys of a span that belong in a leaf, whose buffer the caller has locked. */
void
zm_lock_keys(const ZmLocatorPage *leaf, const ZmKeySpan *span)
{
	const ZmIndex *index = leaf->index;
	Cover cover = cover_of(span);

	if (zm_locks_at_once(span))
	{
		/* Without its last byte, the prefix serves for 255 neighbors too. */
		Cover wider = {cover.bytes, cover.len - 1};

		lock_cover(index,
				   !can_afford(index, &cover) && lies_within(&wider, leaf)
					   ? &wider
					   : &cover);
	}
	else if (lies_within(&cover, leaf) && can_afford(index, &cover))
		lock_cover(index, &cover);
	else
		PredicateLockPage(index->rel, leaf->block, index->snapshot);
}

static void
check_prefixes(Relation rel, const ZmNormKey *key)
{
	uint64 hash = NO_DIGITS;

	for (int i = 0; i < key->len + EXTRA_BYTES; i++)
	{
		uint8 byte = i < key->len ? key->bytes[i] : 0;

		for (int left = BITS_PER_BYTE - DIGIT_BITS; left >= 0;
			 left -= DIGIT_BITS)
		{
			hash = add_digits(hash, byte >> left, DIGIT_BITS);

			/* Asking first halves the work, as the full check looks at the whole index too. */
			if (PageIsPredicateLocked(rel, target_of(hash)))
				CheckForSerializableConflictIn(rel, NULL, target_of(hash));
		}
	}
}

/*
 * Finds the serializable readers that a new row conflicts with, and may fail on their account.
 * Call this once a run in "leaf" covers the row, even if that run was there before.
 */
void
zm_check_key_locks(const ZmIndex *index, BlockNumber leaf, const ZmNormKey *key)
{
	if (!IsolationIsSerializable())
		return;
	if (PageIsPredicateLocked(index->rel, target_of(NO_DIGITS)))
		check_prefixes(index->rel, key);

	/* This comes last, as it also finds a lock on the whole index that has replaced the others. */
	CheckForSerializableConflictIn(index->rel, NULL, leaf);
}
