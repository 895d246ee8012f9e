/*
 * conflicts.c
 *	  Sees to it that a serializable search conflicts with the writes that would change its answer.
 *
 * Such a search locks the keys that it looks for, against new rows, and its reader locks the rows
 * that it finds, against updates and deletes.  Whatever goes through the locator has its keys
 * locked on the way.  This file does the same for a search by the zones.
 *
 * A page that is read mostly has other rows too.  A B-tree would not meet those, so locking them, or
 * noting their writers, would fail transactions that it lets through.  The sieve drops most of
 * them, and we drop those whose normalized keys are not wanted.
 */
#include "postgres.h"

#include "storage/predicate.h"

#include "condition/span_search.h"
#include "locator/key_locks.h"
#include "locator/stored_keys.h"
#include "search/producer.h"

/* A search by the zones goes through so many leaves to lock its keys, and then locks all the index. */
#define MAX_LOCKED_LEAVES 64

typedef struct ZmWantedKeys
{
	bool has_spans;
	ZmKeySpans spans;
	ZmStoredKeys stored;
} ZmWantedKeys;

/* Call this as a search starts, in its memory context. */
void
zm_start_locking(ZmSource *source)
{
	const ZmIndex *index = source->index;
	ZmWantedKeys *wanted;

	source->wanted = NULL;
	if (!zm_takes_key_locks(index) || !zm_enable_locator ||
		!zm_has_locator(index))
		return;
	wanted = source->wanted = palloc(sizeof(ZmWantedKeys));
	wanted->has_spans = zm_cond_spans(source->cond, index->columns,
									  index->locator.nkeys, &wanted->spans);
	zm_stored_keys_init(&wanted->stored, index, source->heap);
}

/* Locks the keys of a search by the zones.  Call this before it reads any entry that it relies on. */
void
zm_lock_for_zones(const ZmSource *source)
{
	const ZmWantedKeys *wanted = source->wanted;

	if (!zm_takes_key_locks(source->index) ||
		source->cond->type == ZM_COND_FALSE)
		return;
	if (wanted == NULL || !wanted->has_spans ||
		!zm_locator_lock_spans(source->index, &wanted->spans,
							   MAX_LOCKED_LEAVES))
		PredicateLockRelation(source->index->rel, source->snapshot);
}

static bool
is_wanted(const ZmSource *source, const ZmNormKey *key)
{
	const ZmWantedKeys *wanted = source->wanted;

	return (!wanted->has_spans || zm_spans_hold(&wanted->spans, key)) &&
		   (source->skipping == NULL ||
			zm_wants_any(source->skipping, key->bytes, key->len, key->bytes,
						 key->len));
}

/* A ZmKeyFilter: drops the tuples whose keys lie outside the search's spans, or its window. */
int
zm_source_keep_wanted(void *arg, ZmReader *reader)
{
	const ZmSource *source = arg;
	const ZmWantedKeys *wanted = source->wanted;
	const ZmWindowVisit *visit = zm_source_has_windows(source)
									 ? zm_source_visit(source, reader->number)
									 : NULL;
	int kept = 0;

	if (wanted == NULL ||
		(visit == NULL &&
		 (reader->exact || (!wanted->has_spans && source->skipping == NULL))))
		return reader->count;
	for (int i = 0; i < reader->count; i++)
	{
		ZmNormKey key;

		if (!zm_read_stored_key(&wanted->stored, BufferGetPage(reader->buffer),
								reader->offsets[i], &key) ||
			(visit != NULL
				 ? zm_window_holds(visit->window, &key, visit->page->block)
				 : is_wanted(source, &key)))
			reader->offsets[kept++] = reader->offsets[i];
	}
	return kept;
}
