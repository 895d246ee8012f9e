/*
 * util.c
 *	  Errors, strings and the clock.
 */
#include "util.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void
fatal(const char *format, ...)
{
	va_list args;

	clear_status();
	fputs("bench: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(2);
}

/* A line that the next output replaces, so only a terminal gets it. */
void
show_status(const char *format, ...)
{
	va_list args;

	if (!isatty(STDERR_FILENO))
		return;
	clear_status();
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
}

void
clear_status(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

/* Returns zeroed memory. */
void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count > 0 ? count : 1, size);

	if (memory == NULL)
		fatal("out of memory");
	return memory;
}

/* Adds to an allocated string, which may start as NULL. */
void
append(char **string, const char *format, ...)
{
	size_t used = *string != NULL ? strlen(*string) : 0;
	size_t added;
	va_list args;

	va_start(args, format);
	added = (size_t) vsnprintf(NULL, 0, format, args);
	va_end(args);

	*string = realloc(*string, used + added + 1);
	if (*string == NULL)
		fatal("out of memory");

	va_start(args, format);
	vsnprintf(*string + used, added + 1, format, args);
	va_end(args);
}

/* Copies text with each ":variable" replaced.  A "::" cast is left alone. */
char *
substitute(const char *text, const char *variable, long value)
{
	size_t length = strlen(variable);
	const char *copied = text;
	char *result = NULL;

	for (const char *p = strchr(text, ':'); p != NULL; p = strchr(p + 1, ':'))
	{
		const char *end;

		if ((p > text && p[-1] == ':') || strncmp(p + 1, variable, length) != 0)
			continue;
		end = p + 1 + length;
		if (isalnum((unsigned char) *end) || *end == '_')
			continue;
		append(&result, "%.*s%ld", (int) (p - copied), copied, value);
		copied = end;
	}
	append(&result, "%s", copied);
	return result;
}

/* Is the name in this comma-separated list? */
bool
list_contains(const char *list, const char *name)
{
	while (*list != '\0')
	{
		size_t length = strcspn(list, ",");

		if (length == strlen(name) && strncmp(list, name, length) == 0)
			return true;
		list += length + (list[length] == ',');
	}
	return false;
}

/* Returns 0 unless the text is a positive integer. */
long
parse_count(const char *text)
{
	char *end;
	long value;

	errno = 0;
	value = strtol(text, &end, 10);
	return errno == 0 && *end == '\0' && value > 0 ? value : 0;
}

double
now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec * 1e3 + (double) now.tv_nsec / 1e6;
}
