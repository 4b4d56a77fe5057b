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
	ZfParseSelection *select;
	const char *commands; /* that take it, between spaces; "" for all, NULL for those with a
	                         store */
};

extern const ZfOption zf_option_table[];
extern const size_t zf_option_count;

ZfOptions zf_default_options(void);
