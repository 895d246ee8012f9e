/*
 * statement.h
 *	  Runs a work's query for the current contender, with generated keys.
 */
#ifndef BENCH_STATEMENT_H
#define BENCH_STATEMENT_H

#include <libpq-fe.h>
#include <stdint.h>

#include "suite.h"

/* One row of parameters for each execution. */
typedef struct Keys
{
	int count;
	bool binary;	/* the format of the parameters, and of the answers */
	PGresult *rows; /* NULL if the query has no parameters */
} Keys;

typedef struct Answer
{
	uint64_t digest;
	bool empty;

	/* Of the floats that an approximate work leaves out of the digest. */
	double weighted_sum;
	double magnitude;
} Answer;

extern Keys generate_keys(const Work *work, int count, int seed, bool binary);
extern char *key_as_sql(const Keys *keys, int key);

extern void prepare_statement(const Work *work, int contender,
							  const Keys *keys);
extern void send_statement(int contender, const Keys *keys, int key);
extern PGresult *receive_answer(const Work *work);
extern double execute_statement(const Work *work, int contender,
								const Keys *keys, int key, Answer *answer);
extern Answer answer_of(PGresult *result, const Work *work);
extern bool same_answer(Answer a, Answer b);

extern char *summarize_plan(const Work *work, int contender, const Keys *keys);
extern char *analyze_plan(const Work *work, int contender, const Keys *keys);

#endif /* BENCH_STATEMENT_H */
