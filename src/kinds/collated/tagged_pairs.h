/*
 * tagged_pairs.h
 *	  The summary of collated bounds: pairs, each tagged with a collation version.
 *
 * The field's parameters are bound_bytes and the number of tagged pairs.
 */
#ifndef ZM_TAGGED_PAIRS_H
#define ZM_TAGGED_PAIRS_H

#include "kinds/bound_pair.h"

/* On-disk format: a header, then the tagged pairs, each padded to four bytes. */
typedef struct ZmPairsHeader
{
	uint8 has_values;
	uint8 ranked;
	uint16 classes; /* of the characters of whole values */
} ZmPairsHeader;

typedef struct ZmTaggedPair
{
	ZmVersionId version;
	char pair[FLEXIBLE_ARRAY_MEMBER];
} ZmTaggedPair;

/* The number of tagged pairs that a summary has room for. */
static inline int
zm_npairs(const ZmField *field)
{
	return field->params[1];
}

/* The bytes of one tagged pair, with its padding. */
static inline int
zm_tagged_width(const ZmField *field)
{
	return (int) INTALIGN(sizeof(ZmTaggedPair) +
						  zm_pair_width(field->column, field->params[0]));
}

/* The summary's i'th tagged pair, which may be free. */
static inline ZmTaggedPair *
zm_tagged_at(const ZmField *field, const char *summary, int i)
{
	Assert(i >= 0 && i < zm_npairs(field));
	return (ZmTaggedPair *) (summary + sizeof(ZmPairsHeader) +
							 (Size) i * zm_tagged_width(field));
}

/* The pair of this version, or NULL.  ZM_NO_VERSION finds a free one. */
static inline ZmTaggedPair *
zm_tagged_find(const ZmField *field, const char *summary, ZmVersionId version)
{
	for (int i = 0; i < zm_npairs(field); i++)
	{
		if (zm_tagged_at(field, summary, i)->version == version)
			return zm_tagged_at(field, summary, i);
	}
	return NULL;
}

/* tagged_pairs.c */
extern uint32 zm_tagged_classes(const ZmColumn *column,
								const ZmTaggedPair *tagged);
extern bool zm_version_sorts_alike(const ZmVersions *versions,
								   ZmVersionId other, uint32 classes);
extern bool zm_version_is_other(const ZmVersions *versions,
								ZmVersionId version);
extern bool zm_pairs_are_erratic(const char *summary,
								 const ZmVersions *versions);
extern const ZmTaggedPair *zm_tagged_usable(const ZmField *field,
											const char *summary,
											const ZmVersions *versions);
extern ZmBoundsStatus zm_collated_status(const ZmField *field,
										 const char *summary,
										 const ZmVersions *versions);

/* ranks.c */
extern void zm_ranks_assign(const ZmField *field, char *entries, int stride,
							int count);
extern int zm_ranks_check(const ZmSummaries *summaries);
extern void zm_ranks_judge(const ZmSummaries *summaries, const ZmTest *test,
						   ZmVerdict *verdicts);

#endif /* ZM_TAGGED_PAIRS_H */
