/*
 * extensions.h
 *	  What the catalogs of TimescaleDB and Citus say of a table.
 */
#ifndef ZM_EXTENSIONS_H
#define ZM_EXTENSIONS_H

typedef enum ZmChunkKind
{
	ZM_NO_CHUNK,
	ZM_PLAIN_CHUNK,
	ZM_OTHER_CHUNK, /* compressed, for one: some rows may not be in its heap */
} ZmChunkKind;

extern ZmChunkKind zm_chunk_kind(Oid table);
extern Oid zm_chunk_status_signal(void);
extern bool zm_is_distributed(Oid table);

#endif /* ZM_EXTENSIONS_H */
