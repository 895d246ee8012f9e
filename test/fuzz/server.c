/*
 * server.c
 *	  Stands in for the little that the fuzzed files need of the server.
 *
 * Each allocation is a malloc() of just its size, so that ASan sees any step beyond it.
 */
#include "postgres.h"

#include <setjmp.h>

#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "server.h"
#include "types/damage.h"

/* These would be the server's own. */
#undef fprintf

#define MAX_ALLOCATIONS 256

static void *allocations[MAX_ALLOCATIONS];
static int nallocations;
static jmp_buf *on_damage;

/* Returns false if the work reports damage.  Anywhere else, such a report is a failure. */
bool
fuzz_try(void (*work)(void *arg), void *arg)
{
	jmp_buf here;

	if (setjmp(here) != 0)
	{
		on_damage = NULL;
		return false;
	}
	on_damage = &here;
	work(arg);
	on_damage = NULL;
	return true;
}

void
zm_summary_damaged(const char *what)
{
	if (on_damage != NULL)
		longjmp(*on_damage, 1);
	fprintf(stderr, "sound bytes were refused: %s\n", what);
	abort();
}

void
fuzz_free_all(void)
{
	while (nallocations > 0)
		free(allocations[--nallocations]);
}

/* The server's error for a huge size would not suggest REINDEX, so that is a failure too. */
void *
palloc(Size size)
{
	if (!AllocSizeIsValid(size) || nallocations == MAX_ALLOCATIONS)
		abort();
	return allocations[nallocations++] = malloc(size);
}

void *
palloc0(Size size)
{
	return memset(palloc(size), 0, size);
}

void
pfree(void *pointer)
{
	for (int i = 0; i < nallocations; i++)
	{
		if (allocations[i] != pointer)
			continue;
		allocations[i] = allocations[--nallocations];
		free(pointer);
		return;
	}
	abort();
}

void
initStringInfo(StringInfo str)
{
	*str = (StringInfoData){palloc0(1), .maxlen = 1};
}

void
enlargeStringInfo(StringInfo str, int needed)
{
	char *old = str->data;

	if (str->len + needed < str->maxlen)
		return;
	str->maxlen = Max(str->len + needed + 1, 2 * str->maxlen);
	str->data = memcpy(palloc(str->maxlen), old, str->len);
	pfree(old);
}

/* The type of "data" changed in PostgreSQL 16. */
#if PG_VERSION_NUM >= 160000
typedef void Appended;
#else
typedef char Appended;
#endif

void
appendBinaryStringInfo(StringInfo str, const Appended *data, int datalen)
{
	enlargeStringInfo(str, datalen);
	memcpy(str->data + str->len, data, datalen);
	str->len += datalen;
}

void
appendStringInfoChar(StringInfo str, char ch)
{
	appendBinaryStringInfo(str, &ch, 1);
}

void
ExceptionalCondition(const char *conditionName,
#if PG_VERSION_NUM < 160000
					 const char *errorType,
#endif
					 const char *fileName, int lineNumber)
{
	fprintf(stderr, "%s:%d: failed Assert(%s)\n", fileName, lineNumber,
			conditionName);
	abort();
}
