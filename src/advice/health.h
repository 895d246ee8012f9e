/*
 * health.h
 *	  How an index stands, and what it needs.
 */
#ifndef ZM_HEALTH_H
#define ZM_HEALTH_H

#include "nodes/pg_list.h"

#include "storage/index.h"

/* A share is -1 if there is nothing that it could be of. */
typedef struct ZmCheckup
{
	BlockNumber heap_pages;
	BlockNumber zone_pages; /* with the metapage and the registry */
	BlockNumber locator_pages;
	BlockNumber free_locator_pages;
	BlockNumber rollup_pages;
	BlockNumber stripe_pages;
	double stripe_share; /* of the heap pages, that stripes hold for */
	double pages_per_lookup;
	double summarized_share; /* of the zones: sealed, and unchanged since */
	double
		unread_share; /* of the zones: unchanged, but with values that VACUUM cannot read */
	double rollup_share; /* of the segments: with a rollup that holds */
	double stale_share;	 /* of the segments: with one that does not */
	double
		unpruned_share; /* of the zones: with no bounds for some running collation version */
	bool
		has_other_icu; /* than the server, so that no collated bound can be trusted */
	List *stale_collations; /* a string for each such collation */
} ZmCheckup;

typedef struct ZmProblem
{
	const char *sentence; /* NULL if there is none */
	const char *remedy;	  /* one statement; NULL if no SQL helps */
} ZmProblem;

/* checkup.c */
extern ZmCheckup zm_check_up(ZmIndex *index, Relation heap);

/* problem.c */
extern ZmProblem zm_problem_to_rebuild(Relation rel, const char *sentence);
extern ZmProblem zm_problem_to_call(Relation rel, const char *function,
									const char *sentence);
extern ZmProblem zm_problem_of_invalid(Relation rel);
extern ZmProblem zm_find_problem(const ZmIndex *index, Relation heap,
								 const ZmCheckup *checkup);

/* autovacuum.c */
extern ZmProblem zm_autovacuum_problem(Relation heap, bool has_stripes);

#endif /* ZM_HEALTH_H */
