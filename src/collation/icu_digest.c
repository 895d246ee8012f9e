/*
 * icu_digest.c
 *	  Hashes how an ICU collator orders a character set, in a way that gives the
 *	  same hash under every release that orders the set alike.
 *
 * ICU turns a string into collation elements.  Each has a primary weight for the
 * letter, a secondary one for the accent and a tertiary one for the case or
 * variant.  Two strings are compared by all their primary weights, then by the
 * secondary ones, and then by the tertiary ones.
 *
 * Every release renumbers the weights, but a comparison depends only on their
 * order.  So we hash each weight's rank among those of the set.  With made-up
 * primary weights for a set of three letters:
 *
 *	                   a     b     c      ranks
 *	  one release     0x29  0x2B  0x2D    1 2 3
 *	  the next        0x2A  0x2C  0x30    1 2 3    the same digest
 *	  one that moves  0x2A  0x31  0x30    1 3 2    another digest
 *
 * A set has endless strings, but they are all made of finitely many units, which
 * icu_units.c lists.  A digest covers the collator's settings, the ranked
 * elements of each unit, and the order of the units' sort keys.
 *
 * Any change to what is hashed needs a new ZM_DIGEST_FORMAT.
 */
#include "postgres.h"

#include "collation/icu_digest.h"

#ifdef USE_ICU

#include <unicode/ucoleitr.h>

#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "collation/icu_collator.h"
#include "collation/icu_units.h"

/* The layout of elements that read_elements() expects dates from this release. */
#define OLDEST_DIGESTED_ICU 53

/* The top two bits of ucol_next()'s low byte: a case, or both set to continue. */
#define CASE_SHIFT 6
#define CONTINUATION 0xC0
#define TERTIARY_MASK 0x3F

/* One collation element.  A zero weight is ignored at its level. */
typedef struct Element
{
	uint32 primary;
	uint16 secondary;
	uint16 tertiary;
	uint8 letter_case;
} Element;

/* A set's units, as one collator weighs them. */
typedef struct Weighing
{
	const UCollator *collator;
	uint32 variable_top; /* zero unless variable elements are ignored */
	List *units;
	int *starts; /* unit i has elements starts[i] to starts[i + 1] - 1 */
	Element *elements;
	int nelements;
	int capacity;
} Weighing;

/* Distinct numbers in ascending order.  A number's rank is its position. */
typedef struct Scale
{
	uint64 *values;
	size_t count;
} Scale;

/* A sort key, and the position of its unit in Weighing.units. */
typedef struct KeyedUnit
{
	const char *key;
	int position;
} KeyedUnit;

static void
append_element(Weighing *w, Element element)
{
	if (w->nelements == w->capacity)
	{
		w->capacity *= 2;
		w->elements = repalloc(w->elements, w->capacity * sizeof(Element));
	}
	w->elements[w->nelements++] = element;
}

static bool
is_ignorable(const Element *element)
{
	return element->primary == 0 && element->secondary == 0 &&
		   element->tertiary == 0;
}

/*
 * Append one unit's elements.  ucol_next() gives the upper half of each weight,
 * and then, unless they are all zero, the lower halves as a continuation.  So
 * 0x12340505 followed by 0x560000C0 is one element, with the primary weight
 * 0x12345600, and 0x0500 for both the secondary and the tertiary.
 */
static void
read_elements(Weighing *w, UCollationElements *iterator, const ZmUnit *unit)
{
	UErrorCode status = U_ZERO_ERROR;
	Element pending = {0};

	ucol_setText(iterator, unit->text, unit->length, &status);
	zm_icu_check(status, "ucol_setText");
	for (;;)
	{
		int32_t next = ucol_next(iterator, &status);
		uint32 half = (uint32) next;

		zm_icu_check(status, "ucol_next");
		if (next != UCOL_NULLORDER && (half & CONTINUATION) == CONTINUATION)
		{
			pending.primary |= half >> 16;
			pending.secondary |= (half >> 8) & 0xFF;
			pending.tertiary |= half & TERTIARY_MASK;
			continue;
		}

		if (!is_ignorable(&pending))
			append_element(w, pending);
		if (next == UCOL_NULLORDER)
			return;
		pending.primary = half & 0xFFFF0000;
		pending.secondary = half & 0xFF00;
		pending.tertiary = (half & TERTIARY_MASK) << 8;
		pending.letter_case = (half & 0xFF) >> CASE_SHIFT;
	}
}

/* Fill in the elements of all the units. */
static void
weigh_units(Weighing *w)
{
	int nunits = list_length(w->units);
	UErrorCode status = U_ZERO_ERROR;
	UCollationElements *iterator;

	Assert(nunits > 0);
	w->starts = palloc0((nunits + 1) * sizeof(int));
	w->capacity = nunits;
	w->elements = palloc(w->capacity * sizeof(Element));

	iterator = ucol_openElements(w->collator, NULL, 0, &status);
	zm_icu_check(status, "ucol_openElements");
	PG_TRY();
	{
		for (int i = 0; i < nunits; i++)
		{
			read_elements(w, iterator, list_nth(w->units, i));
			w->starts[i + 1] = w->nelements;
		}
	}
	PG_FINALLY();
	{
		ucol_closeElements(iterator);
	}
	PG_END_TRY();
}

static int
compare_numbers(const void *a, const void *b)
{
	uint64 left = *(const uint64 *) a;
	uint64 right = *(const uint64 *) b;

	return (left > right) - (left < right);
}

/* The scale of some measure of the elements.  Zero is on it, and so has rank 0. */
static Scale
make_scale(const Weighing *w, uint64 (*measure)(const Element *))
{
	Scale scale = {.values = palloc0((w->nelements + 1) * sizeof(uint64))};

	for (int i = 0; i < w->nelements; i++)
		scale.values[i + 1] = measure(&w->elements[i]);
	qsort(scale.values, w->nelements + 1, sizeof(uint64), compare_numbers);
	scale.count = qunique(scale.values, w->nelements + 1, sizeof(uint64),
						  compare_numbers);
	return scale;
}

/* The rank of a value that is on the scale: how many are below it. */
static uint32
rank_on(const Scale *scale, uint64 value)
{
	size_t low = 0;
	size_t high = scale->count;

	while (low < high)
	{
		size_t middle = (low + high) / 2;

		if (scale->values[middle] < value)
			low = middle + 1;
		else
			high = middle;
	}
	Assert(low < scale->count && scale->values[low] == value);
	return (uint32) low;
}

static uint64
primary_of(const Element *element)
{
	return element->primary;
}

static uint64
secondary_of(const Element *element)
{
	return element->secondary;
}

static uint64
tertiary_of(const Element *element)
{
	return element->tertiary;
}

static uint64
all_weights_of(const Element *element)
{
	return ((uint64) element->primary << 32) |
		   ((uint64) element->secondary << 16) | element->tertiary;
}

/* Is this a space or punctuation that "alternate=shifted" ignores? */
static bool
is_variable(const Weighing *w, const Element *element)
{
	return element->primary != 0 && element->primary <= w->variable_top;
}

/*
 * Do two strings that tie on the first two levels always have the same primary
 * and secondary weights, element for element?  If so, a tertiary weight meets
 * only those of its own letter and accent.  Ranking it among just these keeps a
 * digest from changing when ICU renumbers the variants of unrelated letters.
 */
static bool
elements_align(const Weighing *w, const Scale *secondaries)
{
	enum
	{
		ON_LETTER = 1,
		ON_ACCENT = 2
	};
	uint8 *uses = palloc0(secondaries->count);

	for (int i = 0; i < w->nelements; i++)
	{
		const Element *element = &w->elements[i];
		uint8 *use = &uses[rank_on(secondaries, element->secondary)];

		*use |= element->primary != 0 ? ON_LETTER : ON_ACCENT;
		if (element->secondary == 0 || element->tertiary == 0 ||
			*use == (ON_LETTER | ON_ACCENT))
			return false;
	}
	return true;
}

/*
 * Is every primary weight that is not ignored the first such weight of some unit?
 * Elements show primary weights as they are before scripts are reordered.  The
 * final order shows only in the units' sort keys, and a key's place is decided by
 * its first weight.  A weight that never comes first could move unnoticed.
 */
static bool
every_primary_leads(const Weighing *w, const Scale *primaries)
{
	bool *leads = palloc0(primaries->count * sizeof(bool));

	for (int unit = 0; unit < list_length(w->units); unit++)
	{
		for (int i = w->starts[unit]; i < w->starts[unit + 1]; i++)
		{
			if (w->elements[i].primary > w->variable_top)
			{
				leads[rank_on(primaries, w->elements[i].primary)] = true;
				break;
			}
		}
	}

	for (size_t rank = 0; rank < primaries->count; rank++)
	{
		if (primaries->values[rank] > w->variable_top && !leads[rank])
			return false;
	}
	return true;
}

/* Add each unit and its elements, with ranks in place of weights. */
static void
fingerprint_elements(ZmFingerprint *fp, const Weighing *w,
					 const Scale *primaries)
{
	Scale secondaries = make_scale(w, secondary_of);
	bool aligned = elements_align(w, &secondaries);
	Scale tertiaries = make_scale(w, aligned ? all_weights_of : tertiary_of);

	zm_fingerprint_int(fp, aligned);
	zm_fingerprint_int(fp, list_length(w->units));
	for (int unit = 0; unit < list_length(w->units); unit++)
	{
		zm_icu_fingerprint_unit(fp, list_nth(w->units, unit));
		zm_fingerprint_int(fp, w->starts[unit + 1] - w->starts[unit]);
		for (int i = w->starts[unit]; i < w->starts[unit + 1]; i++)
		{
			const Element *element = &w->elements[i];

			zm_fingerprint_int(fp, rank_on(primaries, element->primary));
			zm_fingerprint_int(fp, rank_on(&secondaries, element->secondary));

			/* Ranking all three weights together orders each letter's tertiaries. */
			zm_fingerprint_int(
				fp, rank_on(&tertiaries, aligned ? all_weights_of(element)
												 : tertiary_of(element)));
			zm_fingerprint_int(fp, (element->letter_case << 1) |
									   is_variable(w, element));
		}
	}
}

static int
compare_keyed_units(const void *a, const void *b)
{
	const KeyedUnit *left = a;
	const KeyedUnit *right = b;
	int order = strcmp(left->key, right->key);

	return order != 0 ? order : left->position - right->position;
}

/*
 * Add the order of the units' sort keys, with its ties.  Returns false if the
 * comparator disputes that order, for then the weights do not describe it.
 */
static bool
fingerprint_order(ZmFingerprint *fp, const Weighing *w)
{
	int nunits = list_length(w->units);
	KeyedUnit *sorted = palloc(nunits * sizeof(KeyedUnit));

	for (int i = 0; i < nunits; i++)
	{
		const ZmUnit *unit = list_nth(w->units, i);

		sorted[i].key = zm_icu_sort_key(w->collator, unit->text, unit->length);
		sorted[i].position = i;
	}
	qsort(sorted, nunits, sizeof(KeyedUnit), compare_keyed_units);

	zm_fingerprint_int(fp, sorted[0].position);
	for (int i = 1; i < nunits; i++)
	{
		const ZmUnit *before = list_nth(w->units, sorted[i - 1].position);
		const ZmUnit *unit = list_nth(w->units, sorted[i].position);
		bool tie = strcmp(sorted[i - 1].key, sorted[i].key) == 0;

		if (ucol_strcoll(w->collator, before->text, before->length, unit->text,
						 unit->length) != (tie ? UCOL_EQUAL : UCOL_LESS))
			return false;
		zm_fingerprint_int(fp, tie);
		zm_fingerprint_int(fp, sorted[i].position);
	}
	return true;
}

/* Write one set's digest to "out", or return false if it can have none. */
static bool
digest_units(const UCollator *collator, bool deterministic, List *units,
			 uint8 out[ZM_DIGEST_BYTES])
{
	Weighing w = {.collator = collator, .units = units};
	Scale primaries;
	ZmFingerprint fp;

	if (zm_icu_attribute(collator, UCOL_ALTERNATE_HANDLING) == UCOL_SHIFTED)
		w.variable_top = zm_icu_variable_top(collator);
	weigh_units(&w);
	primaries = make_scale(&w, primary_of);
	if (zm_icu_reorders_scripts(collator) &&
		!every_primary_leads(&w, &primaries))
		return false;

	zm_fingerprint_start(&fp);

	/* The server breaks ICU's ties by bytes only in a deterministic collation. */
	zm_fingerprint_int(&fp, deterministic);
	zm_icu_fingerprint_settings(&fp, collator);
	fingerprint_elements(&fp, &w, &primaries);
	if (!fingerprint_order(&fp, &w))
		return false;
	zm_fingerprint_finish(&fp, out);
	return true;
}

/*
 * Can an accent's effect depend on what precedes it?  The comparator skips the
 * prefix that two strings share, and so may not see what precedes the accent.  It
 * skips less before a character that continues any contraction.  Under these
 * settings, then, a contraction outside a set can decide comparisons inside it,
 * and the digest has to record which characters continue one.
 */
static bool
weighs_across_units(const UCollator *collator)
{
	return zm_icu_attribute(collator, UCOL_ALTERNATE_HANDLING) ==
			   UCOL_SHIFTED ||
		   zm_icu_attribute(collator, UCOL_FRENCH_COLLATION) == UCOL_ON;
}

void
zm_icu_digest_sets(const UCollator *collator, bool deterministic, uint32 sets,
				   ZmDigests *digests)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext whole;
	MemoryContext per_set;
	List *sequences;

	Assert(digests->format == ZM_DIGEST_FORMAT && (digests->sets & sets) == 0);

	/* ucol_next() does not show the weights of the fourth level. */
	if (U_ICU_VERSION_MAJOR_NUM < OLDEST_DIGESTED_ICU ||
		zm_icu_attribute(collator, UCOL_STRENGTH) > UCOL_TERTIARY)
		return;

	whole = AllocSetContextCreate(caller, "zonemap digests",
								  ALLOCSET_DEFAULT_SIZES);
	per_set = AllocSetContextCreate(whole, "zonemap digest of a set",
									ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(whole);
	sequences = zm_icu_sequences(collator);

	MemoryContextSwitchTo(per_set);
	for (int set = 0; set < ZM_DIGEST_SETS; set++)
	{
		List *units;

		if ((sets & (1U << set)) == 0)
			continue;
		CHECK_FOR_INTERRUPTS();
		units = zm_icu_units(sequences, zm_digest_sets[set].classes,
							 weighs_across_units(collator));
		if (units != NIL &&
			digest_units(collator, deterministic, units, digests->digest[set]))
			digests->sets |= 1U << set;
		MemoryContextReset(per_set);
	}

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(whole);
}

#endif /* USE_ICU */
