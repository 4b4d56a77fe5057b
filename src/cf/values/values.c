#include "zarrfs/cf/values/values.h"

void *zf_load_unchanged(const ZfValues *values, const ZfArray *array, GError **error)
{
	ZfEncoding unchanged = zf_encoding_unchanged(array->type);

	return values->load(values->context, array, &unchanged, error);
}

static char *text_at(const ZfArray *array, const char *elements, uint64_t index)
{
	ZfText text = array->strings ? zf_array_string(array, index) : NULL;

	return text ? g_strndup(zf_text_bytes(text), zf_text_length(text))
	            : g_strndup(elements + index * array->type.size, array->type.size);
}

GPtrArray *zf_load_texts(const ZfValues *values, const ZfArray *array, GError **error)
{
	ZfEncoding to_utf8 = { .from = array->type, .to = ZF_TYPE(BYTES, array->type.size) };
	uint64_t count = zf_array_size(array);
	g_autofree char *elements = NULL;

	if (!array->strings && count > 0) {
		elements = values->load(values->context, array, &to_utf8, error);
		if (!elements)
			return NULL;
	}

	GPtrArray *texts = g_ptr_array_new_full(count, g_free);

	for (uint64_t i = 0; i < count; i++)
		g_ptr_array_add(texts, text_at(array, elements, i));
	return texts;
}
