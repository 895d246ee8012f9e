/*
 * fingerprint.h
 *	  SHA-256 of a sequence of numbers and strings, the same on every platform.
 */
#ifndef ZM_FINGERPRINT_H
#define ZM_FINGERPRINT_H

#include "lib/stringinfo.h"

#define ZM_FINGERPRINT_BYTES 32

typedef struct ZmFingerprint
{
	StringInfoData input;
} ZmFingerprint;

/* Starts an empty sequence, in the current memory context. */
extern void zm_fingerprint_start(ZmFingerprint *fp);

/* Appends a number. */
extern void zm_fingerprint_int(ZmFingerprint *fp, uint32 value);

/* Appends a length, and that many bytes. */
extern void zm_fingerprint_bytes(ZmFingerprint *fp, const void *bytes,
								 size_t len);

/* Appends a C string in the same way, without its terminator. */
extern void zm_fingerprint_string(ZmFingerprint *fp, const char *string);

/* Writes the hash to "out", and frees the sequence. */
extern void zm_fingerprint_finish(ZmFingerprint *fp,
								  uint8 out[ZM_FINGERPRINT_BYTES]);

#endif /* ZM_FINGERPRINT_H */
