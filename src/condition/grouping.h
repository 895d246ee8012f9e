/*
 * grouping.h
 *	  Finds the group of a row, or the one group of all of a summary's rows.
 */
#ifndef ZM_GROUPING_H
#define ZM_GROUPING_H

#include "utils/datum.h"

#include "calendar/bucket.h"
#include "compat.h"
#include "condition/condition.h"

/* What the aggregate node groups by: an indexed column, or a mapping of one. */
typedef struct ZmGroupKey
{
	const ZmColumn *column;
	bool has_bounds; /* see zm_bounds_are_values() */
	bool mapped;
	ZmBucket bucket; /* its mapping is NULL if every result is */
	int16 len;		 /* of the key's type */
	bool byval;
} ZmGroupKey;

/*
 * So much of a slot of time is worth asking about.  Arithmetic on seconds may leave its last moments
 * in doubt, and few rows have those.
 */
static inline int64
zm_slot_sure_length(int64 length)
{
	return length > USECS_PER_SEC ? length - USECS_PER_SEC : length;
}

/* Can the bytes of a variable-width value be read where they are? */
static inline bool
zm_is_plain_varlena(Datum value)
{
	return !VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
		   !VARATT_IS_COMPRESSED(DatumGetPointer(value));
}

/* Are these the same group?  Groups are told apart by their bytes. */
static inline bool
zm_group_is(const ZmGroupKey *key, NullableDatum a, NullableDatum b)
{
	if (a.isnull || b.isnull)
		return a.isnull == b.isnull;
	if (key->byval || a.value == b.value)
		return a.value == b.value;

	/* A category is compared for each row, and the server's function takes several calls. */
	if (key->len == -1 && zm_is_plain_varlena(a.value) &&
		zm_is_plain_varlena(b.value))
	{
		const char *x = DatumGetPointer(a.value);
		const char *y = DatumGetPointer(b.value);

		return VARSIZE_ANY_EXHDR(x) == VARSIZE_ANY_EXHDR(y) &&
			   memcmp(VARDATA_ANY(x), VARDATA_ANY(y), VARSIZE_ANY_EXHDR(x)) ==
				   0;
	}
	return datum_image_eq(a.value, b.value, false, key->len);
}

extern bool zm_bounds_are_values(const ZmColumn *column);
extern void zm_group_key_init(ZmGroupKey *key, const ZmColumn *column,
							  const List *steps, ZmArgumentFetcher fetch,
							  void *arg);
extern NullableDatum zm_group_of_key(ZmGroupKey *key, uint64 high);
extern bool zm_group_of_times(ZmGroupKey *key, int64 first, int64 last,
							  NullableDatum *group);
extern bool zm_group_of_summary(ZmGroupKey *key, const ZmBatch *batch, int i,
								NullableDatum *group);
extern int zm_count_same_group(const ZmGroupKey *key, const ZmBatch *batch);

#endif /* ZM_GROUPING_H */
