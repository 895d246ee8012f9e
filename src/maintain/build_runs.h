/*
 * build_runs.h
 *	  The locator's part of a build: sorting the keys of the pages, and loading them.
 */
#ifndef ZM_BUILD_RUNS_H
#define ZM_BUILD_RUNS_H

#include "utils/tuplesort.h"

#include "locator/trim.h"

typedef struct ZmRunSorter ZmRunSorter;

/* The stretches of the heap in which a row may have the same normalized key as another. */
typedef struct ZmRepeats
{
	BlockNumber stretch_pages;
	Bitmapset *stretches;
} ZmRepeats;

extern Tuplesortstate *zm_run_sort_begin(int memory_kb,
										 SortCoordinate coordinate);
extern ZmRunSorter *zm_run_sorter_create(const ZmIndex *index,
										 Tuplesortstate *sort,
										 bool shows_repeats);
extern void zm_run_sorter_take_page(void *sorter, BlockNumber block,
									ZmPageKeys *keys);
extern int64 zm_run_sorter_finish(ZmRunSorter *sorter);
extern void zm_load_sorted_runs(const ZmIndex *index, Tuplesortstate *sort,
								int64 nruns, ZmRepeats *repeats);

#endif /* ZM_BUILD_RUNS_H */
