/*
 * damage.h
 *	  The error for stored bytes that cannot be right.
 */
#ifndef ZM_DAMAGE_H
#define ZM_DAMAGE_H

extern void zm_summary_damaged(const char *what) pg_attribute_cold;

#endif /* ZM_DAMAGE_H */
