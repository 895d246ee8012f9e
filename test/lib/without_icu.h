/*
 * without_icu.h
 *	  Included before each source file, to build as for a server without ICU.
 */
#include "postgres.h"

#undef USE_ICU
