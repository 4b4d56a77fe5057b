#include "made_array.h"

#include "../unit.h"
#include "zarrfs/array/in_memory.h"

cJSON *parse_json(const char *text)
{
	g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
	cJSON *parsed = zf_json_parse(json, strlen(json), NULL);

	assert_non_null(parsed);
	return parsed;
}

MadeArray make_array(ZfType type, const double *values, size_t count, const char *attributes)
{
	cJSON *json = parse_json(attributes);
	char *elements = g_malloc0(count * type.size);
	ZfArray like = { .name = "x",
		         .path = "",
		         .node.attributes = json,
		         .type = type,
		         .rank = 1,
		         .shape = { count },
		         .dimensions = { "x" } };

	for (size_t i = 0; values && i < count; i++)
		assert_true(zf_number_store(type, values[i], elements + i * type.size));
	return (MadeArray){ .array = zf_in_memory_new(&like, elements), .attributes = json };
}

void clear_made_array(MadeArray *made)
{
	g_clear_pointer(&made->array, zf_array_free);
	cJSON_Delete(made->attributes);
}
