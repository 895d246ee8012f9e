/*
 * classes.c
 *	  Numbers the combinations of values that a batch's rows have, without hashing.
 *
 * If each vector's words lie in a short range, a row's class is its place in the grid that
 * those ranges make.  With days 7 and 8, and the status codes 1 to 5, there are ten classes.
 * What the caller works out for a class, be it a group or an expression's result, it notes.
 * The grid and the notes are kept for as long as later batches fit.
 */
#include "postgres.h"

#include "batch/classes.h"
#include "batch/loops.h"
#include "miscadmin.h"

/* A grid of this size is made at once.  A larger one must be paid for by rows, at so many classes each. */
#define FREE_CLASSES 32768
#define CLASSES_PER_ROW 4

/* Beyond this the notes would miss the processor's caches as often as a hash table does. */
#define MAX_CLASSES (1 << 20)

/* One vector's side of the grid.  If it has NULLs, they have the place after the words. */
typedef struct ZmClassAxis
{
	uint64 meaning; /* of the words: a codebook's id, or a scale */
	ZmWordBounds words;
	bool has_nulls;
} ZmClassAxis;

/* Sets up a classifier in the current memory context. */
void
zm_classifier_init(ZmClassifier *classifier, int nvectors, Size note_size)
{
	/* The grid is followed by room for two that are being tried. */
	*classifier = (ZmClassifier){
		nvectors, .axes = palloc(sizeof(ZmClassAxis) * 3 * nvectors),
		.notes = palloc(0), .note_size = note_size,
		.most = (int) Max(
			Min(get_hash_memory_limit() / 16 / note_size, MAX_CLASSES),
			FREE_CLASSES)};
}

/* Has the next batch start with no notes. */
void
zm_classifier_forget(ZmClassifier *classifier)
{
	classifier->nclasses = 0;
}

/* The smallest axis that has the mask's rows. */
static ZmClassAxis
measure(const ZmVector *vector, const bool *mask, int count)
{
	ZmClassAxis axis = {vector->form == ZM_CODES ? vector->codebook->id
												 : (uint64) vector->scale,
						.has_nulls =
							vector->nulls != NULL && vector->form != ZM_CODES};
	bool present[ZM_BATCH_ROWS];

	if (axis.has_nulls)
	{
		zm_mask_and(memcpy(present, mask, count), vector->nulls, false, count);
		mask = present;
	}

	/* Looking at all the rows is quicker, and mostly gives as short a range. */
	axis.words = vector->form == ZM_CODES
					 ? zm_vector_bounds(vector, count)
					 : zm_words_bounds(vector->words, NULL, count);
	if ((uint64) axis.words.greatest - (uint64) axis.words.least >=
			ZM_FEW_CLASSES &&
		memchr(mask, false, count) != NULL)
		axis.words = zm_words_bounds(vector->words, mask, count);
	if (axis.words.least > axis.words.greatest)
		axis.words = (ZmWordBounds){0, 0};
	return axis;
}

static double
length_of(const ZmClassAxis *axis)
{
	return (double) ((uint64) axis->words.greatest -
					 (uint64) axis->words.least) +
		   1 + axis->has_nulls;
}

static double
size_of(const ZmClassAxis *axes, int naxes)
{
	double size = 1;

	for (int i = 0; i < naxes; i++)
		size *= length_of(&axes[i]);
	return size;
}

/*
 * Makes an axis that has both the old one and the new.  Returns whether the old one will do.
 * Codes and times mostly grow, so an axis that has to grow upwards gets room to spare.
 */
static bool
unite(ZmClassAxis *both, const ZmClassAxis *old, const ZmClassAxis *new)
{
	*both = *new;
	if (old->meaning != new->meaning)
		return false;
	both->has_nulls |= old->has_nulls;
	both->words.least = Min(old->words.least, new->words.least);
	both->words.greatest = Max(old->words.greatest, new->words.greatest);
	if (new->words.greatest <= old->words.greatest)
		return both->words.least == old->words.least &&
			   both->has_nulls == old->has_nulls;
	if (both->words.greatest < PG_INT64_MAX - MAX_CLASSES)
		both->words.greatest += (int64) Min(length_of(both) / 2, MAX_CLASSES);
	return false;
}

static void
adopt(ZmClassifier *classifier, const ZmClassAxis *axes)
{
	memcpy(classifier->axes, axes, sizeof(ZmClassAxis) * classifier->nvectors);
	classifier->nclasses = (int) size_of(axes, classifier->nvectors);
	classifier->rows_since = 0;
	if (classifier->nclasses >= classifier->room)
	{
		classifier->room = classifier->nclasses + 1;
		classifier->notes = repalloc(classifier->notes,
									 classifier->note_size * classifier->room);
	}
	memset(classifier->notes, 0,
		   classifier->note_size * (classifier->nclasses + 1));
}

/* Makes the grid fit the batch, or returns false if it would be too large. */
static bool
fit_grid(ZmClassifier *classifier, const ZmVector *vectors, const bool *mask,
		 int count)
{
	int naxes = classifier->nvectors;
	ZmClassAxis *tight = classifier->axes + naxes;
	ZmClassAxis *roomy = tight + naxes;
	bool has_grid = classifier->nclasses > 0;
	bool fits = has_grid;
	bool wants_few;
	double affordable;

	classifier->rows_since += zm_mask_count(mask, count);
	affordable = (double) Min(
		Max(CLASSES_PER_ROW * classifier->rows_since, FREE_CLASSES),
		classifier->most);
	for (int i = 0; i < naxes; i++)
	{
		tight[i] = measure(&vectors[i], mask, count);
		if (size_of(tight, i + 1) > Max(affordable, classifier->nclasses))
			return false;
		if (has_grid)
			fits &= unite(&roomy[i], &classifier->axes[i], &tight[i]);
		else
			roomy[i] = tight[i];

		/* Later batches will have the codebook's other values, and notes would be lost each time. */
		if (vectors[i].form == ZM_CODES)
			roomy[i].words =
				(ZmWordBounds){0, Max(roomy[i].words.greatest,
									  vectors[i].codebook->count - 1)};
	}
	wants_few = size_of(tight, naxes) <= ZM_FEW_CLASSES;
	if (fits && (!wants_few || classifier->nclasses <= ZM_FEW_CLASSES))
		return true;
	if (size_of(tight, naxes) > affordable)
		return false;
	adopt(classifier,
		  !wants_few && size_of(roomy, naxes) <=
							(size_of(tight, naxes) > FREE_CLASSES
								 ? Min(2 * affordable, classifier->most)
								 : affordable)
			  ? roomy
			  : tight);
	return true;
}

/* Rows that are out may lie off the grid.  Their numbers wrap around, and are dropped later. */
ZM_VECTORIZED static void
add_places(uint32 *restrict classes, const ZmVector *vector,
		   const ZmClassAxis *axis, uint32 stride, int count)
{
	const int64 *words = vector->words;
	const uint8 *nulls = (const uint8 *) vector->nulls;
	uint32 least = (uint32) axis->words.least;
	uint32 of_null = (uint32) (length_of(axis) - 1);

	if (nulls == NULL || vector->form == ZM_CODES)
	{
		for (int i = 0; i < count; i++)
			classes[i] += ((uint32) words[i] - least) * stride;
		return;
	}
	for (int i = 0; i < count; i++)
	{
		uint32 place = (uint32) words[i] - least;

		classes[i] += (nulls[i] ? of_null : place) * stride;
	}
}

ZM_VECTORIZED static void
drop_masked(uint32 *restrict classes, const uint8 *restrict mask, int count)
{
	for (int i = 0; i < count; i++)
		classes[i] = mask[i] ? classes[i] + 1 : 0;
}

/*
 * Gives each row of the mask its class, and the others 0.  Returns false if there would be too many.
 * Rows of one class have the same values.  The vectors' words must not be pointers.
 */
bool
zm_classify(ZmClassifier *classifier, const ZmVector *vectors, const bool *mask,
			int count, uint32 *classes)
{
	int stride = 1;

	if (!fit_grid(classifier, vectors, mask, count))
		return false;
	memset(classes, 0, sizeof(uint32) * count);
	for (int i = 0; i < classifier->nvectors; i++)
	{
		const ZmClassAxis *axis = &classifier->axes[i];

		if (length_of(axis) > 1)
			add_places(classes, &vectors[i], axis, (uint32) stride, count);
		stride *= (int) length_of(axis);
	}
	drop_masked(classes, (const uint8 *) mask, count);
	return true;
}
