/*
 * cold.h
 *	  Empties the caches.
 */
#ifndef BENCH_COLD_H
#define BENCH_COLD_H

extern void restart_server(void);
extern void evict_tables(void);

#endif /* BENCH_COLD_H */
