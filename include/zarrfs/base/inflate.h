/* Deflate streams, as a codec and as a web server's encoding. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Takes zlib, or gzip of any number of members. `*size` is the room, and then what it took. */
bool zf_inflate(const char *in, size_t in_size, char *out, size_t *size);
