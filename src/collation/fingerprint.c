/*
 * fingerprint.c
 *	  Reduces a description of any length to 32 bytes that can be stored.
 *
 * Identities and digests are compared between servers and kept on disk, so the
 * same description must hash alike everywhere, and different ones must not run
 * together.  Numbers are therefore big-endian, and strings carry their length.
 * The number 7 followed by the string "ab" is the SHA-256 of these bytes:
 *
 *	  00 00 00 07  00 00 00 02  61 62
 */
#include "postgres.h"

#include "common/cryptohash.h"
#include "libpq/pqformat.h"

#include "collation/fingerprint.h"

void
zm_fingerprint_start(ZmFingerprint *fp)
{
	initStringInfo(&fp->input);
}

void
zm_fingerprint_int(ZmFingerprint *fp, uint32 value)
{
	pq_sendint32(&fp->input, value);
}

void
zm_fingerprint_bytes(ZmFingerprint *fp, const void *bytes, size_t len)
{
	Assert(len <= PG_INT32_MAX);
	zm_fingerprint_int(fp, (uint32) len);
	appendBinaryStringInfo(&fp->input, bytes, (int) len);
}

void
zm_fingerprint_string(ZmFingerprint *fp, const char *string)
{
	zm_fingerprint_bytes(fp, string, strlen(string));
}

void
zm_fingerprint_finish(ZmFingerprint *fp, uint8 out[ZM_FINGERPRINT_BYTES])
{
	pg_cryptohash_ctx *sha = pg_cryptohash_create(PG_SHA256);

	if (pg_cryptohash_init(sha) < 0 ||
		pg_cryptohash_update(sha, (const uint8 *) fp->input.data,
							 fp->input.len) < 0 ||
		pg_cryptohash_final(sha, out, ZM_FINGERPRINT_BYTES) < 0)
		ereport(ERROR, (errcode(ERRCODE_SYSTEM_ERROR),
						errmsg("could not compute SHA-256 hash: %s",
							   pg_cryptohash_error(sha))));
	pg_cryptohash_free(sha);
	pfree(fp->input.data);
}
