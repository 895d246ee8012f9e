/*
 * statement.c
 *	  Runs a work's query for the current contender, with generated keys.
 *
 * Time that every contender spends alike pulls a ratio towards 1.  So the clock
 * covers one round trip and nothing else, and timed rounds use binary values.
 */
#include "statement.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "db.h"

#define MAX_PARAMS 64

#define FLOAT8_OID 701
#define FLOAT_TOLERANCE 1e-12

#define FNV_OFFSET UINT64_C(14695981039346656037)
#define FNV_PRIME UINT64_C(1099511628211)

typedef struct StatementName
{
	char text[32];
} StatementName;

static StatementName
statement_name(int contender)
{
	StatementName name;

	snprintf(name.text, sizeof(name.text), "contender_%d", contender);
	return name;
}

static int
param_count(const Keys *keys)
{
	return keys->rows != NULL ? PQnfields(keys->rows) : 0;
}

static const char *
param_value(const Keys *keys, int key, int param)
{
	if (PQgetisnull(keys->rows, key, param))
		return NULL;
	return PQgetvalue(keys->rows, key, param);
}

/* The caller clears keys.rows. */
Keys
generate_keys(const Work *work, int count, int seed, bool binary)
{
	Keys keys = {count, binary && !work->unprepared, NULL};
	char *sql;

	db_seed(seed);
	if (work->before != NULL)
	{
		sql = substitute(work->before, "count", count);
		db_run_script(sql);
		free(sql);
	}
	if (work->params == NULL)
		return keys;

	sql = substitute(work->params, "count", count);
	keys.rows = db_checked(
		PQexecParams(db, sql, 0, NULL, NULL, NULL, NULL, keys.binary), sql);
	free(sql);
	if (PQntuples(keys.rows) != count)
		fatal("%s: params gave %d rows for a :count of %d", work->name,
			  PQntuples(keys.rows), count);
	if (param_count(&keys) > MAX_PARAMS)
		fatal("%s: more than %d parameters", work->name, MAX_PARAMS);
	return keys;
}

/* A textual key as EXECUTE takes it: in parentheses, or empty. */
char *
key_as_sql(const Keys *keys, int key)
{
	char *sql = allocate(1, 1);

	for (int i = 0; i < param_count(keys); i++)
	{
		append(&sql, "%s", i == 0 ? "(" : ", ");
		db_append_literal(&sql, param_value(keys, key, i));
	}
	if (param_count(keys) > 0)
		append(&sql, ")");
	return sql;
}

/* The query with a literal in the place of each $n. */
static char *
query_with_literals(const Work *work, const Keys *keys, int key)
{
	const char *copied = work->query;
	char *sql = NULL;

	for (const char *p = strchr(copied, '$'); p != NULL; p = strchr(p + 1, '$'))
	{
		char *end;
		long number;

		if (!isdigit((unsigned char) p[1]))
			continue;
		number = strtol(p + 1, &end, 10);
		if (number < 1 || number > param_count(keys))
			fatal("%s: params gives no $%ld", work->name, number);
		append(&sql, "%.*s", (int) (p - copied), copied);
		db_append_literal(&sql, param_value(keys, key, (int) number - 1));
		copied = end;
	}
	append(&sql, "%s", copied);
	return sql;
}

/* The parameters take the types of the columns that generate them. */
void
prepare_statement(const Work *work, int contender, const Keys *keys)
{
	StatementName name = statement_name(contender);
	Oid types[MAX_PARAMS];

	if (work->unprepared)
		return;
	for (int i = 0; i < param_count(keys); i++)
		types[i] = PQftype(keys->rows, i);
	PQclear(db_checked(
		PQprepare(db, name.text, work->query, param_count(keys), types),
		work->query));
}

static uint64_t
hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ ((const unsigned char *) bytes)[i]) * FNV_PRIME;
	return hash;
}

/*
 * If this textual value is a finite float, adds it to the answer's sum and
 * returns true.  Rounding it for the digest would not do, since two close
 * values can round apart.  Each place in the result has a weight of its own,
 * so that values cannot change places unnoticed.
 */
static bool
add_float(Answer *answer, const PGresult *result, int row, int column)
{
	uint64_t place = (uint64_t) row << 32 | (uint32_t) column;
	uint64_t hash = hash_bytes(FNV_OFFSET, &place, sizeof(place));
	double value;

	if (PQftype(result, column) != FLOAT8_OID ||
		PQgetisnull(result, row, column))
		return false;
	value = strtod(PQgetvalue(result, row, column), NULL);
	if (!isfinite(value))
		return false;
	answer->weighted_sum += value * (1 + (double) hash / (double) UINT64_MAX);
	answer->magnitude += fabs(value);
	return true;
}

bool
same_answer(Answer a, Answer b)
{
	return a.digest == b.digest && fabs(a.weighted_sum - b.weighted_sum) <=
									   FLOAT_TOLERANCE * a.magnitude;
}

/*
 * Consumes the result.  The command tag stands for the rows of a write.  With
 * no work, the rows may be in any order and every value counts exactly.
 */
Answer
answer_of(PGresult *result, const Work *work)
{
	bool ordered = work != NULL && work->ordered;
	bool approximate = work != NULL && work->approximate;
	const char *tag = PQcmdStatus(result);
	Answer answer = {.digest = hash_bytes(FNV_OFFSET, tag, strlen(tag)),
					 .empty = strcmp(PQcmdTuples(result), "0") == 0};

	for (int row = 0; row < PQntuples(result); row++)
	{
		uint64_t hash = FNV_OFFSET;

		if (ordered)
			hash = hash_bytes(hash, &row, sizeof(row));
		for (int column = 0; column < PQnfields(result); column++)
		{
			int length = PQgetlength(result, row, column);
			int header = PQgetisnull(result, row, column) ? -1 : length;

			if (approximate && add_float(&answer, result, row, column))
				continue;
			hash = hash_bytes(hash, &header, sizeof(header));
			hash = hash_bytes(hash, PQgetvalue(result, row, column),
							  (size_t) length);
		}
		/* Hashed again, or changes to two rows' last bytes could cancel. */
		answer.digest += hash_bytes(FNV_OFFSET, &hash, sizeof(hash));
	}
	PQclear(result);
	return answer;
}

/* The answer is left for receive_answer(). */
void
send_statement(int contender, const Keys *keys, int key)
{
	StatementName name = statement_name(contender);
	int nparams = param_count(keys);
	const char *values[MAX_PARAMS];
	int lengths[MAX_PARAMS];
	int formats[MAX_PARAMS];

	for (int i = 0; i < nparams; i++)
	{
		values[i] = param_value(keys, key, i);
		lengths[i] = PQgetlength(keys->rows, key, i);
		formats[i] = keys->binary;
	}
	if (!PQsendQueryPrepared(db, name.text, nparams, values, lengths, formats,
							 keys->binary))
		fatal("%s", PQerrorMessage(db));
}

/* Waits until the statement's transaction has ended. */
PGresult *
receive_answer(const Work *work)
{
	PGresult *result = db_checked(PQgetResult(db), work->query);
	PGresult *more;

	while ((more = PQgetResult(db)) != NULL)
		PQclear(db_checked(more, work->query));
	return result;
}

static PGresult *
run_timed(const Work *work, int contender, const Keys *keys, int key,
		  double *elapsed)
{
	char *sql = work->unprepared ? query_with_literals(work, keys, key) : NULL;
	double start = now_ms();
	PGresult *result;

	if (sql != NULL)
		result = db_checked(PQexec(db, sql), sql);
	else
	{
		send_statement(contender, keys, key);
		result = receive_answer(work);
	}
	*elapsed = now_ms() - start;
	free(sql);
	return result;
}

/* Explains the very statement that is timed, with a textual key. */
static PGresult *
explain(const Work *work, int contender, const Keys *keys, int key,
		const char *options)
{
	char *tail = work->unprepared ? query_with_literals(work, keys, key)
								  : key_as_sql(keys, key);
	char *sql = NULL;
	PGresult *plan;

	append(&sql, "EXPLAIN (%s) ", options);
	if (!work->unprepared)
		append(&sql, "EXECUTE %s", statement_name(contender).text);
	append(&sql, "%s", tail);
	plan = db_checked(PQexec(db, sql), sql);
	free(sql);
	free(tail);
	return plan;
}

/* As the server reports it, on the last line. */
static double
planning_time(const Work *work, int contender, const Keys *keys, int key)
{
	static const char label[] = "Planning Time: ";
	PGresult *plan = explain(work, contender, keys, key, "COSTS OFF, SUMMARY");
	const char *line = PQgetvalue(plan, PQntuples(plan) - 1, 0);
	double time;

	if (strncmp(line, label, strlen(label)) != 0)
		fatal("%s: expected a planning time, not \"%s\"", work->name, line);
	time = strtod(line + strlen(label), NULL);
	PQclear(plan);
	return time;
}

/* Returns what the work measures: milliseconds, or bytes of WAL for each row. */
double
execute_statement(const Work *work, int contender, const Keys *keys, int key,
				  Answer *answer)
{
	double wal = work->measure == MEASURE_WAL ? db_wal_position() : 0;
	double value;
	PGresult *result = run_timed(work, contender, keys, key, &value);

	if (work->measure == MEASURE_WAL)
		value = (db_wal_position() - wal) / strtod(PQcmdTuples(result), NULL);
	else if (work->measure == MEASURE_PLANNING)
		value = planning_time(work, contender, keys, key);
	*answer = answer_of(result, work);
	return value;
}

/* Adds the node on this line of a plan to the list, if it reads a table. */
static void
note_scan_node(char **nodes, char *line)
{
	static const char custom[] = "Custom Scan (";
	char *node = line + strspn(line, " ->");
	char *end;

	if (strstr(node, "Scan") == NULL || strchr(node, ':') != NULL ||
		strstr(node, "Bitmap Index Scan") != NULL)
		return;
	if ((end = strstr(node, " using ")) != NULL)
		*end = '\0';
	if ((end = strstr(node, " on ")) != NULL)
		*end = '\0';
	if (strncmp(node, custom, strlen(custom)) == 0)
	{
		node += strlen(custom);
		node[strcspn(node, ")")] = '\0';
	}
	if (strstr(*nodes, node) == NULL)
		append(nodes, "%s%s", **nodes != '\0' ? ", " : "", node);
}

/* Names the plan's scan nodes, and says if it is planned anew every time. */
char *
summarize_plan(const Work *work, int contender, const Keys *keys)
{
	StatementName name = statement_name(contender);
	PGresult *plan = explain(work, contender, keys, 0, "COSTS OFF");
	char *nodes = allocate(1, 1);
	char *replanned;

	for (int row = 0; row < PQntuples(plan); row++)
		note_scan_node(&nodes, PQgetvalue(plan, row, 0));
	PQclear(plan);

	replanned = db_value("SELECT true FROM pg_prepared_statements"
						 " WHERE name = $1 AND generic_plans = 0",
						 name.text);
	if (replanned != NULL)
		append(&nodes, " (custom plans)");
	free(replanned);
	return nodes;
}

/* Runs the query once more, so it is only for reads. */
char *
analyze_plan(const Work *work, int contender, const Keys *keys)
{
	PGresult *plan = explain(work, contender, keys, 0, "ANALYZE, BUFFERS");
	char *text = NULL;

	for (int row = 0; row < PQntuples(plan); row++)
		append(&text, "    %s\n", PQgetvalue(plan, row, 0));
	PQclear(plan);
	return text;
}
