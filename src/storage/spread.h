/*
 * spread.h
 *	  Chooses a sample that is spread evenly over zones, segments or other items.
 *
 * The items are cut into equal slices, and each gives one sample.  Nothing is
 * random, so the same data always gets the same estimate.
 */
#ifndef ZM_SPREAD_H
#define ZM_SPREAD_H

#include <math.h>

/* Returns the item in the middle of the i'th slice: 3 of 30 are 5, 15 and 25. */
static inline uint64
zm_spread(int i, int nsamples, uint64 nitems)
{
	return (2 * i + 1) * nitems / (2 * nsamples);
}

/*
 * Returns how far along the i'th slice to look instead, from 0 up to 1.  Steps
 * of the golden ratio never fall in with a period in the data.
 */
static inline double
zm_spread_jitter(int i)
{
	return fmod(0.5 + i * 0.6180339887, 1.0);
}

#endif /* ZM_SPREAD_H */
