/* A joined array whose members are opened when they are first needed. Any thread may call in. */
#pragma once

#include "zarrfs/array/member.h"

/* A member for each store, as all arrays of a dataset have them at first. They leave no gap. */
typedef struct {
	ZfMember *members;
	size_t count;
} ZfUnopened;

/* Sets what such a member has in place of an array. */
ZfMember zf_unopened_member(ZfOpener *opener, size_t store, const char *address);

/* Like a joined array of a few of the stores, but for its length. Borrows both. */
ZfArray *zf_late_new(const ZfArray *sample, const ZfUnopened *unopened, GError **error);

/* Borrows the member, which is for the store that it names. One with no array reads as gaps. */
void zf_late_set_member(ZfArray *array, const ZfMember *member);

/* Whether it has a way to show those. */
bool zf_late_can_lack(const ZfArray *array);
