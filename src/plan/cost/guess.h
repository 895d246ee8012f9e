/*
 * guess.h
 *	  Guesses what a search will read, without looking its keys up.
 */
#ifndef ZM_GUESS_H
#define ZM_GUESS_H

#include "plan/clause/match.h"
#include "search/overlap.h"

extern double zm_column_overlap(const ZmMatch *match, int column);
extern bool zm_prunes_leaves_only(const ZmMatch *match, const ZmClause *clause);
extern ZmEstimate zm_narrower(ZmEstimate a, ZmEstimate b);
extern ZmEstimate zm_guess_clauses(const ZmMatch *match, List *clauses);

#endif /* ZM_GUESS_H */
