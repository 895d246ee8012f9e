/*
 * bloom.c
 *	  The kind that keeps a Bloom filter of a zone's values, in leaves only.
 *
 * Bounds rule out nothing when values are scattered, as random UUIDs are.  A
 * Bloom filter still tells that a value is absent, and so serves equality.
 *
 * It is an array of blocks of eight 32-bit words.  A value sets one bit in
 * each word of one block, so a test touches one or two cache lines however
 * many blocks there are.  With four blocks, the hash 0x8000000000000043 goes
 * to block 2, as its top 24 bits are half of 2^24.  Its low bits, taken five
 * at a time, are 3, 2, 0 and so on: it sets bit 3 of the first word, bit 2 of
 * the second, and bit 0 of the rest.  The hashing is on-disk format.
 *
 * The parameter is the number of blocks.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "common/hashfn.h"
#include "port/pg_bitutils.h"

#include "compat.h"
#include "kinds/built_in.h"

#define WORDS 8
#define WORD_BITS 32

/* Keeps a uuid column's index near a sixteenth of a B-tree's size. */
#define DEFAULT_FALSE_POSITIVE_RATE 0.0025

/* A longer list is slower to test than the zones are to read. */
#define MAX_PROBES 4096

typedef struct Block
{
	uint32 words[WORDS];
} Block;

/* The hashes of all the values that a test admits. */
typedef struct Probes
{
	int count;
	uint64 hashes[FLEXIBLE_ARRAY_MEMBER];
} Probes;

/* The finalizer of MurmurHash3. */
static inline uint64
mix(uint64 hash)
{
	hash = (hash ^ hash >> 33) * UINT64CONST(0xFF51AFD7ED558CCD);
	hash = (hash ^ hash >> 33) * UINT64CONST(0xC4CEB9FE1A85EC53);
	return hash ^ hash >> 33;
}

static inline uint64
hash_key(ZmKey key)
{
	return mix(mix(key.high) + key.low);
}

static uint64
hash_string(ZmBound string)
{
	return mix(hash_bytes_extended((const unsigned char *) string.data,
								   string.len, 0));
}

static uint64
hash_datum(const ZmColumn *column, Datum value)
{
	if (column->string != ZM_STRING_NONE)
		return hash_string(zm_bound_of_string(column->string, value));
	return mix(DatumGetUInt64(FunctionCall2Coll(column->hash, column->collation,
												value, UInt64GetDatum(0))));
}

/* The top 24 bits choose the block, and five of the others each bit. */
static inline const Block *
block_for(const ZmField *field, const char *summary, uint64 hash)
{
	return (const Block *) summary + ((hash >> 40) * field->params[0] >> 24);
}

static inline uint32
bit_for(uint64 hash, int word)
{
	return (uint32) 1 << (hash >> 5 * word & (WORD_BITS - 1));
}

static inline bool
may_contain(const Block *block, uint64 hash)
{
	uint32 missing = 0;

	for (int word = 0; word < WORDS; word++)
		missing |= bit_for(hash, word) & ~block->words[word];
	return missing == 0;
}

static Probes *
make_probes(int most)
{
	Probes *probes = palloc(offsetof(Probes, hashes) + sizeof(uint64) * most);

	probes->count = 0;
	return probes;
}

/*
 * Hashes every key in the test's ranges, or returns NULL if there are too
 * many.  IN (1, 2, 3) arrives as one range, so ranges cannot simply be
 * refused.
 */
static Probes *
hash_key_ranges(const ZmTest *test)
{
	Probes *probes;
	bool wide = test->column->type.key == ZM_KEY_UUID;
	uint64 count = 0;

	for (int i = 0; i < test->nranges; i++)
	{
		const ZmKeyRange *range = &test->keys[i];
		uint64 more = wide ? range->last.low - range->first.low
						   : range->last.high - range->first.high;

		if ((wide && range->first.high != range->last.high) ||
			more >= MAX_PROBES - count)
			return NULL;
		count += more + 1;
	}

	probes = make_probes((int) count);
	for (int i = 0; i < test->nranges; i++)
	{
		ZmKey key = test->keys[i].first;
		uint64 *counter = wide ? &key.low : &key.high;
		uint64 last = wide ? test->keys[i].last.low : test->keys[i].last.high;

		do
			probes->hashes[probes->count++] = hash_key(key);
		while ((*counter)++ != last);
	}
	return probes;
}

/* NULL unless the test admits few enough values to try each. */
static void *
bloom_prepare(const ZmTest *test)
{
	const ZmColumn *column = test->column;
	Probes *probes;

	if (test->keys != NULL)
		return hash_key_ranges(test);
	if (!test->equality || test->nranges > MAX_PROBES)
		return NULL;

	probes = make_probes(test->nranges);
	for (; probes->count < test->nranges; probes->count++)
	{
		const ZmValueRange *range = &test->values[probes->count];

		probes->hashes[probes->count] =
			column->string != ZM_STRING_NONE
				? hash_string(range->end[ZM_LOWER])
				: hash_datum(column, range->value[ZM_LOWER]);
	}
	return probes;
}

/* The chance that this Bloom filter admits a value that it was not given. */
static double
bloom_false_positives(const ZmField *field, const char *summary)
{
	double sum = 0;

	for (int i = 0; i < field->params[0]; i++)
	{
		double chance = 1;

		for (int word = 0; word < WORDS; word++)
			chance *= pg_popcount32(((const Block *) summary)[i].words[word]) /
					  (double) WORD_BITS;
		sum += chance;
	}
	return sum / field->params[0];
}

/* The same, as expected when blocks hold a Poisson number of values. */
static double
expected_false_positives(double per_block)
{
	double rate = 0;

	if (per_block > 8 * WORD_BITS)
		return 1;
	for (int n = 1; n < 3 * per_block + 30; n++)
		rate += exp(n * log(per_block) - per_block - lgamma(n + 1)) *
				pow(1 - pow(1 - 1.0 / WORD_BITS, n), WORDS);
	return rate;
}

/* As for BRIN, a negative number is a share of the most rows that can fit. */
static double
distinct_values(const ZmChoice *choice)
{
	double most = (double) MaxHeapTuplesPerPage * choice->pages_per_zone;
	double given = choice->options.n_distinct;

	if (given == 0)
		return Max(choice->rows_per_page * choice->pages_per_zone, 1);
	return Max(Min(given < 0 ? -given * most : given, most), 1);
}

static bool
bloom_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	double wanted = choice->options.false_positive_rate > 0
						? choice->options.false_positive_rate
						: DEFAULT_FALSE_POSITIVE_RATE;
	int most = Max(choice->spare_bytes / (int) sizeof(Block), 1);
	double values;
	double rate;

	if (column == NULL || column->hash == NULL)
		return false;

	values = distinct_values(choice);
	do
		rate = expected_false_positives(values / ++params[0]);
	while (rate > wanted && params[0] < most);

	if (rate > wanted && choice->column_name != NULL)
		ereport(
			NOTICE,
			(errmsg("Bloom filter of column \"%s\" will have a false positive "
					"rate of %.2g instead of %.2g",
					choice->column_name, rate, wanted),
			 errdetail("It is limited to %d bytes, for %.0f values in a zone.",
					   most * (int) sizeof(Block), values),
			 errhint("Lower pages_per_zone.")));
	return true;
}

static int
bloom_width(const ZmField *field)
{
	if (field->column->hash == NULL || field->params[0] == 0)
		return -1;
	return field->leaf ? field->params[0] * (int) sizeof(Block) : 0;
}

static void
bloom_add(const ZmField *field, char *summary, const ZmValues *values)
{
	const ZmColumn *column = field->column;

	for (int i = 0; i < values->count; i++)
	{
		uint64 hash = column->order == ZM_ORDER_KEY
						  ? hash_key(values->keys[i])
						  : hash_datum(column, values->datums[i]);
		Block *block = unconstify(Block *, block_for(field, summary, hash));

		for (int word = 0; word < WORDS; word++)
			block->words[word] |= bit_for(hash, word);
	}
}

static void
bloom_judge(const ZmSummaries *summaries, const ZmTest *test,
			ZmVerdict *verdicts)
{
	const ZmField *field = summaries->field;
	const Probes *probes = zm_prepared(test, field->kind);

	if (probes == NULL)
		return;

	/* Each entry is a miss in the processor's cache, so let them overlap. */
	for (int i = 0; i < summaries->count; i++)
		zm_prefetch(
			block_for(field, zm_summary_at(summaries, i), probes->hashes[0]));

	for (int i = 0; i < summaries->count; i++)
	{
		const char *summary = zm_summary_at(summaries, i);
		bool found = verdicts[i] != ZM_SOME;

		for (int h = 0; h < probes->count && !found; h++)
			found = may_contain(block_for(field, summary, probes->hashes[h]),
								probes->hashes[h]);
		if (!found)
			verdicts[i] = ZM_NONE;
	}
}

static void
bloom_keep(const ZmField *field, char *summary, const char *old, bool unread)
{
	for (int i = 0; unread && i < field->width / (int) sizeof(uint32); i++)
		((uint32 *) summary)[i] |= ((const uint32 *) old)[i];
}

static void
bloom_print(const ZmField *field, const char *summary, bool sealed,
			StringInfo json)
{
	appendStringInfo(json,
					 ", \"filter_bytes\": %d, \"false_positive_rate\": %.2g",
					 field->width, bloom_false_positives(field, summary));
}

const ZmKind zm_bloom_kind = {
	.id = ZM_KIND_BLOOM,
	.name = "Bloom filter",
	.align = sizeof(uint32),
	.choose = bloom_choose,
	.width = bloom_width,
	.add = bloom_add,
	.widen = bloom_add,
	.prepare = bloom_prepare,
	.false_positives = bloom_false_positives,
	.judge = bloom_judge,
	.keep = bloom_keep,
	.print = bloom_print,
};
