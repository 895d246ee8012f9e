/*
 * measure.h
 *	  Measures one work on each of its contenders.
 */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "suite.h"

typedef struct Outcome
{
	double values[MAX_CONTENDERS]; /* in the measure's unit */
	char *problem;				   /* why the values are void, or NULL */
	char *plan;					   /* the subject's scan nodes, or NULL */
	char *analysis;				   /* its EXPLAIN ANALYZE, or NULL */
} Outcome;

extern Outcome measure_work(const Suite *suite, const Work *work, bool explain);
extern void free_outcome(Outcome *outcome);

#endif /* BENCH_MEASURE_H */
