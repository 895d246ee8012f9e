/*
 * losses.h
 *	  What is lost when a zonemap takes a B-tree's place.
 */
#ifndef ZM_LOSSES_H
#define ZM_LOSSES_H

#include "advice/proposal.h"

/* The queries that a loss makes much slower. */
typedef enum ZmVictims
{
	ZM_NO_QUERIES,
	ZM_INDEX_ONLY, /* those that the B-tree answers alone */
	ZM_BY_COLUMN,  /* those that test the loss's column */
	ZM_BY_ORDER, /* those that sort by that column, or ask for a range of it */
} ZmVictims;

typedef struct ZmLoss
{
	ZmVictims victims;
	int column; /* of the index */
	const char *sentence;
} ZmLoss;

typedef struct ZmLosses
{
	List *all; /* of ZmLoss */

	/* So many leading key columns narrow a search to a few pages.  Later ones do as well in INCLUDE. */
	int needed_keys;
} ZmLosses;

extern ZmLosses zm_find_losses(Relation btree, const ZmDefinition *zonemap,
							   const ZmForecast *forecast, List *members);
extern char *zm_describe_losses(List *losses);
extern List *zm_foreign_keys_to(Oid index);

#endif /* ZM_LOSSES_H */
