/* A command that prints credentials, run within a time limit. */
#pragma once

#include <glib.h>

/* The output of a command that succeeds. It is split as a shell would, and run without one. */
GString *zf_command_output(const char *command, GError **error);
