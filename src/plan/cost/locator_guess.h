/*
 * locator_guess.h
 *	  Guesses what a search by the locator will read, without looking its keys up.
 */
#ifndef ZM_LOCATOR_GUESS_H
#define ZM_LOCATOR_GUESS_H

#include "plan/clause/match.h"
#include "search/estimate.h"

/* What going through the locator's keys in order reads. */
typedef struct ZmWalk
{
	ZmEstimate estimate; /* with a page counted each time that it is come to */
	double filled;		 /* the pages that those keys' rows would fill */
	double pages_per_key;
	bool uses_all_clauses;
} ZmWalk;

/* What a search that skips over leading key columns reads. */
typedef struct ZmSkipGuess
{
	ZmEstimate estimate;
	double steps; /* as a ZmSkipWalk counts them */
} ZmSkipGuess;

extern double zm_count_values(const ZmMatch *match, List *exprs);
extern bool zm_guess_skipping(const ZmMatch *match, ZmSkipGuess *guess);
extern double zm_guess_prefixes(const ZmMatch *match, int ncolumns);
extern ZmEstimate zm_distinct_pages(const ZmMatch *match, ZmEstimate visits);
extern ZmWalk zm_guess_walk(const ZmMatch *match);
extern bool zm_guess_locator(const ZmMatch *match, ZmEstimate *estimate);

#endif /* ZM_LOCATOR_GUESS_H */
