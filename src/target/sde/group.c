#include "target/sde/group.h"

#include <stdlib.h>

#include "target/sde/registry.h"

bool sde_group_reaches(const struct event *event, const struct event *other)
{
	if (event == other)
		return true;
	for (struct member *member = event->members; member; member = member->next) {
		const struct event *inner = sde_event_by_id(member->id);
		if (inner && sde_group_reaches(inner, other))
			return true;
	}
	return false;
}

bool sde_group_add(struct event *group, const struct event *event)
{
	for (struct member *member = group->members; member; member = member->next)
		if (!sde_event_by_id(member->id)) {
			member->id = event->id;
			return true;
		}
	struct member *member = malloc(sizeof(*member));
	if (!member)
		return false;
	*member = (struct member){ event->id, group->members };
	group->members = member;
	return true;
}

void sde_group_clear(struct event *group)
{
	for (struct member *member = group->members; member; member = member->next)
		member->id = UINT32_MAX;
}
