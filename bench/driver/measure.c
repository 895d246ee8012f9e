/*
 * measure.c
 *	  Measures one work on each of its contenders.
 *
 * In a round, each contender takes a turn at the same keys.  A turn's time is
 * the mean of its executions, so that a slow minority of keys counts; a
 * contender's time is the median of its turns, so that a disturbance does not.
 * Every answer is compared with the other contenders', outside the clock.
 */
#include "measure.h"

#include <stdlib.h>

#include "clients.h"
#include "cold.h"
#include "db.h"
#include "statement.h"
#include "tables.h"

/* A turn at a read ends after this long, with keys left over if need be. */
#define TURN_MS 100.0

/* A slow reader has a few turns, and then more only while its budget lasts. */
#define FEWEST_TURNS 3
#define BUDGET_MS_PER_ROUND 30.0

/* The server plans five executions singly before it tries a generic plan. */
#define EXECUTIONS_TO_SETTLE 6

/*
 * A turn at a quick read starts with executions that are not timed, while the
 * processor's caches recover from the previous contender.
 */
#define LEAD_IN_KEYS 10
#define QUICK_MS 2.0

typedef struct Timings
{
	double *turns;
	int nturns;
	double spent;
	bool quick;
} Timings;

/* The first answer given for a key, which the other contenders must match. */
typedef struct Reference
{
	bool known;
	int contender;
	Answer answer;
} Reference;

typedef struct Contest
{
	const Suite *suite;
	const Work *work;
	int nentrants;
	int entrants[MAX_CONTENDERS]; /* in the order of the current round */
	Timings timings[MAX_CONTENDERS];
	bool found_rows;
	Outcome outcome;

	/* The current round; number 0 is the untimed one. */
	int round;
	Keys keys;
	Reference *references;
} Contest;

/* Any fixed order would give a contender the same predecessor every time. */
static void
shuffle_entrants(Contest *contest)
{
	for (int i = contest->nentrants - 1; i > 0; i--)
	{
		int other = (int) (random() % (i + 1));
		int moved = contest->entrants[i];

		contest->entrants[i] = contest->entrants[other];
		contest->entrants[other] = moved;
	}
}

static bool
answer_agrees(Contest *contest, Reference *reference, int contender,
			  Answer answer)
{
	const Script *contenders = contest->suite->contenders;

	contest->found_rows |= !answer.empty;
	if (!reference->known)
		*reference = (Reference){true, contender, answer};
	if (same_answer(answer, reference->answer))
		return true;

	append(&contest->outcome.problem, "%s and %s give different answers",
		   contenders[reference->contender].name, contenders[contender].name);
	return false;
}

/* The round's seed gives a read's keys again, this time as text. */
static void
name_the_key(Contest *contest, int key)
{
	const Work *work = contest->work;
	Keys keys;
	char *text;

	if (!work_reads(work) || work->params == NULL)
		return;
	keys = generate_keys(work, contest->keys.count, contest->round, false);
	text = key_as_sql(&keys, key);
	append(&contest->outcome.problem, " for %s", text);
	free(text);
	PQclear(keys.rows);
}

/*
 * Runs the keys from "first" up to "end" and returns their mean time.  A read
 * stops when its time is up, once it has done "fewest".  A write cannot: the
 * contenders' tables must stay alike.
 */
static double
run_keys(Contest *contest, int contender, int first, int end, int fewest)
{
	const Work *work = contest->work;
	double total = 0;
	int done = 0;

	for (int key = first; key < end && contest->outcome.problem == NULL; key++)
	{
		Answer answer;

		total +=
			execute_statement(work, contender, &contest->keys, key, &answer);
		done++;
		if (!answer_agrees(contest, &contest->references[key], contender,
						   answer))
			name_the_key(contest, key);
		if (work_reads(work) && done >= fewest && total > TURN_MS)
			break;
	}
	contest->timings[contender].spent += total;
	return done > 0 ? total / done : 0;
}

static double
share_keys(Contest *contest, int contender)
{
	Answer *answers = allocate((size_t) contest->keys.count, sizeof(Answer));
	double time = run_clients(contest->suite, contest->work, contender,
							  &contest->keys, answers);

	for (int key = 0;
		 key < contest->keys.count && contest->outcome.problem == NULL; key++)
		answer_agrees(contest, &contest->references[key], contender,
					  answers[key]);
	free(answers);
	use_contender(contest->suite, contender);
	return time;
}

static void
begin_round(Contest *contest, int round, int nkeys)
{
	show_status("%s: round %d", contest->work->name, round);
	contest->round = round;
	contest->keys = generate_keys(contest->work, nkeys, round, round > 0);
	contest->references = allocate((size_t) nkeys, sizeof(Reference));
	shuffle_entrants(contest);
}

static void
end_round(Contest *contest)
{
	PQclear(contest->keys.rows);
	free(contest->references);
}

/* Checks answers, and lets plans settle, before anything is timed. */
static void
rehearse(Contest *contest, bool explain)
{
	const Work *work = contest->work;
	bool reads = work_reads(work);
	int fewest = reads && work->params != NULL ? EXECUTIONS_TO_SETTLE : 1;
	int nkeys = work->repeat > fewest ? work->repeat : fewest;

	begin_round(contest, 0, nkeys);
	for (int i = 0; i < contest->nentrants; i++)
	{
		int contender = contest->entrants[i];
		Timings *timings = &contest->timings[contender];

		use_contender(contest->suite, contender);
		if (work->clients > 0)
		{
			prepare_clients(contest->suite, work, contender, &contest->keys);
			share_keys(contest, contender);
			continue;
		}
		prepare_statement(work, contender, &contest->keys);
		timings->quick =
			run_keys(contest, contender, 0, nkeys, fewest) < QUICK_MS;
		timings->spent = 0;

		if (contender != SUBJECT || !reads)
			continue;
		contest->outcome.plan = summarize_plan(work, contender, &contest->keys);
		if (explain)
			contest->outcome.analysis =
				analyze_plan(work, contender, &contest->keys);
	}
	end_round(contest);
}

/* Each turn starts with nothing of the contender's cached, and runs every key. */
static void
time_cold_round(Contest *contest, int round)
{
	const Work *work = contest->work;

	begin_round(contest, round, work->repeat);
	restart_server();
	for (int i = 0; i < contest->nentrants; i++)
	{
		int contender = contest->entrants[i];
		Timings *timings = &contest->timings[contender];

		use_contender(contest->suite, contender);
		evict_tables();
		prepare_statement(work, contender, &contest->keys);
		timings->turns[timings->nturns++] =
			run_keys(contest, contender, 0, work->repeat, work->repeat);
	}
	end_round(contest);
}

static void
time_round(Contest *contest, int round)
{
	const Work *work = contest->work;
	bool reads = work_reads(work);
	int lead_in = reads ? LEAD_IN_KEYS : 0;
	int nkeys = lead_in + work->repeat;

	begin_round(contest, round, nkeys);
	for (int i = 0; i < contest->nentrants; i++)
	{
		int contender = contest->entrants[i];
		Timings *timings = &contest->timings[contender];

		if (reads && !timings->quick && timings->nturns >= FEWEST_TURNS &&
			timings->spent > work->rounds * BUDGET_MS_PER_ROUND)
			continue;
		use_contender(contest->suite, contender);
		if (timings->quick)
			run_keys(contest, contender, 0, lead_in, lead_in);
		timings->turns[timings->nturns++] =
			work->clients > 0 ? share_keys(contest, contender)
							  : run_keys(contest, contender, lead_in, nkeys, 1);
	}
	end_round(contest);
}

static void
time_statements(Contest *contest, bool explain)
{
	const Work *work = contest->work;

	rehearse(contest, explain);
	for (int round = 1;
		 round <= work->rounds && contest->outcome.problem == NULL; round++)
		(work->cold ? time_cold_round : time_round)(contest, round);

	dismiss_clients();
	for (int i = 0; i < contest->nentrants; i++)
	{
		use_contender(contest->suite, contest->entrants[i]);
		db_run("DEALLOCATE ALL");
	}

	/* Agreeing on nothing proves nothing, and is quick for the wrong reason. */
	if (!contest->found_rows)
		append(&contest->outcome.problem, "the query never finds a row");
}

static void
time_builds(Contest *contest)
{
	for (int round = 0; round < contest->work->rounds; round++)
	{
		shuffle_entrants(contest);
		for (int i = 0; i < contest->nentrants; i++)
		{
			int contender = contest->entrants[i];
			Timings *timings = &contest->timings[contender];

			use_contender(contest->suite, contender);
			timings->turns[timings->nturns++] =
				rebuild_indexes(contest->suite, contender);
		}
	}
}

/* Of the index that the work names, or else of all the contender's. */
static double
index_megabytes(const Suite *suite, const Work *work, int contender)
{
	char *sql = NULL;
	double bytes;

	if (work->index != NULL)
		append(&sql, "SELECT pg_table_size('\"%s\"')", work->index);
	else
		append(&sql, "SELECT coalesce(sum(pg_table_size(relation)), 0)"
					 " FROM bench.indexes");
	use_contender(suite, contender);
	bytes = db_number(sql);
	free(sql);
	return bytes / (1024 * 1024);
}

static void
run_check(Contest *contest)
{
	const char *sql = contest->work->check;
	Reference reference = {0};

	for (int i = 0; i < contest->nentrants; i++)
	{
		int contender = contest->entrants[i];

		use_contender(contest->suite, contender);
		if (!answer_agrees(contest, &reference, contender,
						   answer_of(db_checked(PQexec(db, sql), sql), NULL)))
		{
			append(&contest->outcome.problem, " to the check");
			return;
		}
	}
}

static int
compare_doubles(const void *left, const void *right)
{
	double a = *(const double *) left;
	double b = *(const double *) right;

	return (a > b) - (a < b);
}

static double
median(double *values, int count)
{
	if (count == 0)
		return 0;
	qsort(values, (size_t) count, sizeof(double), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* With no rounds, this only checks the answers. */
Outcome
measure_work(const Suite *suite, const Work *work, bool explain)
{
	Contest contest = {.suite = suite, .work = work};
	double *turns =
		allocate((size_t) work->rounds * MAX_CONTENDERS, sizeof(double));

	for (int i = 0; i < MAX_CONTENDERS; i++)
		contest.timings[i].turns = turns + i * work->rounds;

	for (int contender = 0; contender < suite->ncontenders; contender++)
		if (work->entrants[contender])
			contest.entrants[contest.nentrants++] = contender;
	prepare_tables(suite, work);

	if (work->measure == MEASURE_BUILD)
		time_builds(&contest);
	else if (work_reads(work) || work_writes(work))
		time_statements(&contest, explain);
	if (work->check != NULL && contest.outcome.problem == NULL)
		run_check(&contest);

	for (int i = 0; i < contest.nentrants; i++)
	{
		int contender = contest.entrants[i];
		Timings *timings = &contest.timings[contender];
		double *value = &contest.outcome.values[contender];

		if (work->measure == MEASURE_SIZE)
			*value = index_megabytes(suite, work, contender);
		else if (work->measure == MEASURE_STEPS)
			*value = time_in_steps(contender);
		else if (work->measure == MEASURE_LAST_STEP)
			*value = time_in_last_step(contender);
		else if (work->measure == MEASURE_LAST_STEP_WAL)
			*value = wal_of_last_step(contender);
		else if (work->measure == MEASURE_FIGURE)
		{
			use_contender(suite, contender);
			*value = db_number(work->query);
		}
		else
			*value = median(timings->turns, timings->nturns);

		/* Taking the median has sorted them. */
		if (work->slowest && contender == SUBJECT && timings->nturns > 0)
			*value = timings->turns[timings->nturns - 1];
	}
	free(turns);
	return contest.outcome;
}

void
free_outcome(Outcome *outcome)
{
	free(outcome->problem);
	free(outcome->plan);
	free(outcome->analysis);
}
