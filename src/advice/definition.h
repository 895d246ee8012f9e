/*
 * definition.h
 *	  What CREATE INDEX says of an index, in a form that can be changed and compared.
 */
#ifndef ZM_DEFINITION_H
#define ZM_DEFINITION_H

#include "utils/rel.h"

typedef struct ZmIndexColumn
{
	AttrNumber attno; /* of the table; invalid for an expression */
	Node *expression; /* as it was written */
	Oid type;
	Oid opclass; /* invalid if the method has none for it */
	Oid collation;
	int16 options; /* DESC and NULLS FIRST, as in pg_index */
} ZmIndexColumn;

typedef struct ZmDefinition
{
	Relation table;
	Oid source; /* the index that it was taken from */
	Oid method;
	int nkeys;
	int ncolumns; /* with the included ones */
	ZmIndexColumn columns[INDEX_MAX_KEYS];
	Node *predicate; /* as it was written */
	bool unique;	 /* also of an exclusion constraint */
	bool nulls_not_distinct;
	Oid tablespace;
} ZmDefinition;

extern ZmDefinition zm_definition_of(Relation table, Relation index);
extern bool zm_change_method(ZmDefinition *definition, Oid method);
extern ZmDefinition zm_key_prefix(const ZmDefinition *definition, int nkeys);
extern void zm_include(ZmDefinition *definition, AttrNumber attno);

extern Oid zm_natural_collation(const ZmDefinition *definition, int i);
extern bool zm_is_plain_column(const ZmDefinition *definition, int i);
extern int zm_place_of_attribute(const ZmDefinition *definition,
								 AttrNumber attno);
extern int zm_common_keys(const ZmDefinition *a, const ZmDefinition *b);
extern bool zm_covers(const ZmDefinition *wide, const ZmDefinition *narrow);

#endif /* ZM_DEFINITION_H */
