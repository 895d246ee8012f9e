/*
 * replacement.h
 *	  The zonemap that could replace a B-tree or a BRIN.
 */
#ifndef ZM_REPLACEMENT_H
#define ZM_REPLACEMENT_H

#include "advice/losses.h"

typedef struct ZmReplacement
{
	ZmDefinition existing;
	int64 bytes;		 /* of the existing index */
	ZmForecast forecast; /* its bytes are 0 if none was made */
	const char *advice;
	const char
		*objection; /* why the index should stay, as a clause; else NULL */
	const char *statement; /* NULL if the index should stay */

	/* These two are complete only if there is a statement. */
	ZmDefinition zonemap;
	ZmLosses losses;
} ZmReplacement;

extern List *zm_replacements(Relation table, List *members, bool with_attached);

#endif /* ZM_REPLACEMENT_H */
