/*
 * state.h
 *	  The header of an entry, and the states that it passes through.
 *
 * The state says how far the summaries can be trusted.  A leaf usually goes
 * from unsealed to sealing when VACUUM starts on its zone, to sealed when
 * VACUUM is done, and back to unsealed at the next write.
 */
#ifndef ZM_STATE_H
#define ZM_STATE_H

#include "storage/block.h"

/* On-disk format.  In every state but the last, the bounds are valid. */
typedef enum ZmSealState
{
	ZM_UNSEALED = 0, /* counts are flags, and sums mean nothing */
	ZM_SEALING = 1,	 /* the same, and no write has come since a sealer began */
	ZM_SEALED = 2,	 /* exact, while the pages stay all-visible */
	ZM_NARROWED = 3, /* unsealed, but a sealer could do no better */
	ZM_OPEN = 4,	 /* an inner entry that says nothing: see its child */
} ZmSealState;

#define ZM_NSTATES 5

typedef enum ZmEvent
{
	ZM_ON_WRITE,   /* a row was inserted, or is about to be removed */
	ZM_ON_MARK,	   /* a sealer is about to read the zone */
	ZM_ON_SEAL,	   /* the fields were recomputed, and are exact */
	ZM_ON_NARROW,  /* the fields were recomputed, and are only valid */
	ZM_ON_GIVE_UP, /* the sealer met a page that is not all-visible */
	ZM_ON_OPEN,	   /* the entry got a child at the right edge */
	ZM_ON_MERGE,   /* the fields are the merge of children, not all sealed */
	ZM_ON_ROLL,	   /* the zone's segment has been rolled up */
} ZmEvent;

#define ZM_NEVENTS 8

/* VACUUM left external values unread, so zonemap_refresh can do better. */
#define ZM_ENTRY_UNREAD 0x01

/* The zone has not changed since its segment was rolled up. */
#define ZM_ENTRY_ROLLED 0x02

typedef struct ZmEntryHeader
{
	uint8 state;
	uint8 flags;
	uint8 stored_parts; /* only in the leaves of an index with stripes */
	uint8 unused;
	BlockNumber child; /* 0 if none */
} ZmEntryHeader;

#define ZM_LEAF_HEADER_SIZE offsetof(ZmEntryHeader, stored_parts)
#define ZM_INNER_HEADER_SIZE sizeof(ZmEntryHeader)

/* The block of an inner entry's child; 0, the metapage, means no child. */
#define ZM_NO_CHILD ((BlockNumber) 0)

/*
 * The state as stored, which on a damaged page may be none of the known ones.
 */
static inline ZmSealState
zm_entry_state(const char *entry)
{
	return (ZmSealState) (uint8) entry[offsetof(ZmEntryHeader, state)];
}

/* The flags that the entry's last transition left. */
static inline uint8
zm_entry_flags(const char *entry)
{
	return (uint8) entry[offsetof(ZmEntryHeader, flags)];
}

/*
 * A bit for each part of a zone that has had no write since it was put in its segment's stripe.
 * Only a leaf entry of an index with stripes has these, and no change of state touches them.
 */
#define ZM_STORED_PARTS(entry) \
	(((uint8 *) (entry))[offsetof(ZmEntryHeader, stored_parts)])

/* The block of an inner entry's child page, or ZM_NO_CHILD. */
static inline BlockNumber
zm_entry_child(const char *entry)
{
	return *(const BlockNumber *) (entry + offsetof(ZmEntryHeader, child));
}

/* Points an inner entry at its child page. */
static inline void
zm_entry_set_child(char *entry, BlockNumber child)
{
	*(BlockNumber *) (entry + offsetof(ZmEntryHeader, child)) = child;
}

extern void zm_entry_transition(char *entry, ZmEvent event, uint8 flags);
extern const char *zm_state_name(ZmSealState state);

#endif /* ZM_STATE_H */
