/* Puts a command's question to the mount whose folder it names, or else to a tree of its own. */
#pragma once

#include "zarrfs/cli/session.h"
#include "zarrfs/report/reports.h"

cJSON *zf_ask(const ZfOptions *options, ZfAnswer answer, const cJSON *arguments, GError **error);

/* Starts as zeros, and must not move. */
typedef struct {
	ZfSession session;
	char *path; /* in a mount, in its place */
	ZfOperation *operation;
	gint64 started_at;
} ZfRunner;

bool zf_runner_start(ZfRunner *runner, const ZfOptions *options, ZfAnswer answer,
                     const cJSON *arguments, GError **error);

typedef bool ZfTakeOutput(const ZfOperation *operation, void *context, GError **error);

/* To the end, with a bar on a terminal. A `unit` of NULL is bytes. */
bool zf_runner_run(ZfRunner *runner, const char *unit, ZfTakeOutput *take, void *context,
                   GError **error);

void zf_runner_clear(ZfRunner *runner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfRunner, zf_runner_clear)
