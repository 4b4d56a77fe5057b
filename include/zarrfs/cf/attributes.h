/* JSON attributes as netCDF attributes. Lists of them are GPtrArrays. */
#pragma once

#include "zarrfs/array/array.h"

#define ZF_CHAR ZF_TYPE(BYTES, 1)

typedef struct {
	char *name;
	ZfType type; /* a number, ZF_CHAR, or ZF_STRING for a list of texts */
	uint64_t count;
	void *values;          /* text ends with an uncounted NUL; NULL for a list of texts */
	const cJSON *json;     /* as the store has it; NULL for those that zarrfs adds */
	bool follows_variable; /* it must keep the type of its variable */
} ZfAttribute;

/* Where a line about a change goes, and what it is about. */
typedef struct {
	GPtrArray *lines;
	const char *subject;
} ZfNotes;

void zf_note(const ZfNotes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each gets the type that its JSON, or NCZarr's annotation, suggests. */
GPtrArray *zf_attributes_new(const ZfNode *node, const ZfNotes *notes);

/* Whether an attribute only says how the store is kept, and means nothing in a view. */
bool zf_is_bookkeeping(const char *name);

ZfAttribute *zf_attributes_find(GPtrArray *attributes, const char *name);
void zf_attributes_remove(GPtrArray *attributes, const char *name);

/* These replace an attribute of the same name, or append. */
void zf_attributes_set_text(GPtrArray *attributes, const char *name, const char *text);
ZfAttribute *zf_attributes_set_numbers(GPtrArray *attributes, const char *name, ZfType type,
                                       const ZfNumber *numbers, size_t count);

const char *zf_attributes_text(GPtrArray *attributes,
                               const char *name); /* NULL unless it is text */
ZfNumber zf_attribute_number(const ZfAttribute *attribute, size_t index);

/* The numbers that a JSON value or list spells, in strings too: a GArray of ZfNumber, or NULL. */
GArray *zf_json_numbers(const cJSON *json);

/* The same for an attribute that has to be numbers: also from base64, or from a list in text. */
GArray *zf_numbers_meant(const cJSON *json);
