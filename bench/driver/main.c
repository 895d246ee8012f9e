/*
 * main.c
 *	  The benchmark driver: runs one suite on the server that bench/run started.
 *
 * Exits with 1 if answers differ and with 2 on an error.  A missed target is a
 * result, not a failure.
 */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "db.h"
#include "report.h"
#include "tables.h"

typedef struct Options
{
	const char *path;
	long rows;
	int rounds;		  /* 0 for each work's own number */
	const char *only; /* comma-separated, or NULL for all */
	char *contenders; /* likewise */
	FILE *results;	  /* or NULL */
	bool explain;
	bool check;
	bool no_targets; /* for the demo, whose table is too small for them */
} Options;

static Options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"rows", required_argument, NULL, 'n'},
		{"rounds", required_argument, NULL, 'r'},
		{"only", required_argument, NULL, 'o'},
		{"contenders", required_argument, NULL, 'c'},
		{"results", required_argument, NULL, 's'},
		{"explain", no_argument, NULL, 'e'},
		{"no-targets", no_argument, NULL, 't'},
		{"check", no_argument, NULL, 'k'},
		{NULL, 0, NULL, 0},
	};
	Options options = {0};
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) != -1)
	{
		switch (option)
		{
			case 'n':
				options.rows = parse_count(optarg);
				break;
			case 'r':
				if (parse_count(optarg) > MAX_COUNT)
					fatal("--rounds can be at most %d", MAX_COUNT);
				options.rounds = (int) parse_count(optarg);
				break;
			case 'o':
				options.only = optarg;
				break;
			case 'c':
				options.contenders = optarg;
				break;
			case 's':
				if ((options.results = fopen(optarg, "w")) == NULL)
					fatal("could not write %s: %s", optarg, strerror(errno));
				break;
			case 'e':
				options.explain = true;
				break;
			case 't':
				options.no_targets = true;
				break;
			case 'k':
				options.check = true;
				break;
			default:
				fatal("bench/run --help lists the options");
		}
	}
	if (options.rows == 0 || optind != argc - 1)
		fatal("expected --rows and one suite file");
	options.path = argv[optind];
	return options;
}

/* Leaves in the suite just the works and the entrants that were asked for. */
static void
narrow_suite(Suite *suite, const Options *options)
{
	bool chosen[MAX_CONTENDERS] = {false};
	int kept = 0;

	for (const char *name = options->contenders != NULL
								? strtok(options->contenders, ",")
								: NULL;
		 name != NULL; name = strtok(NULL, ","))
	{
		int contender = find_contender(suite, name);

		if (contender < 0)
			fatal("%s has no contender \"%s\"", options->path, name);
		chosen[contender] = true;
	}

	for (int i = 0; i < suite->nworks; i++)
	{
		Work work = suite->works[i];
		bool contested = false;

		for (int contender = 0; contender < suite->ncontenders; contender++)
		{
			if (options->contenders != NULL && !chosen[contender])
				work.entrants[contender] = false;
			contested |= work.entrants[contender];
		}
		if (options->check)
			work.rounds = 0;
		else if (options->rounds > 0)
			work.rounds = options->rounds;

		if (contested &&
			(options->only == NULL || list_contains(options->only, work.name)))
			suite->works[kept++] = work;
	}
	suite->nworks = kept;
	if (kept == 0)
		fatal("none of those contenders takes part in those works");
}

int
main(int argc, char **argv)
{
	static Suite suite;
	Options options = parse_options(argc, argv);
	bool failed = false;

	setvbuf(stdout, NULL, _IOLBF, 0);
	read_suite(&suite, options.path, options.rows);
	narrow_suite(&suite, &options);

	db_use_session(0);
	set_up_suite(&suite);
	if (!options.check)
		report_heading(&suite, !options.no_targets);

	for (int i = 0; i < suite.nworks; i++)
	{
		const Work *work = &suite.works[i];
		Outcome outcome = measure_work(&suite, work, options.explain);

		if (options.check)
			report_check(work, &outcome);
		else
			report_work(&suite, work, &outcome);
		if (options.results != NULL)
			record_work(options.results, &suite, work, &outcome);
		failed |= outcome.problem != NULL;
		free_outcome(&outcome);
	}
	db_close_sessions(0);
	if (options.results != NULL && fclose(options.results) != 0)
		fatal("could not write the results: %s", strerror(errno));
	return failed ? 1 : 0;
}
