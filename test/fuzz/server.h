/*
 * server.h
 *	  Stands in for the little that the fuzzed files need of the server.
 */
#ifndef ZM_FUZZ_SERVER_H
#define ZM_FUZZ_SERVER_H

extern bool fuzz_try(void (*work)(void *arg), void *arg);
extern void fuzz_free_all(void);

#endif /* ZM_FUZZ_SERVER_H */
