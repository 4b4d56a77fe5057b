/* The flat XML in which object stores send listings and errors. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Called with each element's text, and its path from the root, such as "Error/Code". */
typedef void ZfXmlVisit(const char *path, const char *text, void *context);

bool zf_xml_walk(const char *xml, size_t size, ZfXmlVisit *visit, void *context, GError **error);

/* The text of the first element at `path`, or NULL. Reads as much of a damaged text as it can. */
char *zf_xml_find(const GString *xml, const char *path);
