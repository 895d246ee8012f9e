/*
 * replacement.h
 *	  The zonemap that could replace a B-tree or a BRIN.
 */
#ifndef ZM_REPLACEMENT_H
#define ZM_REPLACEMENT_H

#include "advice/proposal.h"

typedef struct ZmReplacement
{
	Oid index;
	AttrNumber first_column; /* of the table; invalid for an expression */
	int64 bytes;			 /* of the existing index */
	ZmForecast forecast;	 /* its bytes are 0 if none was made */
	const char *advice;
	const char *statement; /* NULL if the index should stay */
} ZmReplacement;

extern List *zm_replacements(Relation table, List *members);

#endif /* ZM_REPLACEMENT_H */
