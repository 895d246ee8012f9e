/*
 * cut.h
 *	  Short bounds for long strings.
 */
#ifndef ZM_CUT_H
#define ZM_CUT_H

#include "collation/identity.h"

/* No bound that fits was found. */
#define ZM_CUT_UNKNOWN (-1)

/*
 * Writes to "out" a valid string of at most "cap" bytes, with no terminator, that
 * varstr_cmp() puts at or above s if "upper", and else at or below it.  Returns
 * its length, which can be zero, or ZM_CUT_UNKNOWN.  A string that fits is its
 * own bound.  "out" has room for "cap" bytes and does not overlap s.
 *
 * A bound can end in a space, so it must never be compared as a char(n).  Under
 * ICU it lies in every digested set that s does.
 */
extern int zm_collation_cut(const ZmCollation *collation, const char *s,
							int len, int cap, bool upper, char *out);

#endif /* ZM_CUT_H */
