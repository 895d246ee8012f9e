/*
 * steps.c
 *	  Takes several contenders through a step together, and times each.
 *
 * A step can last minutes, and a machine's speed drifts over that long.  So the
 * contenders take turns at each statement, and a different one goes first each
 * time, as the first pays for reading the rows that all of them copy.
 */
#include "steps.h"

#include <stdlib.h>

#include "clients.h"
#include "db.h"
#include "tables.h"

/* The executions in one contender's turn at a pool. */
#define POOL_TURN 10000

/* Keeps apart the seeds of one step's statements and the next step's. */
#define SEEDS_PER_STEP 10000

static void
run_statements(const Suite *suite, const Script *step, int seed, Party *party)
{
	const char *sql = step->sql;

	for (int turn = 0; *sql != '\0'; turn++)
	{
		int length = db_statement_length(sql);

		show_status("%s: statement %d", step->name, turn + 1);
		for (int i = 0; i < party->count; i++)
		{
			int member = (turn + i) % party->count;
			double wal = db_wal_position();
			double start;

			use_contender(suite, party->contenders[member]);
			db_seed(seed + turn);
			start = now_ms();
			db_run("%.*s", length, sql);
			party->ms[member] += now_ms() - start;
			party->wal[member] += db_wal_position() - wal;
		}
		sql += length;
	}
}

static void
run_pool(const Suite *suite, const Script *step, int seed, Party *party)
{
	Work work = *step->pool;
	Answer *answers = allocate(POOL_TURN, sizeof(Answer));

	for (int turn = 0, done = 0; done < work.repeat; turn++)
	{
		int left = work.repeat - done;
		Keys keys;

		show_status("%s: execution %d", step->name, done + 1);
		use_contender(suite, party->contenders[0]);
		work.params = substitute(step->pool->params, "done", done);
		keys = generate_keys(&work, left < POOL_TURN ? left : POOL_TURN,
							 seed + turn, true);
		for (int i = 0; i < party->count; i++)
		{
			int member = (turn + i) % party->count;
			int contender = party->contenders[member];

			if (turn == 0)
				prepare_clients(suite, &work, contender, &keys);
			party->ms[member] +=
				keys.count *
				run_clients(suite, &work, contender, &keys, answers);
		}
		done += keys.count;
		PQclear(keys.rows);
		free(work.params);
	}
	dismiss_clients();
	free(answers);
}

/* Adds to each member's time.  All of them get the same values of random(). */
void
take_step(const Suite *suite, const Script *step, int seed, Party *party)
{
	if (step->pool != NULL)
		run_pool(suite, step, seed * SEEDS_PER_STEP, party);
	else
		run_statements(suite, step, seed * SEEDS_PER_STEP, party);
}
