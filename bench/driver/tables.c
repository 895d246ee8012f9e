/*
 * tables.c
 *	  Brings each contender's tables into the state that a work asks for.
 *
 * A contender has a schema of its own, so all of them run the same SQL.  The
 * database records each schema's recipe: the SQL that has been run in it.  If
 * that is the start of the recipe that a work wants, only the remaining steps
 * are run; otherwise the schema is loaded afresh.  So a work sees the same
 * tables whichever works ran before it, in this run or in a kept one.
 */
#include "tables.h"

#include <stdlib.h>
#include <string.h>

#include "db.h"
#include "steps.h"

/* In place of a count of steps done, for tables that are left as they are. */
#define UP_TO_DATE (MAX_STEPS + 1)

typedef struct Tables
{
	bool warm;

	/* The steps that this process has taken since the load, and their time. */
	int steps_timed;
	double steps_ms;
	double last_step_ms;
	double last_step_wal;

	/*
	 * Timed writes void the recorded recipe.  It is remembered here, because
	 * further timed writes can do with the tables as they are.
	 */
	char *written_recipe;
} Tables;

static Tables all_tables[MAX_CONTENDERS];

static char *
recorded_recipe(void)
{
	return db_value("SELECT recipe FROM bench.recipes"
					" WHERE schema = current_schema",
					NULL);
}

static void
forget_recipe(void)
{
	db_run("DELETE FROM bench.recipes WHERE schema = current_schema");
}

static void
record_recipe(const char *recipe)
{
	free(db_value("INSERT INTO bench.recipes"
				  " SELECT current_schema, $1, count(*) FROM bench.indexes",
				  recipe));
}

/* They go when the extension is created again. */
static bool
indexes_are_missing(void)
{
	char *found =
		db_value("SELECT true FROM bench.recipes"
				 " WHERE schema = current_schema"
				 " AND indexes > (SELECT count(*) FROM bench.indexes)",
				 NULL);
	bool missing = found != NULL;

	free(found);
	return missing;
}

static bool
same_recipe(const char *recorded, const char *wanted)
{
	return recorded != NULL && strcmp(recorded, wanted) == 0;
}

void
set_up_suite(const Suite *suite)
{
	char *recorded;

	db_run("SET search_path = shared, public");
	recorded = recorded_recipe();
	if (!same_recipe(recorded, suite->setup))
	{
		show_status("setting up");
		db_run("TRUNCATE bench.recipes");
		db_run("DROP SCHEMA IF EXISTS shared CASCADE; CREATE SCHEMA shared");
		db_seed(0);
		db_run_script(suite->setup);
		record_recipe(suite->setup);
	}
	free(recorded);
}

/*
 * A prepared statement stays valid as long as it runs under the path that it
 * was planned under, whatever the path was in between.
 */
void
use_schema(const Suite *suite, int contender)
{
	db_run("SET search_path = \"%s\", shared, public",
		   suite->contenders[contender].name);
}

void
use_contender(const Suite *suite, int contender)
{
	db_use_session(suite->separate ? contender : 0);
	use_schema(suite, contender);
}

/* The recipe of the tables after the first nsteps of a work's steps. */
static char *
make_recipe(const Suite *suite, const Work *work, int contender, int nsteps)
{
	char *recipe = NULL;

	append(&recipe, "%s\n%s", suite->load, suite->contenders[contender].sql);
	for (int i = 0; i < nsteps; i++)
		append(&recipe, "\n%s", work->steps[i]->sql);
	return recipe;
}

/* Returns how many of the work's steps are done, or -1 if a load is needed. */
static int
count_steps_done(const Suite *suite, const Work *work, int contender)
{
	char *recorded = recorded_recipe();
	int done;

	for (done = work->nsteps; done >= 0; done--)
	{
		char *recipe = make_recipe(suite, work, contender, done);
		bool found = same_recipe(recorded, recipe);

		free(recipe);
		if (found)
			break;
	}
	free(recorded);
	return done;
}

static void
load_tables(const Suite *suite, int contender)
{
	const char *name = suite->contenders[contender].name;

	show_status("%s: loading", name);
	all_tables[contender].steps_timed = 0;
	all_tables[contender].steps_ms = 0;
	db_run("DROP SCHEMA IF EXISTS \"%s\" CASCADE", name);
	db_run("CREATE SCHEMA \"%s\"", name);
	db_seed(0);
	db_run_script(suite->load);
	db_run("CALL bench.mark_loaded_indexes()");
}

/* Returns the time that creating them took. */
double
rebuild_indexes(const Suite *suite, int contender)
{
	double start;

	show_status("%s: indexing", suite->contenders[contender].name);
	all_tables[contender].warm = false;
	db_run("CALL bench.drop_indexes()");
	start = now_ms();
	db_run_script(suite->contenders[contender].sql);
	return now_ms() - start;
}

/* Says if this process timed every step that the entrants have been through. */
static bool
steps_were_timed(const Suite *suite, const Work *work)
{
	for (int contender = 0; contender < suite->ncontenders; contender++)
	{
		if (!work->entrants[contender])
			continue;
		use_contender(suite, contender);
		if (count_steps_done(suite, work, contender) !=
			all_tables[contender].steps_timed)
			return false;
	}
	return true;
}

/*
 * Loads and indexes the current contender's tables, if need be.  Returns how
 * many of the work's steps are done, or UP_TO_DATE if nothing has to change.
 */
static int
begin_recipe(const Suite *suite, const Work *work, int contender, bool reload)
{
	char *recipe = make_recipe(suite, work, contender, work->nsteps);
	bool written = same_recipe(all_tables[contender].written_recipe, recipe);
	int done = reload ? -1 : count_steps_done(suite, work, contender);
	bool unindexed = indexes_are_missing();

	free(recipe);
	if ((written && work_writes(work)) || (done == work->nsteps && !unindexed))
		return UP_TO_DATE;

	forget_recipe();

	/* An index has to live through the steps, not be built after them. */
	if (done < 0 || (done > 0 && unindexed))
	{
		load_tables(suite, contender);
		done = 0;
		unindexed = true;
	}
	if (unindexed)
		rebuild_indexes(suite, contender);
	return done;
}

/* Takes each contender through those of the work's steps that it has not done. */
static void
take_steps(const Suite *suite, const Work *work, const int *done)
{
	for (int step = 0; step < work->nsteps; step++)
	{
		Party party = {0};

		for (int contender = 0; contender < suite->ncontenders; contender++)
			if (done[contender] <= step)
				party.contenders[party.count++] = contender;
		if (party.count == 0)
			continue;

		take_step(suite, work->steps[step], step + 1, &party);
		for (int i = 0; i < party.count; i++)
		{
			all_tables[party.contenders[i]].steps_timed++;
			all_tables[party.contenders[i]].steps_ms += party.ms[i];
			all_tables[party.contenders[i]].last_step_ms = party.ms[i];
			all_tables[party.contenders[i]].last_step_wal = party.wal[i];
		}
	}
}

/* Records the current contender's recipe, unless the work will void it. */
static void
end_recipe(const Suite *suite, const Work *work, int contender, bool changed)
{
	Tables *tables = &all_tables[contender];
	char *recipe = make_recipe(suite, work, contender, work->nsteps);
	bool writes = work_writes(work);

	if (changed)
	{
		record_recipe(recipe);
		tables->warm = false;

		/* Or the load's dirty pages would be written while something is timed. */
		db_run("CHECKPOINT");
	}

	free(tables->written_recipe);
	tables->written_recipe = writes ? recipe : NULL;
	if (!writes)
		free(recipe);
	if (writes || (work->measure == MEASURE_BUILD && work->nsteps > 0))
		forget_recipe();

	if (!tables->warm && !work->cold && work->measure != MEASURE_SIZE &&
		!work_times_steps(work))
	{
		show_status("%s: warming", suite->contenders[contender].name);
		db_run("CALL bench.warm()");
		tables->warm = true;
	}
}

/* Prepares the tables of all the work's entrants, and makes the last current. */
void
prepare_tables(const Suite *suite, const Work *work)
{
	bool reload = work_times_steps(work) && !steps_were_timed(suite, work);
	int done[MAX_CONTENDERS];

	for (int contender = 0; contender < suite->ncontenders; contender++)
	{
		done[contender] = UP_TO_DATE;
		if (!work->entrants[contender])
			continue;
		use_contender(suite, contender);
		done[contender] = begin_recipe(suite, work, contender, reload);
	}

	take_steps(suite, work, done);

	for (int contender = 0; contender < suite->ncontenders; contender++)
	{
		if (!work->entrants[contender])
			continue;
		use_contender(suite, contender);
		end_recipe(suite, work, contender, done[contender] != UP_TO_DATE);
	}
}

/* The milliseconds that the contender's steps have taken since its load. */
double
time_in_steps(int contender)
{
	return all_tables[contender].steps_ms;
}

/* The milliseconds that the last of them took. */
double
time_in_last_step(int contender)
{
	return all_tables[contender].last_step_ms;
}

/* The kilobytes that it logged. */
double
wal_of_last_step(int contender)
{
	return all_tables[contender].last_step_wal / 1024;
}

/* For when the server has been restarted. */
void
forget_warmth(void)
{
	for (int i = 0; i < MAX_CONTENDERS; i++)
		all_tables[i].warm = false;
}
