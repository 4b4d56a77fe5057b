#include "zarrfs/base/log.h"

#include <errno.h>
#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define RECENT_ERRORS 100
#define FOLD_PERIOD (10 * G_TIME_SPAN_SECOND)

static const struct {
	const char *name;
	int priority;
} levels[] = {
	[ZF_LOG_ERROR] = { "error", LOG_ERR },
	[ZF_LOG_WARNING] = { "warning", LOG_WARNING },
	[ZF_LOG_INFO] = { "info", LOG_INFO },
	[ZF_LOG_DEBUG] = { "debug", LOG_DEBUG },
};

struct ZfLog {
	ZfLogLevel level;
	FILE *file;

	GMutex lock;
	bool detached;
	GQueue recent;
	GHashTable *by_user; /* a GQueue like that, for each who sees only their own */
	char *last;
	ZfLogLevel last_level;
	gint64 last_written;
	unsigned repeats;
};

static void free_lines(void *lines)
{
	g_queue_free_full(lines, g_free);
}

ZfLog *zf_log_new(ZfLogLevel level, const char *path, GError **error)
{
	FILE *file = path ? fopen(path, "ae") : NULL;

	if (path && !file)
		return zf_fail_null(error, FAILED, "cannot write the log file %s: %s", path,
		                    g_strerror(errno));

	ZfLog *log = g_new0(ZfLog, 1);

	log->level = level;
	log->file = file;
	log->by_user = g_hash_table_new_full(NULL, NULL, NULL, free_lines);
	g_mutex_init(&log->lock);
	return log;
}

static char *line_of(ZfLogLevel level, const char *message)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%FT%TZ");

	return g_strdup_printf("%s %s: %s\n", time, levels[level].name, message);
}

/* Takes the line. */
static void remember(GQueue *lines, char *line)
{
	g_queue_push_tail(lines, line);
	if (lines->length > RECENT_ERRORS)
		g_free(g_queue_pop_head(lines));
}

static void write_locked(ZfLog *log, ZfLogLevel level, const char *message)
{
	g_autofree char *line = line_of(level, message);

	if (!log->detached)
		fprintf(stderr, "zarrfs: %s: %s\n", levels[level].name, message);
	if (log->file) {
		fputs(line, log->file);
		fflush(log->file);
	} else if (log->detached) {
		syslog(LOG_DAEMON | levels[level].priority, "%s", message);
	}

	if (level == ZF_LOG_ERROR)
		remember(&log->recent, g_steal_pointer(&line));
}

static void flush_repeats_locked(ZfLog *log)
{
	if (log->repeats == 0)
		return;

	g_autofree char *message = g_strdup_printf("%s (%u more times)", log->last, log->repeats);

	write_locked(log, log->last_level, message);
	log->repeats = 0;
}

void zf_log_free(ZfLog *log)
{
	flush_repeats_locked(log);
	if (log->file)
		fclose(log->file);
	g_queue_clear_full(&log->recent, g_free);
	g_hash_table_destroy(log->by_user);
	g_mutex_clear(&log->lock);
	g_free(log->last);
	g_free(log);
}

void zf_log_detach(ZfLog *log)
{
	g_mutex_lock(&log->lock);
	log->detached = true;
	g_mutex_unlock(&log->lock);
}

bool zf_log_takes(const ZfLog *log, ZfLogLevel level)
{
	return level <= log->level;
}

void zf_log(ZfLog *log, ZfLogLevel level, const char *format, ...)
{
	va_list arguments;

	if (!zf_log_takes(log, level))
		return;
	va_start(arguments, format);
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *message = zf_printable(raw);
	gint64 now = g_get_monotonic_time();
	ZF_LOCK_SCOPE(&log->lock);

	if (zf_is(log->last, message) && now - log->last_written < FOLD_PERIOD) {
		log->repeats++;
	} else {
		flush_repeats_locked(log);
		write_locked(log, level, message);
		g_free(log->last);
		log->last = g_steal_pointer(&message);
		log->last_level = level;
		log->last_written = now;
	}
}

static bool sees_all(uid_t user)
{
	return user == 0 || user == getuid();
}

void zf_log_user_error(ZfLog *log, uid_t user, const char *name, const char *message)
{
	zf_log(log, ZF_LOG_ERROR, "%s (user %s)", message, name);
	if (sees_all(user))
		return;

	g_autofree char *printable = zf_printable(message),
	                *line = line_of(ZF_LOG_ERROR, printable);
	ZF_LOCK_SCOPE(&log->lock);
	GQueue *lines = g_hash_table_lookup(log->by_user, GUINT_TO_POINTER(user));

	if (!lines) {
		lines = g_queue_new();
		g_hash_table_insert(log->by_user, GUINT_TO_POINTER(user), lines);
	}
	/* A repeat only brings the time up to date. */
	if (lines->tail && zf_is(strchr(lines->tail->data, ' '), strchr(line, ' ')))
		g_free(g_queue_pop_tail(lines));
	remember(lines, g_steal_pointer(&line));
}

char *zf_log_recent_errors(ZfLog *log, uid_t user, const char *prefix)
{
	g_autofree char *printable = zf_printable(prefix),
	                *start = g_strconcat(" error: ", printable, NULL);
	ZF_LOCK_SCOPE(&log->lock);
	const GQueue *lines = sees_all(user)
	                              ? &log->recent
	                              : g_hash_table_lookup(log->by_user, GUINT_TO_POINTER(user));
	GString *text = g_string_new(NULL);

	for (const GList *line = lines ? lines->head : NULL; line; line = line->next)
		if (g_str_has_prefix(strchr(line->data, ' '), start))
			g_string_append(text, line->data);
	return g_string_free(text, FALSE);
}

bool zf_log_parse_level(const char *name, ZfLogLevel *level, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
		if (g_ascii_strcasecmp(name, levels[i].name) == 0) {
			*level = i;
			return true;
		}
	}
	return zf_fail_value(error, name, "not one of error, warning, info and debug");
}

char *zf_printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *printable = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		if (g_unichar_iscntrl(character))
			g_string_append_printf(printable, "\\x%02x", character);
		else
			g_string_append_unichar(printable, character);
	}
	return g_string_free(printable, FALSE);
}
