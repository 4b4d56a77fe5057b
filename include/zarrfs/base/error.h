/* The one error domain. A message says what failed and, where it can, the cure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ZF_ERROR (zf_error_quark())

typedef enum {
	ZF_ERROR_FAILED,
	ZF_ERROR_USAGE,         /* the command line, or a folder's name, is at fault */
	ZF_ERROR_INVALID,       /* the store's contents break their format */
	ZF_ERROR_UNSUPPORTED,   /* valid, but past what zarrfs can do */
	ZF_ERROR_FORBIDDEN,     /* access denied, which is also how S3 may report an absent key */
	ZF_ERROR_NOT_LOGGED_IN, /* a login that the user has set up has lapsed */
	ZF_ERROR_CHANGED,       /* an object was replaced between two requests */
	ZF_ERROR_MOVED,         /* a redirect leads to a store that has to be named in its place */
	ZF_ERROR_CANCELLED,     /* nobody wants the answer any more */
	ZF_ERROR_OVER_QUOTA,    /* the user has downloaded all that --quota allows */
	ZF_ERROR_WOULD_BLOCK,   /* ask again from a thread that may wait */
} ZfErrorCode;

GQuark zf_error_quark(void);

/* CODE is a ZfErrorCode without its prefix. */
#define zf_set_error(error, CODE, ...) g_set_error(error, ZF_ERROR, ZF_ERROR_##CODE, __VA_ARGS__)
#define zf_error_is(error, CODE) g_error_matches(error, ZF_ERROR, ZF_ERROR_##CODE)

/* For return statements: these set the error and yield false, or NULL. */
#define zf_fail(error, CODE, ...) (zf_set_error(error, CODE, __VA_ARGS__), false)
#define zf_fail_null(error, CODE, ...) (zf_set_error(error, CODE, __VA_ARGS__), NULL)

/*
 * A folder's name may be quoted, but an option's value may be a secret. So an error that quotes
 * typed text also has a message without it. This is the place of that message, which it frees.
 */
char **zf_error_unquoted(const GError *error);

/* Says that an error, which may be NULL, quotes nothing that was typed. Returns false. */
bool zf_fail_as_it_is(GError **error);

/* A usage error: "TEXT" is ..., and unquoted, SUBJECT is ... */
bool zf_fail_quoting(GError **error, const char *subject, const char *text, const char *format, ...)
        G_GNUC_PRINTF(4, 5);
#define zf_fail_value(error, ...) zf_fail_quoting(error, "the value", __VA_ARGS__)
