/* Lets like results share their memory. */
#pragma once

#include <jansson.h>

/* Replaces each part of `value` that prints exactly like the same part of `model` (which may be
 * NULL) with a reference to that. Neither may be changed afterwards. */
void json_share(json_t *value, json_t *model);
