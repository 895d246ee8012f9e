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

typedef struct Tables
{
	bool warm;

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

static void
follow_recipe(const Suite *suite, const Work *work, int contender,
			  const char *recipe)
{
	int done = count_steps_done(suite, work, contender);
	bool unindexed = indexes_are_missing();

	if (done == work->nsteps && !unindexed)
		return;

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

	for (int i = done; i < work->nsteps; i++)
	{
		show_status("%s: %s", suite->contenders[contender].name,
					work->steps[i]->name);
		db_seed(i + 1);
		db_run_script(work->steps[i]->sql);
	}
	record_recipe(recipe);
	all_tables[contender].warm = false;

	/* Or the load's dirty pages would be written while something is timed. */
	db_run("CHECKPOINT");
}

/* Also makes the contender the current one. */
void
prepare_tables(const Suite *suite, const Work *work, int contender)
{
	Tables *tables = &all_tables[contender];
	char *recipe = make_recipe(suite, work, contender, work->nsteps);
	bool writes = work_writes(work);

	use_contender(suite, contender);
	if (!writes || !same_recipe(tables->written_recipe, recipe))
		follow_recipe(suite, work, contender, recipe);

	free(tables->written_recipe);
	tables->written_recipe = writes ? recipe : NULL;
	if (!writes)
		free(recipe);
	if (writes || (work->measure == MEASURE_BUILD && work->nsteps > 0))
		forget_recipe();

	if (!tables->warm && !work->cold && work->measure != MEASURE_SIZE)
	{
		show_status("%s: warming", suite->contenders[contender].name);
		db_run("CALL bench.warm()");
		tables->warm = true;
	}
}

/* For when the server has been restarted. */
void
forget_warmth(void)
{
	for (int i = 0; i < MAX_CONTENDERS; i++)
		all_tables[i].warm = false;
}
