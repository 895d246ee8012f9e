/*
 * db.h
 *	  The sessions with the server.  Any error from one is fatal.
 */
#ifndef BENCH_DB_H
#define BENCH_DB_H

#include <libpq-fe.h>

#include "util.h"

#define MAX_SESSIONS 128

/* The current session. */
extern PGconn *db;

extern void db_use_session(int number);
extern void db_close_sessions(int first);
extern PGresult *db_checked(PGresult *result, const char *sql);
extern void db_run(const char *format, ...) PRINTF_LIKE(1);
extern char *db_value(const char *sql, const char *param);
extern double db_number(const char *sql);
extern int db_statement_length(const char *script);
extern void db_run_script(const char *script);
extern double db_wal_position(void);
extern void db_seed(int seed);
extern void db_append_literal(char **string, const char *value);

#endif /* BENCH_DB_H */
