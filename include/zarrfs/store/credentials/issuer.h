/* What asking a command, or any cloud's service, for credentials takes. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

/* The output of a command that succeeds. It is split as a shell would, and run without one. */
GString *zf_command_output(const char *command, GError **error);

/* Blocks for a token: bare, in quotes, or in JSON. `origin` is for messages. */
ZfCredentials *zf_token_from_command(const char *command, const char *origin, GError **error);

/* After the first. A `value` of NULL leaves the field out. */
void zf_add_form_field(GString *form, const char *name, const char *value);

/* Blocks for a 200 answer of the machine's own services. A NULL `value` leaves the header out. */
GString *zf_ask_locally(const char *method, const char *url, const char *header, const char *value,
                        GError **error);

/* A secret must not cross a network in the clear. */
bool zf_check_issuer_url(const char *url, GError **error);

/* For the files by which a machine tells whose it is. */
bool zf_file_starts_with(const char *path, const char *text);

/* The setting may hold the secret itself by mistake, which the error must not quote. */
char *zf_read_secret_file(const char *path, const char *setting, size_t *size, GError **error);
