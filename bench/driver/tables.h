/*
 * tables.h
 *	  Brings each contender's tables into the state that a work asks for.
 */
#ifndef BENCH_TABLES_H
#define BENCH_TABLES_H

#include "suite.h"

extern void set_up_suite(const Suite *suite);
extern void use_schema(const Suite *suite, int contender);
extern void use_contender(const Suite *suite, int contender);
extern void prepare_tables(const Suite *suite, const Work *work);
extern double time_in_steps(int contender);
extern double time_in_last_step(int contender);
extern double wal_of_last_step(int contender);
extern double rebuild_indexes(const Suite *suite, int contender);
extern void forget_warmth(void);

#endif /* BENCH_TABLES_H */
