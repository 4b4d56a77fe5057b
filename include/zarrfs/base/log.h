/*
 * The log: one line a message, to standard error, a file or syslog.
 *
 * Control characters are escaped, so text from a store cannot forge a line. A message that repeats
 * within seconds is counted and not written again. Any thread may call in.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum { ZF_LOG_ERROR, ZF_LOG_WARNING, ZF_LOG_INFO, ZF_LOG_DEBUG } ZfLogLevel;

typedef struct ZfLog ZfLog;

/* Writes to standard error until zf_log_detach(), and to `path` too unless that is NULL. */
ZfLog *zf_log_new(ZfLogLevel level, const char *path, GError **error);
void zf_log_free(ZfLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfLog, zf_log_free)

/* Leaves standard error: later messages go to the file or, without one, to syslog. */
void zf_log_detach(ZfLog *log);

/* Whether a message of this level would be written. */
bool zf_log_takes(const ZfLog *log, ZfLogLevel level);

void zf_log(ZfLog *log, ZfLogLevel level, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* An error that one user's call has met. Its message may tell what that user reads. */
void zf_log_user_error(ZfLog *log, uid_t user, const char *name, const char *message);

/*
 * The latest errors, oldest first, for readers who cannot see the log: all of them for root and for
 * the daemon's user, and for any other their own. Only those whose message starts with the prefix.
 */
char *zf_log_recent_errors(ZfLog *log, uid_t user, const char *prefix);

bool zf_log_parse_level(const char *name, ZfLogLevel *level, GError **error);

/* A copy of `text` that is valid UTF-8 and stays on one line. */
char *zf_printable(const char *text);
