/*
 * hashing.h
 *	  Hashes of values, which key the types that have no image of their order.
 */
#ifndef ZM_HASHING_H
#define ZM_HASHING_H

/* What a type's hashes depend on besides the value.  Each is less dependable than the one before. */
typedef enum ZmHashing
{
	ZM_HASH_FIXED = 1,
	ZM_HASH_BY_SHAPE,	 /* a composite type's attributes */
	ZM_HASH_BY_CASE,	 /* which letters have a lower case */
	ZM_HASH_BY_COLLATOR, /* a nondeterministic collation's library */
} ZmHashing;

#define ZM_NO_HASH ((ZmHashing) 0)

extern ZmHashing zm_hashing_of(Oid type, Oid collation);
extern uint32 zm_hashing_signature(Oid type, Oid collation);
extern uint32 zm_hash_value(Oid type, Oid collation, Datum value);
extern uint32 zm_hash_string(Oid collation, const char *data, int len);

#endif /* ZM_HASHING_H */
