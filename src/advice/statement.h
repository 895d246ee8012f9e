/*
 * statement.h
 *	  Writes the SQL that creates a zonemap in the place of another index.
 */
#ifndef ZM_STATEMENT_H
#define ZM_STATEMENT_H

#include "advice/proposal.h"

extern char *zm_qualified_name(Relation rel);
extern char *zm_replacing_statement(Relation index, const ZmProposal *proposal,
									bool as_exclusion);

#endif /* ZM_STATEMENT_H */
