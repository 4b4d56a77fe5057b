/*
 * Reads a FlatBuffer within its bounds. Tables and vectors are known by their positions, and 0 is
 * an absent one. Whatever lies out of bounds marks the buffer as damaged, and reads as absent.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	const char *data;
	size_t size;
	bool is_damaged;
} ZfFlat;

typedef struct {
	size_t start, count;
} ZfFlatVector;

ZfFlat zf_flat_of(GBytes *bytes);
size_t zf_flat_root(ZfFlat *flat);

/* The fields of a table, by slot. */
uint64_t zf_flat_number(ZfFlat *flat, size_t table, size_t slot, size_t size);
const char *zf_flat_struct(ZfFlat *flat, size_t table, size_t slot, size_t size);
size_t zf_flat_table(ZfFlat *flat, size_t table, size_t slot);
const char *zf_flat_string(ZfFlat *flat, size_t table, size_t slot); /* with no NUL inside */

/* For a vector of tables, `item_size` is ZF_FLAT_OFFSET. */
#define ZF_FLAT_OFFSET 4
ZfFlatVector zf_flat_vector(ZfFlat *flat, size_t table, size_t slot, size_t item_size);
size_t zf_flat_nth_table(ZfFlat *flat, ZfFlatVector vector, size_t n);
