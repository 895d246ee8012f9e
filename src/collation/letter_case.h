/*
 * letter_case.h
 *	  Which letters a collation turns to lower case in this process.
 */
#ifndef ZM_LETTER_CASE_H
#define ZM_LETTER_CASE_H

extern bool zm_case_is_ascii(Oid collid);
extern bool zm_case_can_be_signed(void);
extern uint32 zm_case_signature(Oid collid);

#endif /* ZM_LETTER_CASE_H */
