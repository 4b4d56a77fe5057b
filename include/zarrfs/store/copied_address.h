/* The addresses that people copy from a console, a web page or another tool. */
#pragma once

#include <glib.h>

/* The address of the store that such a text means; any other text as it is. */
char *zf_address_meant(const char *text);

/* To a failure at a bucket's web address, adds the address that can be listed and signed for. */
void zf_suggest_bucket_address(const char *text, GError **error);
