/*
 * steps.h
 *	  Takes several contenders through a step together, and times each.
 */
#ifndef BENCH_STEPS_H
#define BENCH_STEPS_H

#include "suite.h"

/* The contenders that take a step, and what it costs each of them. */
typedef struct Party
{
	int count;
	int contenders[MAX_CONTENDERS];
	double ms[MAX_CONTENDERS];	/* in the order of "contenders" */
	double wal[MAX_CONTENDERS]; /* the bytes that its statements logged */
} Party;

extern void take_step(const Suite *suite, const Script *step, int seed,
					  Party *party);

#endif /* BENCH_STEPS_H */
