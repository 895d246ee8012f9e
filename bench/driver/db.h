/*
 * db.h
 *	  The one connection to the server.  Any error from it is fatal.
 */
#ifndef BENCH_DB_H
#define BENCH_DB_H

#include <libpq-fe.h>

#include "util.h"

extern PGconn *db;

extern void db_connect(void);
extern PGresult *db_checked(PGresult *result, const char *sql);
extern void db_run(const char *format, ...) PRINTF_LIKE(1);
extern char *db_value(const char *sql, const char *param);
extern void db_run_script(const char *script);
extern void db_seed(int seed);
extern void db_append_literal(char **string, const char *value);

#endif /* BENCH_DB_H */
