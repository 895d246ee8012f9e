/*
 * expressions.h
 *	  Loads an index's expressions and predicate, past the session's cached copy.
 */
#ifndef ZM_EXPRESSIONS_H
#define ZM_EXPRESSIONS_H

#include "nodes/execnodes.h"

#include "server/invalidation.h"

extern List *zm_stored_expressions(Relation rel);
extern Node *zm_stored_predicate(Relation rel);
extern bool zm_has_user_code(Relation rel);
extern List *zm_schemas_of_user_code(Relation rel);
extern List *zm_load_expressions(Relation rel);
extern List *zm_load_predicate(Relation rel);
extern IndexInfo *zm_index_info(Relation rel);

#endif /* ZM_EXPRESSIONS_H */
