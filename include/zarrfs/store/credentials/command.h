/* A command that prints credentials, run within a time limit. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

/* The output of a command that succeeds. It is split as a shell would, and run without one. */
GString *zf_command_output(const char *command, GError **error);

/* Blocks for a token: bare, in quotes, or in JSON. `origin` is for messages. */
ZfCredentials *zf_token_from_command(const char *command, const char *origin, GError **error);
