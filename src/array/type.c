#include "zarrfs/array/type.h"

#include "zarrfs/base/util.h"

size_t zf_text_length(ZfText text)
{
	return zf_load_le(text, 4);
}

const char *zf_text_bytes(ZfText text)
{
	return text + 4;
}

ZfText *zf_texts_new(const char *const *texts, size_t count)
{
	size_t size = count * sizeof(ZfText);

	for (size_t i = 0; i < count; i++)
		size += sizeof(uint32_t) + strlen(texts[i]);

	ZfText *elements = g_malloc0(size + 1);
	char *next = (char *)(elements + count);

	for (size_t i = 0; i < count; i++) {
		uint32_t length = strlen(texts[i]);

		elements[i] = next;
		next = mempcpy(mempcpy(next, &length, sizeof length), texts[i], length);
	}
	return elements;
}

void *zf_type_default_fill(ZfType type)
{
	if (type.kind == ZF_STRING)
		return zf_texts_new(&(const char *){ "" }, 1);
	return zf_type_is_time(type) ? g_memdup2(&(int64_t){ ZF_NOT_A_TIME }, sizeof(int64_t))
	                             : g_malloc0(type.size);
}

bool zf_type_equal(ZfType a, ZfType b)
{
	return a.kind == b.kind && a.size == b.size && a.big_endian == b.big_endian;
}

bool zf_type_is_integer(ZfType type)
{
	return type.kind == ZF_INT || type.kind == ZF_UINT;
}

bool zf_type_is_wide_integer(ZfType type)
{
	return zf_type_is_integer(type) && type.size == 8;
}

bool zf_type_is_number(ZfType type)
{
	return zf_type_is_integer(type) || type.kind == ZF_FLOAT;
}

bool zf_type_is_time(ZfType type)
{
	return type.kind == ZF_DATETIME || type.kind == ZF_TIMEDELTA;
}

bool zf_type_is_quantity(ZfType type)
{
	return zf_type_is_number(type) || zf_type_is_time(type);
}

bool zf_type_is_text(ZfType type)
{
	return type.kind == ZF_STRING || type.kind == ZF_BYTES || type.kind == ZF_UNICODE;
}

size_t zf_type_word_size(ZfType type)
{
	if (zf_type_is_text(type))
		return type.kind == ZF_UNICODE ? 4 : 1;
	return type.kind == ZF_COMPLEX ? type.size / 2 : type.size;
}
