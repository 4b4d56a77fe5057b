/* Tokens that a command prints: bare, in quotes, or in JSON as the clouds' own tools give them. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

/* Blocks. `origin` is for messages. */
ZfCredentials *zf_token_from_command(const char *command, const char *origin, GError **error);

/* That of --token-command. The context is a ZfStoreOptions. */
ZfFindCredentials zf_find_commanded_token;
