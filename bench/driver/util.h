/*
 * util.h
 *	  Errors, strings and the clock.
 */
#ifndef BENCH_UTIL_H
#define BENCH_UTIL_H

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_arg) \
	__attribute__((format(printf, format_arg, (format_arg) + 1)))

extern _Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1);
extern void show_status(const char *format, ...) PRINTF_LIKE(1);
extern void clear_status(void);

extern void *allocate(size_t count, size_t size);
extern void append(char **string, const char *format, ...) PRINTF_LIKE(2);
extern char *substitute(const char *text, const char *variable, long value);
extern bool list_contains(const char *list, const char *name);
extern long parse_count(const char *text);

extern double now_ms(void);

#endif /* BENCH_UTIL_H */
