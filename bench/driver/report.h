/*
 * report.h
 *	  Prints the table of results, a row as each work ends.
 */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <stdio.h>

#include "measure.h"

extern void report_heading(const Suite *suite, bool targets);
extern void report_work(const Suite *suite, const Work *work,
						const Outcome *outcome);
extern void report_check(const Work *work, const Outcome *outcome);
extern void record_work(FILE *file, const Suite *suite, const Work *work,
						const Outcome *outcome);

#endif /* BENCH_REPORT_H */
