/* What a web server may do to an object on the way: compress it, or send a page in its place. */
#pragma once

#include "zarrfs/base/memory.h"

/* Undoes Content-Encoding: gzip, into at most `limit` bytes. */
GBytes *zf_content_inflate(GBytes *encoded, uint64_t limit, ZfMemory *memory, GError **error);

bool zf_content_is_web_page(GBytes *bytes);
