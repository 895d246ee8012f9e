/*
 * report.c
 *	  Prints the table of results, a row as each work ends.
 */
#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "db.h"

#define VALUE_WIDTH 8
#define RATIO_WIDTH 7
#define VERDICT_WIDTH 6

static bool show_targets;
static int name_width;
static int target_width;
static int column_widths[MAX_CONTENDERS]; /* 0 if the contender never runs */

static void
widen(int *width, const char *text)
{
	if (*width < (int) strlen(text))
		*width = (int) strlen(text);
}

static char *
work_label(const Work *work)
{
	char *label = NULL;

	append(&label, "%s%s", work->name,
		   work->measure == MEASURE_SIZE			? " (MB)"
		   : work->measure == MEASURE_WAL			? " (bytes a row)"
		   : work->measure == MEASURE_LAST_STEP_WAL ? " (kB)"
													: "");
	return label;
}

static char *
target_label(const Suite *suite, const Target *target)
{
	char *label = allocate(1, 1);

	if (show_targets && target->text != NULL)
		append(&label, "%s ", target->text);
	if (target->peer != NO_CONTENDER)
		append(&label, "%s%s", suite->contenders[target->peer].name,
			   target->baseline != NO_CONTENDER ? " overhead" : "");
	return label;
}

static void
lay_out_columns(const Suite *suite)
{
	widen(&name_width, "work (ms)");
	widen(&target_width, "target");
	for (int i = 0; i < suite->nworks; i++)
	{
		const Work *work = &suite->works[i];
		char *name = work_label(work);
		char *target = target_label(suite, &work->target);

		widen(&name_width, name);
		widen(&target_width, target);
		free(name);
		free(target);

		for (int contender = 0; contender < suite->ncontenders; contender++)
		{
			if (!work->entrants[contender])
				continue;
			column_widths[contender] = VALUE_WIDTH;
			widen(&column_widths[contender], suite->contenders[contender].name);
		}
	}
}

void
report_heading(const Suite *suite, bool targets)
{
	char *server = db_value("SELECT format('PostgreSQL %s, shared_buffers %s',"
							" current_setting('server_version'),"
							" current_setting('shared_buffers'))",
							NULL);

	show_targets = targets;
	lay_out_columns(suite);
	clear_status();
	printf("%s\n\n%-*s", server, name_width, "work (ms)");
	free(server);
	for (int i = 0; i < suite->ncontenders; i++)
		if (column_widths[i] > 0)
			printf("  %*s", column_widths[i], suite->contenders[i].name);
	printf("  %*s  %-*s  %-*s%s's plan\n", RATIO_WIDTH, "ratio", target_width,
		   targets ? "target" : "to", targets ? VERDICT_WIDTH + 2 : 0, "",
		   suite->contenders[SUBJECT].name);
}

/* Three significant digits, and never an exponent. */
static void
print_value(int width, double value)
{
	int decimals = (value < 100) + (value < 10) + (value < 1) + (value < 0.1);

	printf("  %*.*f", width, decimals, value);
}

/* Returns false if a contender that the target names did not run. */
static bool
compute_ratio(const Work *work, const double *values, double *ratio)
{
	const Target *target = &work->target;
	double baseline = 0;

	/* A figure with a target and no peer is a ratio already. */
	*ratio = values[SUBJECT];
	if (target->peer == NO_CONTENDER)
		return target->text != NULL;
	if (!work->entrants[SUBJECT] || !work->entrants[target->peer])
		return false;
	if (target->baseline != NO_CONTENDER)
	{
		if (!work->entrants[target->baseline])
			return false;
		baseline = values[target->baseline];
	}
	if (values[target->peer] <= baseline)
		return false;
	*ratio = (values[SUBJECT] - baseline) / (values[target->peer] - baseline);
	return true;
}

static void
print_verdict(const Suite *suite, const Work *work, const double *values)
{
	char *target = target_label(suite, &work->target);
	const char *verdict = "";
	char *text = NULL;
	double ratio;

	if (compute_ratio(work, values, &ratio))
	{
		if (work->target.text != NULL)
			verdict = ratio <= work->target.limit ? "met" : "MISSED";
		if (ratio > 0 && ratio < 0.1)
			append(&text, "1/%.0f", 1 / ratio);
		else
			append(&text, "%.*f", ratio < 100 ? 2 : 0, ratio);
	}
	printf("  %*s  %-*s", RATIO_WIDTH, text != NULL ? text : "-", target_width,
		   target);
	if (show_targets)
		printf("  %-*s", VERDICT_WIDTH, verdict);
	free(text);
	free(target);
}

static void
finish_row(const Outcome *outcome)
{
	if (outcome->plan != NULL)
		printf("  %s", outcome->plan);
	putchar('\n');
	if (outcome->analysis != NULL)
		printf("\n%s\n", outcome->analysis);
}

void
report_work(const Suite *suite, const Work *work, const Outcome *outcome)
{
	char *name = work_label(work);

	clear_status();
	printf("%-*s", name_width, name);
	free(name);

	if (outcome->problem != NULL)
		printf("  FAILED: %s", outcome->problem);
	else
	{
		for (int i = 0; i < suite->ncontenders; i++)
		{
			if (work->entrants[i])
				print_value(column_widths[i], outcome->values[i]);
			else if (column_widths[i] > 0)
				printf("  %*s", column_widths[i], "-");
		}
		print_verdict(suite, work, outcome->values);
	}
	finish_row(outcome);
}

void
report_check(const Work *work, const Outcome *outcome)
{
	clear_status();
	if (outcome->problem != NULL)
		printf("FAILED  %s: %s", work->name, outcome->problem);
	else
		printf("ok      %-20s", work->name);
	finish_row(outcome);
}

/* For programs: a line for each entrant, with the work, its name and its value. */
void
record_work(FILE *file, const Suite *suite, const Work *work,
			const Outcome *outcome)
{
	for (int i = 0; i < suite->ncontenders && outcome->problem == NULL; i++)
	{
		if (work->entrants[i])
			fprintf(file, "%s\t%s\t%g\n", work->name, suite->contenders[i].name,
					outcome->values[i]);
	}
}
