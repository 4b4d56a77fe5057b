/* What was meant by a name that does not exist. */
#pragma once

#include <glib.h>

/* The closest of the names, or NULL if none is close. */
const char *zf_nearest_name(const char *wrong, GPtrArray *names);

/* Fails with a usage error such as: there is no variable "t2"; did you mean "t2m"? */
void zf_set_unknown_name(GError **error, const char *kind, const char *wrong, GPtrArray *names);
