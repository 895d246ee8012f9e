/*
 * loops.h
 *	  The innermost loops over a batch's rows.
 *
 * A mask has a bool for each row, which is true if the row takes part.  Words are the
 * 64-bit contents of a vector.
 */
#ifndef ZM_LOOPS_H
#define ZM_LOOPS_H

/* The most rows in a batch.  A few such vectors fit the processor's first cache. */
#define ZM_BATCH_ROWS 1024

/*
 * Has a function compiled three times, for AVX-512, AVX2 and any x86-64.  The dynamic linker
 * picks one for the processor.  Elsewhere the compiler's usual target must do.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	__GNUC__ >= 12
#define ZM_VECTORIZED \
	__attribute__(( \
		target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define ZM_VECTORIZED
#endif

/* "least" is above "greatest" if there were no words. */
typedef struct ZmWordBounds
{
	int64 least;
	int64 greatest;
} ZmWordBounds;

extern int zm_mask_count(const bool *mask, int count);
extern int zm_mask_list(const bool *mask, int count, uint16 *rows);
extern void zm_mask_and(bool *mask, const bool *other, bool wanted, int count);
extern void zm_mask_or(bool *mask, const bool *other, int count);
extern void zm_mask_within(bool *mask, const int64 *words, ZmWordBounds bounds,
						   int count);
extern void zm_mask_of_words(bool *mask, const int64 *words, bool of_zeros,
							 int count);
extern void zm_mask_by_codes(bool *mask, const int64 *codes, uint64 passing,
							 int count);
extern void zm_mask_by_bitmap(bool *mask, const int64 *words,
							  ZmWordBounds bounds, const uint64 *bits,
							  uint64 size, int count);
extern int zm_mask_of_class(bool *mask, const uint32 *classes, uint32 wanted,
							int count);
extern void zm_words_fill(int64 *words, int64 word, int count);
extern void zm_words_of_mask(int64 *words, const bool *mask, bool value,
							 int count);
extern void zm_words_blend(int64 *words, const int64 *others, const bool *mask,
						   int count);
extern void zm_words_of_floats(int64 *words, const int64 *floats, int count);
extern ZmWordBounds zm_words_bounds(const int64 *words, const bool *mask,
									int count);
extern int64 zm_words_sum(const int64 *words, const bool *mask, int count);
extern float8 zm_floats_sum(const int64 *floats, bool are_narrow,
							const bool *mask, int count);

#endif /* ZM_LOOPS_H */
