/* Element types, and single values of them. */
#pragma once

#include "zarrfs/base/json.h"

/* The letters are NumPy's. */
typedef enum {
	ZF_BOOL = 'b',
	ZF_INT = 'i',
	ZF_UINT = 'u',
	ZF_FLOAT = 'f',
	ZF_COMPLEX = 'c',
	ZF_DATETIME = 'M',
	ZF_TIMEDELTA = 'm',
	ZF_BYTES = 'S',   /* padded with NULs */
	ZF_UNICODE = 'U', /* UTF-32, padded with NULs */
	ZF_STRING = 'O',  /* of any length; in memory, a ZfText */
} ZfKind;

typedef struct {
	ZfKind kind;
	uint32_t size;
	bool big_endian;
	char unit[3];        /* of times: "ns", "D" and so on */
	uint32_t multiplier; /* of that unit */
} ZfType;

#define ZF_TYPE(KIND, bytes) ((ZfType){ .kind = ZF_##KIND, .size = (bytes) })
#define ZF_NOT_A_TIME INT64_MIN

/* Points at a 32-bit length and then that much UTF-8, as the vlen-utf8 codec stores a string. */
typedef const char *ZfText;

size_t zf_text_length(ZfText text);
const char *zf_text_bytes(ZfText text);

/* Elements of ZF_STRING, in one block with their texts. The last text ends with a NUL. */
ZfText *zf_texts_new(const char *const *texts, size_t count);

/* One element, to be freed with g_free(): zero, an empty text or NaT. */
void *zf_type_default_fill(ZfType type);

bool zf_type_equal(ZfType a, ZfType b);
bool zf_type_is_integer(ZfType type);      /* times and booleans are not */
bool zf_type_is_number(ZfType type);       /* an integer or a real */
bool zf_type_is_wide_integer(ZfType type); /* of 64 bits */
bool zf_type_is_time(ZfType type);
bool zf_type_is_quantity(ZfType type); /* a number or a time */
bool zf_type_is_text(ZfType type);

/* The bytes that change places when the byte order does. */
size_t zf_type_word_size(ZfType type);
void zf_swap_words(void *to, const void *from, size_t bytes, size_t word_size);

/* Holds any value of any real, integer or time type exactly. */
typedef long double ZfNumber;

ZfNumber zf_number_load(ZfType type, const void *element);

/* Reals round to the nearest. Integers drop the fraction; out of range, they give false. */
bool zf_number_store(ZfType type, ZfNumber number, void *element);

/* The ends of a numeric type's range. Those of a real are infinite. */
ZfNumber zf_type_least(ZfType type);
ZfNumber zf_type_most(ZfType type);

bool zf_number_fits(ZfType type, ZfNumber number); /* exactly */
bool zf_number_from_json(const cJSON *node, ZfNumber *number);

float zf_half_to_float(uint16_t half);
