/*
 * Whether an array has been written anew with other metadata, by which the mount would misread its
 * chunks. Growth and attributes that only describe it are no such change.
 */
#pragma once

#include "zarrfs/array/array.h"

/* The key of an array's or a group's own document. */
char *zf_document_key(const char *path, const ZfNode *node, bool is_array);

/* Compares how the chunks are laid out with the array's own document as it is now. No I/O. */
bool zf_check_same_layout(const ZfArray *array, GBytes *document, GError **error);

/* Blocks. Compares the layout and what the values mean, as far as the store has documents. */
bool zf_check_not_rewritten(const ZfArray *array, GError **error);
