/*
 * clients.h
 *	  Shares the executions of a write among concurrent sessions.
 */
#ifndef BENCH_CLIENTS_H
#define BENCH_CLIENTS_H

#include "statement.h"

extern void prepare_clients(const Suite *suite, const Work *work, int contender,
							const Keys *keys);
extern double run_clients(const Suite *suite, const Work *work, int contender,
						  const Keys *keys, Answer *answers);
extern void dismiss_clients(void);

#endif /* BENCH_CLIENTS_H */
