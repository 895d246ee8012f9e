/*
 * statement.h
 *	  Writes a definition as SQL.
 */
#ifndef ZM_STATEMENT_H
#define ZM_STATEMENT_H

#include "advice/definition.h"

typedef enum ZmCreation
{
	ZM_CREATE_PLAINLY,
	ZM_CREATE_CONCURRENTLY,
	ZM_CREATE_ON_ONLY, /* a partitioned index with no parts yet */
} ZmCreation;

extern char *zm_name_in_schema(Oid relation, const char *name);
extern char *zm_qualified_name(Relation rel);
extern char *zm_column_text(const ZmDefinition *definition, int i);
extern char *zm_key_text(const ZmDefinition *definition, int nkeys);
extern char *zm_index_clause(const ZmDefinition *definition);
extern char *zm_exclusion_clause(const ZmDefinition *definition);
extern char *zm_create_index(const ZmDefinition *definition, Relation table,
							 const char *name, ZmCreation how);

#endif /* ZM_STATEMENT_H */
