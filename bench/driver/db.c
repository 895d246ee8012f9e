/*
 * db.c
 *	  The sessions with the server.  Any error from one is fatal.
 */
#include "db.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

PGconn *db;

static PGconn *sessions[MAX_SESSIONS];

/* Connects, if that session is not open. */
void
db_use_session(int number)
{
	if ((db = sessions[number]) != NULL)
		return;

	/* libpq's default server is somebody's own, and we drop schemas. */
	if (getenv("PGHOST") == NULL)
		fatal("PGHOST is not set; start the benchmark with bench/run");

	db = sessions[number] = PQconnectdb("");
	if (PQstatus(db) != CONNECTION_OK)
		fatal("%s", PQerrorMessage(db));
	db_run("SET client_min_messages = warning");
}

/* Those from this number on. */
void
db_close_sessions(int first)
{
	for (int i = first; i < MAX_SESSIONS; i++)
	{
		PQfinish(sessions[i]);
		sessions[i] = NULL;
	}
	db = sessions[0];
}

PGresult *
db_checked(PGresult *result, const char *sql)
{
	ExecStatusType status = PQresultStatus(result);

	if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK &&
		status != PGRES_EMPTY_QUERY)
		fatal("%sin: %s", PQerrorMessage(db), sql + strspn(sql, " \t\n"));
	return result;
}

void
db_run(const char *format, ...)
{
	va_list args;
	size_t size;
	char *sql;

	va_start(args, format);
	size = (size_t) vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);

	sql = allocate(size, 1);
	va_start(args, format);
	vsnprintf(sql, size, format, args);
	va_end(args);

	PQclear(db_checked(PQexec(db, sql), sql));
	free(sql);
}

/* Returns a copy of the first value, or NULL if there is no row. */
char *
db_value(const char *sql, const char *param)
{
	PGresult *result = db_checked(
		PQexecParams(db, sql, param != NULL, NULL, &param, NULL, NULL, 0), sql);
	char *value = NULL;

	if (PQntuples(result) > 0)
		append(&value, "%s", PQgetvalue(result, 0, 0));
	PQclear(result);
	return value;
}

/* The first value of a query that has one. */
double
db_number(const char *sql)
{
	char *text = db_value(sql, NULL);
	double number = strtod(text, NULL);

	free(text);
	return number;
}

/* Returns the length of the $tag$ that starts here, or 0 if none does. */
static size_t
dollar_tag_length(const char *sql)
{
	size_t length = 1;

	if (sql[0] != '$')
		return 0;
	while (isalpha((unsigned char) sql[length]) || sql[length] == '_')
		length++;
	return sql[length] == '$' ? length + 1 : 0;
}

/* Steps over one character, or over a whole quotation or comment. */
static const char *
skip_token(const char *sql)
{
	size_t quote = strchr("'\"", *sql) != NULL ? 1 : dollar_tag_length(sql);
	const char *end;

	if (strncmp(sql, "--", 2) == 0)
		return sql + strcspn(sql, "\n");
	if (quote == 0)
		return sql + 1;
	for (end = sql + quote; *end != '\0'; end++)
		if (strncmp(end, sql, quote) == 0)
			return end + quote;
	return end;
}

/* The length of a script's first statement, with its semicolon if it has one. */
int
db_statement_length(const char *script)
{
	const char *end = script;

	while (*end != '\0' && *end != ';')
		end = skip_token(end);
	return (int) (end - script) + (*end == ';');
}

/* Runs a query, and then as a statement each value of its first column that is not NULL. */
static void
run_results(const char *query, int length)
{
	char *sql = NULL;
	PGresult *result;

	append(&sql, "%.*s", length, query);
	result = db_checked(PQexec(db, sql), sql);
	for (int row = 0; row < PQntuples(result); row++)
		if (!PQgetisnull(result, row, 0))
			db_run("%s", PQgetvalue(result, row, 0));
	PQclear(result);
	free(sql);
}

/* Sends the statements one at a time, as VACUUM requires.  One may end with "\gexec;". */
void
db_run_script(const char *script)
{
	while (*script != '\0')
	{
		static const char gexec[] = "\\gexec;";
		int length = db_statement_length(script);
		int before = length - (int) strlen(gexec);

		if (before > 0 && strncmp(script + before, gexec, strlen(gexec)) == 0)
			run_results(script, before);
		else
			db_run("%.*s", length, script);
		script += length;
	}
}

/* Makes what random() returns next a function of the seed. */
void
db_seed(int seed)
{
	db_run("SELECT setseed(1.0 / %d)", seed + 2);
}

void
db_append_literal(char **string, const char *value)
{
	char *literal;

	if (value == NULL)
	{
		append(string, "NULL");
		return;
	}
	literal = PQescapeLiteral(db, value, strlen(value));
	if (literal == NULL)
		fatal("%s", PQerrorMessage(db));
	append(string, "%s", literal);
	PQfreemem(literal);
}

double
db_wal_position(void)
{
	return db_number("SELECT pg_current_wal_insert_lsn() - '0/0'");
}
