#include "zarrfs/cli/ask.h"

#include <errno.h>
#include <fcntl.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/cli/mounted.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/export/pipe.h"

#define BAR_WIDTH 30

static ZfQuestion question_for(ZfSession *session, const cJSON *arguments)
{
	return (ZfQuestion){ .tree = session->tree,
		             .dir = session->tree->root->top,
		             .user = ZF_DAEMON,
		             .arguments = arguments };
}

cJSON *zf_ask(const ZfOptions *options, ZfAnswer answer, const cJSON *arguments, GError **error)
{
	if (!zf_names_mounted_folder(options)) {
		g_auto(ZfSession) session = { 0 };

		if (!zf_session_open(&session, options, error))
			return NULL;

		ZfQuestion question = question_for(&session, arguments);

		return zf_reports[answer].describe(&question, error);
	}

	g_autofree char *path = zf_find_answer(options, answer, arguments, error);
	g_autofree char *text = path ? zf_read_report(path, error) : NULL;

	if (path && !text)
		zf_ask_why(path, error);
	return text ? zf_json_parse(text, strlen(text), error) : NULL;
}

static ZfOperation *start_in_mount(const char *path, GError **error)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	ZfOperation *operation =
	        file >= 0 ? zf_operation_from(file, error)
	                  : zf_fail_null(error, FAILED, "%s: %s", path, g_strerror(errno));

	if (!operation)
		zf_ask_why(path, error);
	return operation;
}

bool zf_runner_start(ZfRunner *runner, const ZfOptions *options, ZfAnswer answer,
                     const cJSON *arguments, GError **error)
{
	if (zf_names_mounted_folder(options)) {
		runner->path = zf_find_answer(options, answer, arguments, error);
		runner->operation = runner->path ? start_in_mount(runner->path, error) : NULL;
	} else if (zf_session_open(&runner->session, options, error)) {
		ZfQuestion question = question_for(&runner->session, arguments);

		runner->operation = zf_reports[answer].start(&question, error);
	}
	runner->started_at = g_get_monotonic_time();
	return runner->operation != NULL;
}

/* The rate is that of the downloads; of a mount, only the progress is known. */
static void draw_bar(const ZfRunner *runner, const char *unit)
{
	const ZfProgress *progress = &runner->operation->progress;
	double share = progress->total ? (double)progress->done / (double)progress->total : 1;
	double seconds =
	        (double)(g_get_monotonic_time() - runner->started_at + 1) / G_TIME_SPAN_SECOND;
	uint64_t moved =
	        runner->path ? progress->done : runner->session.stats.values[ZF_DOWNLOADED_BYTES];
	g_autofree char *marks = g_strnfill((size_t)(share * BAR_WIDTH), '#'),
	                *done = zf_format_amount(progress->done, !unit),
	                *total = zf_format_amount(progress->total, !unit),
	                *rate = zf_format_amount((uint64_t)((double)moved / seconds),
	                                         !(runner->path && unit)),
	                *left = share > 0 ? zf_format_seconds(seconds / share - seconds)
	                                  : g_strdup("?");

	printf("\r[%-*s] %3.0f%%  %s of %s%s%s  %s/s  %s left\033[K", BAR_WIDTH, marks, 100 * share,
	       done, total, unit ? " " : "", unit ? unit : "", rate, left);
	fflush(stdout);
}

bool zf_runner_run(ZfRunner *runner, const char *unit, ZfTakeOutput *take, void *context,
                   GError **error)
{
	ZfOperation *operation = runner->operation;
	gint64 drawn_at = 0;
	bool ok = true;

	while (ok && !operation->progress.has_ended) {
		ok = operation->step(operation, error);
		if (!ok && runner->path)
			zf_ask_why(runner->path, error);
		ok = ok && (operation->progress.size == 0 || take(operation, context, error));
		if (zf_output_is_terminal() &&
		    (operation->progress.has_ended ||
		     g_get_monotonic_time() > drawn_at + ZF_LONGEST_STEP)) {
			draw_bar(runner, unit);
			drawn_at = g_get_monotonic_time();
		}
	}
	if (drawn_at)
		putchar('\n');
	return ok;
}

void zf_runner_clear(ZfRunner *runner)
{
	g_clear_pointer(&runner->operation, zf_operation_free);
	zf_session_clear(&runner->session);
	g_free(runner->path);
}
