"""The usual `Auth`: each user has their own objects. The bearer token is the user's name."""

from langgraph_sdk import Auth

auth = Auth()


@auth.authenticate
async def authenticate(authorization):
    if not authorization:
        raise Auth.exceptions.HTTPException(status_code=401, detail="Sign in.")
    return {"identity": authorization.removeprefix("Bearer "), "permissions": ["chat"], "plan": "free"}


@auth.on
async def own_objects(ctx, value):
    if ctx.user.identity == "banned":
        return False
    owner = {"owner": ctx.user.identity}
    value.setdefault("metadata", {}).update(owner)
    return owner


@auth.on.store
async def own_items(ctx, value):
    value["namespace"] = (ctx.user.identity, *(value["namespace"] or ()))
