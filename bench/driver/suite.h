/*
 * suite.h
 *	  A benchmark suite, as read from its file.  bench/README.md has the format.
 */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include <stdbool.h>

#define MAX_CONTENDERS 16
#define MAX_STEPS 64
#define MAX_WORKS 512
#define MAX_CLIENTS 64
#define MAX_COUNT 1000000 /* of rounds, and of executions in one */

/* The first contender is the one that the targets are about. */
#define SUBJECT 0
#define NO_CONTENDER (-1)

/* A contender, whose SQL creates its indexes, or a step. */
typedef struct Script
{
	char *name;
	char *sql;		   /* empty for a contender with no index */
	struct Work *pool; /* the write that a step's clients share, or NULL */
} Script;

typedef enum Measure
{
	MEASURE_READ,
	MEASURE_PLANNING,
	MEASURE_WRITE,
	MEASURE_WAL,
	MEASURE_STEPS,
	MEASURE_LAST_STEP,
	MEASURE_LAST_STEP_WAL,
	MEASURE_FIGURE,
	MEASURE_BUILD,
	MEASURE_SIZE
} Measure;

/* Met if (subject - baseline) / (peer - baseline) is at most the limit. */
typedef struct Target
{
	double limit;
	char *text; /* the limit as written; NULL if there is only a ratio */
	int peer;	/* this and the next may be NO_CONTENDER */
	int baseline;
} Target;

typedef struct Work
{
	char *name;
	Measure measure;
	char *query;
	char *params; /* this and the next three may be NULL */
	char *before;
	char *check;
	char *index;
	bool unprepared;
	bool ordered;
	bool approximate; /* floats may differ in their last digits */
	bool cold;
	bool slowest; /* the subject's figure is its slowest turn, not the median */
	int clients;  /* 0 for the driver's own session */
	int repeat;
	int rounds;
	int nsteps;
	const Script *steps[MAX_STEPS];
	bool entrants[MAX_CONTENDERS];
	Target target;
} Work;

typedef struct Suite
{
	char *setup;
	char *load;
	bool separate; /* each contender has a session of its own */
	int ncontenders;
	Script contenders[MAX_CONTENDERS];
	int nsteps;
	Script steps[MAX_STEPS];
	int nworks;
	Work works[MAX_WORKS];
} Suite;

static inline bool
work_reads(const Work *work)
{
	return work->measure == MEASURE_READ || work->measure == MEASURE_PLANNING;
}

static inline bool
work_writes(const Work *work)
{
	return work->measure == MEASURE_WRITE || work->measure == MEASURE_WAL;
}

static inline bool
work_times_steps(const Work *work)
{
	return work->measure == MEASURE_STEPS ||
		   work->measure == MEASURE_LAST_STEP ||
		   work->measure == MEASURE_LAST_STEP_WAL;
}

extern void read_suite(Suite *suite, const char *path, long rows);
extern int find_contender(const Suite *suite, const char *name);

#endif /* BENCH_SUITE_H */
