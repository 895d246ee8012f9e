/*
 * lineage.h
 *	  A zonemap's record of the B-trees that it replaced.
 */
#ifndef ZM_LINEAGE_H
#define ZM_LINEAGE_H

#include "advice/definition.h"

typedef struct ZmAncestor
{
	const char *name;
	ZmDefinition definition; /* with the zonemap's method and classes */
} ZmAncestor;

extern char *zm_record_ancestor(char *comment, const ZmDefinition *zonemap,
								const ZmAncestor *ancestor);
extern List *zm_ancestors_of(const ZmDefinition *zonemap);

#endif /* ZM_LINEAGE_H */
