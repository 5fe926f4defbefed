"""Routes for assistants."""

from fastapi import Response
from pydantic import Field

from waypost.api.routing import Call, reply, router
from waypost.domain.assistants import Assistant
from waypost.domain.run_request import Body
from waypost.operations import assistants

routes = router("Assistants")


class AssistantSearch(Body):
    limit: int = Field(default=10, ge=1)
    offset: int = Field(default=0, ge=0, lt=2**31)


@routes.post("/assistants/search", response_model=list[Assistant])
async def search_assistants(call: Call, body: AssistantSearch) -> Response:
    return reply(await assistants.search_assistants(call.service, call.page_size(body.limit), body.offset))
