/*
 * wait.c
 *	  Named places where a test can hold a backend, to force a race.
 *
 * A backend whose zonemap.debug_wait_point names the place waits there while
 * another holds the advisory lock on hashtext(name).  The setting can name
 * several places, with commas between them.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "fmgr.h"
#include "utils/fmgrprotos.h"

#include "storage/wait.h"

char *zm_wait_point_name = NULL;

static bool
is_named(const char *name)
{
	for (const char *item = zm_wait_point_name;; item++)
	{
		size_t len = strcspn(item, ",");

		if (len == strlen(name) && memcmp(item, name, len) == 0)
			return true;
		item += len;
		if (*item == '\0')
			return false;
	}
}

/* Waits for the advisory lock, if the setting names this place. */
void
zm_wait_if_named(const char *name)
{
	int64 key;

	if (!is_named(name))
		return;
	key = (int32) hash_bytes((const unsigned char *) name, (int) strlen(name));
	DirectFunctionCall1(pg_advisory_lock_shared_int8, Int64GetDatum(key));
	DirectFunctionCall1(pg_advisory_unlock_shared_int8, Int64GetDatum(key));
}
