/* The rows behind options.h. */
#pragma once

#include "zarrfs/cli/options.h"

typedef struct ZfOption ZfOption;

struct ZfOption {
	const char *name;  /* NULL for a heading */
	const char *value; /* its name in the help; NULL for a switch */
	const char *help;
	bool (*parse)(const ZfOption *option, const char *text, void *field, GError **error);
	size_t offset; /* of the field in ZfOptions */
	uint64_t least, most;
	char letter;
	bool may_say_no;      /* a switch for which "no" differs from silence: --NAME=no */
	bool is_for_mounting; /* other commands take it, and ignore it */
	bool takes_secrets;   /* its value is an address or a command, which nothing may quote */
	ZfParseSelection *select;
	const char *commands; /* that take it, between spaces; "": all; NULL: those with a store */
};

extern const ZfOption zf_option_table[]; /* ends with a row that has no help */

ZfOptions zf_default_options(void);

/* By its long name, or else by its letter; or NULL. */
const ZfOption *zf_find_option(const char *name, int letter);

/* The names of the options that `is_wanted` accepts, or of all. */
GPtrArray *zf_option_names(bool (*is_wanted)(const ZfOption *option));

bool zf_is_taken_by(const ZfOption *option, const ZfCommand *command);

/* Whether each entry of a catalogue has its own. */
bool zf_is_dataset_option(const ZfOption *option);

/* `text` is NULL for a bare switch. The error does not name the option. */
bool zf_set_option(ZfOptions *options, const ZfOption *option, const char *text, GError **error);

/* Refuses the options of a spec that contradict each other, or its addresses. */
bool zf_check_dataset_options(const ZfOptions *options, GError **error);

typedef struct {
	const ZfOption *option;
	char *text;
} ZfSetting;
