/*
 * proposal.h
 *	  A zonemap that does not exist yet, and what it is likely to be like.
 */
#ifndef ZM_PROPOSAL_H
#define ZM_PROPOSAL_H

#include "nodes/execnodes.h"

#include "advice/definition.h"
#include "storage/index.h"

/* A lookup that reads more than this share of the table is far from a B-tree's speed. */
#define ZM_GOOD_SHARE 0.02

/* A query that takes more than so many times as long as with a B-tree is much slower. */
#define ZM_MUCH_SLOWER 3

typedef struct ZmProposal
{
	Relation table;
	IndexInfo *info; /* the columns, expressions and predicate */
	Oid opclasses
		[INDEX_MAX_KEYS]; /* invalid for an included column whose type has none */
	Oid collations[INDEX_MAX_KEYS];
	int16 options[INDEX_MAX_KEYS]; /* DESC and NULLS FIRST, as in pg_index */
} ZmProposal;

typedef struct ZmForecast
{
	int64 bytes;
	double
		zone_share; /* of the other zones, that a lookup by the zones reads; -1 if unknown */
	double
		pages; /* that a lookup reads in one partition, by the better structure; likewise */
	double share; /* the same, as a share of the partition's other pages */

	/* These three come from the locator's trial, and are for the worst of the keys. */
	double most_rows; /* that have one key */
	double slowdown;  /* of reading those, against a B-tree's index-only scan */
	bool keys_are_cut; /* many pages have keys that are alike up to the cut */

	bool has_locator;
	bool by_containment; /* the lookups are not for equal values */
	uint32
		categories; /* a bit for each column that most rollups are split by */
} ZmForecast;

/* proposal.c */
extern ZmProposal zm_propose(const ZmDefinition *definition);
extern ZmProposal zm_propose_column(Relation table, AttrNumber attno,
									Oid opclass);
extern FormData_pg_attribute zm_proposed_attribute(const ZmProposal *proposal,
												   int i);
extern ZmColumn zm_proposed_column(const ZmProposal *proposal, int i);

/* forecast.c */
extern ZmForecast zm_forecast(const ZmProposal *proposal, List *members);
extern ZmForecast zm_forecast_of(const ZmDefinition *definition, List *members);

#endif /* ZM_PROPOSAL_H */
