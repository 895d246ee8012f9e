/*
 * holdings.h
 *	  The objects of the session's user that could capture a name in someone else's function.
 */
#ifndef ZM_HOLDINGS_H
#define ZM_HOLDINGS_H

#include "nodes/pg_list.h"

typedef struct ZmHoldings
{
	List *roles; /* that the user can act as */
	List *
		schemas; /* that have such an object of those roles, but for the temporary one */
	bool has_code; /* among them is a function, an operator or a type */
	const char *
		namesake; /* a temporary table or type that is named like a lasting one, or NULL */
} ZmHoldings;

extern ZmHoldings zm_find_holdings(Oid owner);

#endif /* ZM_HOLDINGS_H */
