/*
 * fingerprint.h
 *	  SHA-256 of a sequence of numbers and strings.
 *
 * Numbers are big-endian and strings carry their length, so a fingerprint is
 * the same on every platform and no two sequences run together.
 */
#ifndef ZM_FINGERPRINT_H
#define ZM_FINGERPRINT_H

#include "lib/stringinfo.h"

#define ZM_FINGERPRINT_BYTES 32

typedef struct ZmFingerprint
{
	StringInfoData input;
} ZmFingerprint;

extern void zm_fingerprint_start(ZmFingerprint *fp);
extern void zm_fingerprint_int(ZmFingerprint *fp, uint32 value);
extern void zm_fingerprint_bytes(ZmFingerprint *fp, const void *bytes,
								 size_t len);
extern void zm_fingerprint_string(ZmFingerprint *fp, const char *string);
extern void zm_fingerprint_finish(ZmFingerprint *fp,
								  uint8 out[ZM_FINGERPRINT_BYTES]);

#endif /* ZM_FINGERPRINT_H */
