/* Attributes too large for a header: a fractal heap of one block, and a B-tree of one leaf. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* `attributes` holds message bodies as GStrings, under 16 MiB in all. Gives the two addresses. */
void zf_dense_put(GString *out, GPtrArray *attributes, uint64_t *heap, uint64_t *name_index);
