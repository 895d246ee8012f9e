/*
 * suite.c
 *	  Reads a suite file.
 *
 * The file is made of items: a keyword, the rest of its line, and the lines
 * below that are indented further.  A work's attributes are items in turn.
 */
#include "suite.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

#define BLANKS " \t\r\n"
#define DEFAULT_REPEAT 300
#define DEFAULT_ROUNDS 31
#define DEFAULT_BUILD_ROUNDS 3

typedef struct Reader
{
	const char *path;
	const char *next; /* the start of the first unread line */
	int line;		  /* its number */
} Reader;

typedef struct Item
{
	const char *path;
	int line;
	char *keyword;
	char *head; /* the rest of the keyword's line */
	char *body; /* the lines below */
} Item;

static _Noreturn void
reject(const Item *item, const char *problem, const char *word)
{
	fatal("%s:%d: %s \"%s\"", item->path, item->line, problem, word);
}

static bool
is(const Item *item, const char *keyword)
{
	return strcmp(item->keyword, keyword) == 0;
}

static size_t
indentation(const Reader *reader)
{
	return strspn(reader->next, " \t");
}

static bool
at_blank_or_comment(const Reader *reader)
{
	return reader->next[0] == '#' ||
		   strchr("\r\n", reader->next[indentation(reader)]) != NULL;
}

static void
skip_line(Reader *reader)
{
	reader->next += strcspn(reader->next, "\n");
	reader->next += *reader->next == '\n';
	reader->line++;
}

/* Returns false at the end of the text. */
static bool
read_item(Reader *reader, Item *item)
{
	const char *text;
	size_t indent;
	size_t length;

	while (*reader->next != '\0' && at_blank_or_comment(reader))
		skip_line(reader);
	if (*reader->next == '\0')
		return false;

	*item = (Item){.path = reader->path, .line = reader->line};
	indent = indentation(reader);
	text = reader->next + indent;
	length = strcspn(text, BLANKS);
	append(&item->keyword, "%.*s", (int) length, text);
	text += length + strspn(text + length, " \t");
	append(&item->head, "%.*s", (int) strcspn(text, "\r\n"), text);
	skip_line(reader);

	/* A comment becomes an empty line, which keeps line numbers right. */
	item->body = allocate(1, 1);
	while (*reader->next != '\0' &&
		   (at_blank_or_comment(reader) || indentation(reader) > indent))
	{
		length = at_blank_or_comment(reader) ? 0 : strcspn(reader->next, "\n");
		append(&item->body, "%.*s\n", (int) length, reader->next);
		skip_line(reader);
	}
	return true;
}

static void
free_item(Item *item)
{
	free(item->keyword);
	free(item->head);
	free(item->body);
}

static char *
trimmed(const char *first, const char *second)
{
	char *text = NULL;
	size_t length;

	append(&text, "%s\n%s", first, second);
	length = strlen(text);
	while (length > 0 && strchr(BLANKS, text[length - 1]) != NULL)
		text[--length] = '\0';
	return text;
}

static void
set_sql(char **sql, const Item *item)
{
	if (*sql != NULL)
		reject(item, "repeated keyword", item->keyword);
	*sql = trimmed(item->head, item->body);
}

/* Names end up in SQL and in comma-separated lists, so they are kept plain. */
static char *
item_name(const Item *item)
{
	char *name = trimmed(item->head, "");

	if (name[0] == '\0' ||
		name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")] != '\0')
		reject(item, "expected a name of a-z, 0-9, _ and -, not", name);
	return name;
}

static int
item_count(const Item *item, int most)
{
	long count = parse_count(item->head);

	if (count == 0 || count > most)
		reject(item, "number out of range:", item->head);
	return (int) count;
}

/* A count, or two with " / " between them, as in ":rows / 10".  It is rounded up. */
static int
item_quotient(const Item *item)
{
	int dividend;
	int divisor;
	char extra;

	if (sscanf(item->head, "%9d / %9d %c", &dividend, &divisor, &extra) != 2)
		return item_count(item, INT_MAX);
	if (dividend <= 0 || divisor <= 0)
		reject(item, "number out of range:", item->head);
	return (dividend - 1) / divisor + 1;
}

static int
find_script(const Script *scripts, int count, const char *name)
{
	for (int i = 0; i < count; i++)
		if (strcmp(scripts[i].name, name) == 0)
			return i;
	return -1;
}

int
find_contender(const Suite *suite, const char *name)
{
	return find_script(suite->contenders, suite->ncontenders, name);
}

static void
add_script(Script *scripts, int *count, int most, const Item *item)
{
	char *name = item_name(item);

	if (*count == most)
		reject(item, "too many items of kind", item->keyword);
	if (find_script(scripts, *count, name) >= 0)
		reject(item, "repeated name", name);
	scripts[(*count)++] = (Script){name, trimmed("", item->body), NULL};
}

/* Enters a contender for the work, and returns its number. */
static int
enter(const Suite *suite, Work *work, const Item *item, const char *name)
{
	int contender = find_contender(suite, name);

	if (contender < 0)
		reject(item, "unknown contender", name);
	work->entrants[contender] = true;
	return contender;
}

static void
read_peers(const Suite *suite, Work *work, const Item *item, const char *text)
{
	char peer[64];
	char over[64];
	char baseline[64];
	int words = sscanf(text, "%63s %63s %63s", peer, over, baseline);

	if (work->target.peer != NO_CONTENDER)
		reject(item, "a work has one peer, and so not", text);
	if (words != 1 && (words != 3 || strcmp(over, "over") != 0))
		reject(item, "expected PEER [over BASELINE], not", text);
	work->target.peer = enter(suite, work, item, peer);
	if (words == 3)
		work->target.baseline = enter(suite, work, item, baseline);
}

static void
read_target(const Suite *suite, Work *work, const Item *item)
{
	Target *target = &work->target;
	char *end;

	target->limit = strtod(item->head, &end);
	if (*end == '/')
		target->limit /= strtod(end + 1, &end);
	if (!(*end == ' ' || (*end == '\0' && work->measure == MEASURE_FIGURE)) ||
		!(target->limit > 0))
		reject(item, "expected a number or a fraction and a peer, not",
			   item->head);

	append(&target->text, "%.*s", (int) (end - item->head), item->head);
	if (*end != '\0')
		read_peers(suite, work, item, end);
}

static void
read_steps(const Suite *suite, Work *work, const Item *item)
{
	for (const char *name = strtok(item->head, BLANKS); name != NULL;
		 name = strtok(NULL, BLANKS))
	{
		int step = find_script(suite->steps, suite->nsteps, name);

		if (step < 0)
			reject(item, "unknown step", name);
		if (work->nsteps == MAX_STEPS)
			reject(item, "too many steps at", name);
		work->steps[work->nsteps++] = &suite->steps[step];
	}
}

static Measure
read_measure(const Item *item)
{
	static const char *const names[] = {
		[MEASURE_READ] = "read",
		[MEASURE_PLANNING] = "planning",
		[MEASURE_WRITE] = "write",
		[MEASURE_WAL] = "wal",
		[MEASURE_BUILD] = "build",
		[MEASURE_SIZE] = "size",
		[MEASURE_FIGURE] = "figure",
		[MEASURE_STEPS] = "steps",
		[MEASURE_LAST_STEP] = "last-step",
		[MEASURE_LAST_STEP_WAL] = "last-step-wal",
	};

	for (int measure = MEASURE_READ; measure <= MEASURE_SIZE; measure++)
		if (strcmp(item->head, names[measure]) == 0)
			return (Measure) measure;
	reject(item, "unknown measure", item->head);
}

static void
read_attribute(const Suite *suite, Work *work, const Item *item)
{
	if (is(item, "query"))
		set_sql(&work->query, item);
	else if (is(item, "params"))
		set_sql(&work->params, item);
	else if (is(item, "before"))
		set_sql(&work->before, item);
	else if (is(item, "check"))
		set_sql(&work->check, item);
	else if (is(item, "index") && work->index == NULL)
		work->index = item_name(item);
	else if (is(item, "unprepared"))
		work->unprepared = true;
	else if (is(item, "ordered"))
		work->ordered = true;
	else if (is(item, "approximate"))
		work->approximate = true;
	else if (is(item, "slowest"))
		work->slowest = true;
	else if (is(item, "cold"))
		work->cold = true;
	else if (is(item, "clients"))
		work->clients = item_count(item, MAX_CLIENTS);
	else if (is(item, "repeat"))
		work->repeat = item_count(item, MAX_COUNT);
	else if (is(item, "rounds"))
		work->rounds = item_count(item, MAX_COUNT);
	else if (is(item, "measure"))
		work->measure = read_measure(item);
	else if (is(item, "after"))
		read_steps(suite, work, item);
	else if (is(item, "target"))
		read_target(suite, work, item);
	else if (is(item, "versus"))
		read_peers(suite, work, item, item->head);
	else if (is(item, "also"))
		enter(suite, work, item, item->head);
	else
		reject(item, "unknown attribute", item->keyword);
}

static void
add_work(Suite *suite, const Item *item)
{
	Reader reader = {item->path, item->body, item->line + 1};
	Item attribute;
	Work *work;

	if (suite->nworks == MAX_WORKS)
		reject(item, "too many items of kind", item->keyword);
	work = &suite->works[suite->nworks++];
	work->name = item_name(item);
	work->repeat = DEFAULT_REPEAT;
	work->target.peer = work->target.baseline = NO_CONTENDER;
	for (int i = 0; i < suite->ncontenders; i++)
		work->entrants[i] = suite->contenders[i].sql[0] != '\0';

	while (read_item(&reader, &attribute))
	{
		read_attribute(suite, work, &attribute);
		free_item(&attribute);
	}

	if (work->rounds == 0)
		work->rounds = work->measure == MEASURE_BUILD ? DEFAULT_BUILD_ROUNDS
													  : DEFAULT_ROUNDS;
	work->unprepared |= work->measure == MEASURE_PLANNING;
	if (work->query == NULL && (work_reads(work) || work_writes(work) ||
								work->measure == MEASURE_FIGURE))
		reject(item, "there is no query in work", work->name);
	if (work->cold && work->measure != MEASURE_READ)
		reject(item, "only a read can be cold, unlike", work->name);
	if (work->approximate && !(work->unprepared && work->ordered))
		reject(item,
			   "only an unprepared, ordered work can be approximate, unlike",
			   work->name);
	if (work->index != NULL && work->measure != MEASURE_SIZE)
		reject(item, "only a size can name an index, unlike", work->name);
	if (work_times_steps(work) && work->nsteps == 0)
		reject(item, "there are no steps to time in work", work->name);
	if (work->clients > 0 &&
		(work->measure != MEASURE_WRITE || work->unprepared))
		reject(item, "only a prepared write can have clients, unlike",
			   work->name);
}

/* A pool is a step that is described as a write with clients is. */
static void
add_pool(Suite *suite, const Item *item)
{
	Reader reader = {item->path, item->body, item->line + 1};
	Item attribute;
	Work *pool = allocate(1, sizeof(Work));

	add_script(suite->steps, &suite->nsteps, MAX_STEPS, item);
	suite->steps[suite->nsteps - 1].pool = pool;
	pool->name = suite->steps[suite->nsteps - 1].name;

	while (read_item(&reader, &attribute))
	{
		if (is(&attribute, "repeat"))
			pool->repeat = item_quotient(&attribute);
		else if (is(&attribute, "query") || is(&attribute, "params") ||
				 is(&attribute, "clients"))
			read_attribute(suite, pool, &attribute);
		else
			reject(&attribute, "a pool has no attribute", attribute.keyword);
		free_item(&attribute);
	}
	if (pool->query == NULL || pool->params == NULL || pool->clients == 0 ||
		pool->repeat == 0)
		reject(item, "expected query, params, clients and repeat in pool",
			   pool->name);
}

static char *
read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = allocate(1, 1);
	char line[1024];

	if (file == NULL)
		fatal("could not open %s: %s", path, strerror(errno));
	while (fgets(line, sizeof(line), file) != NULL)
		append(&text, "%s", line);
	fclose(file);
	return text;
}

/* The suite must be zeroed. */
void
read_suite(Suite *suite, const char *path, long rows)
{
	char *raw = read_file(path);
	char *text = substitute(raw, "rows", rows);
	Reader reader = {path, text, 1};
	Item item;

	while (read_item(&reader, &item))
	{
		if (is(&item, "setup"))
			set_sql(&suite->setup, &item);
		else if (is(&item, "load"))
			set_sql(&suite->load, &item);
		else if (is(&item, "contender") && suite->nworks > 0)
			reject(&item, "a work comes before contender", item.head);
		else if (is(&item, "contender"))
			add_script(suite->contenders, &suite->ncontenders, MAX_CONTENDERS,
					   &item);
		else if (is(&item, "separate"))
			suite->separate = true;
		else if (is(&item, "step"))
			add_script(suite->steps, &suite->nsteps, MAX_STEPS, &item);
		else if (is(&item, "pool"))
			add_pool(suite, &item);
		else if (is(&item, "work"))
			add_work(suite, &item);
		else if (!is(&item, "rows") && !is(&item, "needs") &&
				 !is(&item, "set")) /* for bench/run */
			reject(&item, "unknown keyword", item.keyword);
		free_item(&item);
	}
	free(raw);
	free(text);

	if (suite->load == NULL || suite->ncontenders == 0)
		fatal("%s: a suite needs a load and a contender", path);
	if (suite->setup == NULL)
		suite->setup = allocate(1, 1);
}
