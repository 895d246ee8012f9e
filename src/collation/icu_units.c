/*
 * icu_units.c
 *	  Lists the pieces into which an ICU collator can split a set's strings.
 *
 * A digest must speak for every string of a character set, but can only examine
 * a finite list.  A string's weights are those of its pieces, in order, so it is
 * enough to list the pieces, which we call units.  Two collators that have the
 * same units within an alphabet split its strings in the same places.
 *
 * Most units are single characters.  The others come from the collator's
 * sequences, which are of two kinds.  A contraction is weighed as a whole: Czech
 * splits "chata" into "ch", "a", "t" and "a".  In a context, the last character
 * is weighed by what precedes it, as the Japanese length mark is by its vowel.
 * The beginnings of sequences, and the ways in which two overlap, are units too.
 */
#include "postgres.h"

#include "collation/icu_units.h"

#ifdef USE_ICU

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/uset.h>

#include "miscadmin.h"

#include "collation/characters.h"
#include "collation/icu_collator.h"

/* The classes and their decompositions all lie in the first plane. */
#define PLANE_SIZE 0x10000

/* Unicode promises that no character decomposes into more. */
#define MAX_DECOMPOSITION 32

/* These bound the work that custom rules can cause.  No stock locale nears them. */
#define MAX_SEQUENCES 5000
#define MAX_UNITS 100000

static ZmUnit *
new_unit(int flags, int length)
{
	ZmUnit *unit = palloc(offsetof(ZmUnit, text) + length * sizeof(UChar));

	Assert(flags != 0 && length > 0);
	unit->flags = flags;
	unit->length = length;
	return unit;
}

static ZmUnit *
make_unit(int flags, const UChar *text, int length)
{
	ZmUnit *unit = new_unit(flags, length);

	memcpy(unit->text, text, length * sizeof(UChar));
	return unit;
}

/* Copy the strings of "all".  Those that "contractions" lacks are contexts. */
static List *
copy_sequences(const USet *all, const USet *contractions)
{
	List *sequences = NIL;
	int count = uset_getItemCount(all);

	for (int i = 0; i < count; i++)
	{
		UErrorCode status = U_ZERO_ERROR;
		UChar32 first;
		UChar32 last;
		int length = uset_getItem(all, i, &first, &last, NULL, 0, &status);
		ZmUnit *unit;

		if (status != U_BUFFER_OVERFLOW_ERROR)
			zm_icu_check(status, "uset_getItem");
		if (length == 0)
			continue; /* a range of single characters */

		unit = new_unit(ZM_UNIT_CONTEXT, length);
		status = U_ZERO_ERROR;
		uset_getItem(all, i, &first, &last, unit->text, length, &status);
		zm_icu_check(status, "uset_getItem");
		if (uset_containsString(contractions, unit->text, length))
			unit->flags = ZM_UNIT_CONTRACTION;
		sequences = lappend(sequences, unit);
	}
	return sequences;
}

List *
zm_icu_sequences(const UCollator *collator)
{
	USet *all = uset_openEmpty();
	USet *contractions = uset_openEmpty();
	List *volatile sequences = NIL;

	PG_TRY();
	{
		UErrorCode status =
			all && contractions ? U_ZERO_ERROR : U_MEMORY_ALLOCATION_ERROR;

		zm_icu_check(status, "uset_openEmpty");
		ucol_getContractionsAndExpansions(collator, all, NULL, true, &status);
		ucol_getContractionsAndExpansions(collator, contractions, NULL, false,
										  &status);
		zm_icu_check(status, "ucol_getContractionsAndExpansions");
		sequences = copy_sequences(all, contractions);
	}
	PG_FINALLY();
	{
		uset_close(all);
		uset_close(contractions);
	}
	PG_END_TRY();

	return sequences;
}

/* Write a character's NFD, or its NFKD, to "out", and return the length. */
static int
decompose(UChar c, bool compatibility, UChar out[MAX_DECOMPOSITION])
{
	UErrorCode status = U_ZERO_ERROR;
	const UNormalizer2 *form = compatibility ? unorm2_getNFKDInstance(&status)
											 : unorm2_getNFDInstance(&status);
	int length;

	zm_icu_check(status, "unorm2_getInstance");
	length = unorm2_normalize(form, &c, 1, out, MAX_DECOMPOSITION, &status);
	zm_icu_check(status, "unorm2_normalize");
	return length;
}

static void
add_decomposition(bool *alphabet, UChar c, bool compatibility)
{
	UChar parts[MAX_DECOMPOSITION];
	int length = decompose(c, compatibility, parts);

	for (int i = 0; i < length; i++)
		alphabet[parts[i]] = true;
}

/*
 * An array that says, for each code point of the first plane, whether it is in
 * the classes or is part of one that is.  The parts matter as a collator may
 * replace a character by its canonical parts, and it borrows the weights of the
 * compatibility parts, which have to be placed among the scripts too.
 */
static bool *
make_alphabet(uint32 classes)
{
	bool *alphabet = palloc0(PLANE_SIZE * sizeof(bool));

	for (int i = 0; i < zm_class_range_count; i++)
	{
		const ZmClassRange *range = &zm_class_ranges[i];

		if ((range->class_bit & classes) == 0)
			continue;
		for (uint32 c = range->first; c <= range->last; c++)
		{
			Assert(c < PLANE_SIZE);
			alphabet[c] = true;
			add_decomposition(alphabet, (UChar) c, false);
			add_decomposition(alphabet, (UChar) c, true);
		}
	}
	alphabet[ZM_LAST_CHARACTER] = true;
	return alphabet;
}

/*
 * The characters that continue some contraction.  Those with a combining class
 * are left out: ICU treats all of them as if they did.
 */
static bool *
find_followers(List *sequences)
{
	bool *followers = palloc0(PLANE_SIZE * sizeof(bool));
	ListCell *cell;

	foreach(cell, sequences)
	{
		const ZmUnit *unit = lfirst(cell);

		if ((unit->flags & ZM_UNIT_CONTRACTION) == 0)
			continue;
		for (int i = 1; i < unit->length; i++)
			followers[unit->text[i]] = u_getCombiningClass(unit->text[i]) == 0;
	}
	return followers;
}

/* The sequences that have no character outside the alphabet. */
static List *
sequences_within(List *sequences, const bool *alphabet)
{
	List *within = NIL;
	ListCell *cell;

	foreach(cell, sequences)
	{
		ZmUnit *unit = lfirst(cell);
		int i = 0;

		while (i < unit->length && alphabet[unit->text[i]])
			i++;
		if (i == unit->length)
			within = lappend(within, unit);
	}
	return within;
}

/*
 * Add each string in which the end of a contraction is the start of a sequence.
 * Given both a contraction "ab" and a weight for "b" after "a", the string "ab"
 * shows only the former.  The latter appears once "xa" has taken the "a".
 */
static List *
add_overlaps(List *units, const ZmUnit *head, List *sequences)
{
	ListCell *cell;

	foreach(cell, sequences)
	{
		const ZmUnit *tail = lfirst(cell);

		for (int shared = 1; shared < Min(head->length, tail->length); shared++)
		{
			int own = head->length - shared;
			ZmUnit *unit;

			if (head->text[own] != tail->text[0] ||
				memcmp(head->text + own, tail->text, shared * sizeof(UChar)) !=
					0)
				continue;
			unit = new_unit(ZM_UNIT_OVERLAP, own + tail->length);
			memcpy(unit->text, head->text, own * sizeof(UChar));
			memcpy(unit->text + own, tail->text, tail->length * sizeof(UChar));
			units = lappend(units, unit);
		}
	}
	return units;
}

static int
compare_unit_texts(const ListCell *a, const ListCell *b)
{
	const ZmUnit *left = lfirst(a);
	const ZmUnit *right = lfirst(b);

	for (int i = 0; i < Min(left->length, right->length); i++)
	{
		if (left->text[i] != right->text[i])
			return left->text[i] - right->text[i];
	}
	return left->length - right->length;
}

/* Sort the units, and make one of those with the same text. */
static List *
merge_units(List *units)
{
	List *merged = NIL;
	ListCell *cell;

	list_sort(units, compare_unit_texts);
	foreach(cell, units)
	{
		if (merged != NIL &&
			compare_unit_texts(list_last_cell(merged), cell) == 0)
			((ZmUnit *) llast(merged))->flags |=
				((ZmUnit *) lfirst(cell))->flags;
		else
			merged = lappend(merged, lfirst(cell));
	}
	return merged;
}

List *
zm_icu_units(List *sequences, uint32 classes, bool flag_followers)
{
	const bool *followers = find_followers(flag_followers ? sequences : NIL);
	const bool *alphabet = make_alphabet(classes);
	List *within = sequences_within(sequences, alphabet);
	List *units = NIL;
	ListCell *cell;

	if (list_length(within) > MAX_SEQUENCES)
		return NIL;

	for (int c = 0; c < PLANE_SIZE; c++)
	{
		UChar character = (UChar) c;
		int flags = ZM_UNIT_CHARACTER | (followers[c] ? ZM_UNIT_FOLLOWER : 0);

		if (alphabet[c])
			units = lappend(units, make_unit(flags, &character, 1));
	}

	foreach(cell, within)
	{
		const ZmUnit *unit = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		units =
			lappend(units, make_unit(unit->flags, unit->text, unit->length));
		for (int length = 2; length < unit->length; length++)
			units =
				lappend(units, make_unit(ZM_UNIT_PARTIAL, unit->text, length));
		if (unit->flags & ZM_UNIT_CONTRACTION)
			units = add_overlaps(units, unit, within);
		if (list_length(units) > MAX_UNITS)
			return NIL;
	}
	return merge_units(units);
}

void
zm_icu_fingerprint_unit(ZmFingerprint *fp, const ZmUnit *unit)
{
	zm_icu_fingerprint_text(fp, unit->text, unit->length);
	zm_fingerprint_int(fp, unit->flags);

	/* Normalization, contractions across marks and numeric order rest on these. */
	if (unit->flags & ZM_UNIT_CHARACTER)
	{
		UChar c = unit->text[0];
		UChar parts[MAX_DECOMPOSITION];
		int length = decompose(c, false, parts);

		Assert(unit->length == 1);
		zm_icu_fingerprint_text(fp, parts, length);
		zm_fingerprint_int(fp, u_getCombiningClass(c));
		zm_fingerprint_int(fp, u_charDigitValue(c));
	}
}

#endif /* USE_ICU */
